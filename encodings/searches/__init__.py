"""Searches: who breeds, as opposed to how genomes vary.

`speciated` is NEAT's search, and serves any encoding. `cma` and `strategies` sample direct weights,
the latter with the mathematics in `sampling`. A `portfolio` runs those strategies and a `breeder`
side by side, and its `ledger` shares out the population. `nsga2` and `map_elites` are the
`keeping` searches, whose elites become a run's front or archive.
"""
