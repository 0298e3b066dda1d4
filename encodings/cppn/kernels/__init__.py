"""Compiled operators on the arrays of graph genomes, which `cppn.layout` describes.

`variation` breeds and compares a population, with the mutations of `attributes` and `structure`.
`phenotype` turns genomes into networks.
"""
