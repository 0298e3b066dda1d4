"""The `hybridneat` command: its `commands`, and the `listing` that `hybridneat list` prints."""
