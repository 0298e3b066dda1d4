"""Many runs, compared.

A `study` is defined by keywords or by a `toml` file, and `shipped/` has the papers' ones.
`inventory` finds the runs that its folder already holds. `dispatch` sends the rest as `jobs` to
workers or to a `cluster`, and `result` reads the folder as tables.
"""
