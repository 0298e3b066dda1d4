"""What is kept on disk, and how to tell whether it still holds.

`run_folder` reads and writes a run's `snapshot`, through the safe writes of `files`, and
`migrations` brings older formats up to date. `description` compares the settings of two runs,
`fingerprint` the user's `bytecode` and data, and `versions` records the packages.
"""
