"""The compiled code that networks, encodings and problems share. It is Python, under numba.

`compiled` has the decorators. `lanes` adds a number type that computes on 16 values at once, on
which `elementary` has the elementary functions and `opcodes` the neurons' ones. `wiring` runs a
graph on one row of lanes, and `tiles` on many. `brains` seats a network in each lane of a
simulator, and `draws` gives random numbers inside a kernel.
"""
