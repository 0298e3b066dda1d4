"""Substrates and the networks on them.

`layers` says where neurons stand and which are linked. A `Substrate` adds weights to that, and
gives `Network`s: one at a time, or a population's at once as `Networks`. `topology` is the form in
which the kernels run them, which `building` gives a substrate, and `onnx` exports. The
public names are exported by `hybridneat.plugins`.
"""
