"""Compiled operators on the arrays of graph genomes, which `cppn.layout` describes.

`variation` breeds and compares a population, with the mutations of `attributes` and `structure`.
`packing` lays out genes that come as lists, and `phenotype` turns genomes into networks.
"""
