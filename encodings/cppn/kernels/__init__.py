"""Compiled operators on the arrays of graph genomes, which `cppn.layout` describes.

`variation` breeds a population, with the mutations of `attributes` and `structure`, and
`comparison` measures its distances. `packing` lays out genes that come as lists. `phenotype` turns
genomes into networks, with which `painting` and `discovery` fill a substrate.
"""
