"""Searches: who breeds, as opposed to how genomes vary.

`SpeciatedSearch` is NEAT's, and serves any encoding. `CMASearch` samples direct weights.
"""
