"""One run.

`resolve` turns a request into a checked `plan`. `loop` steps it, a generation at a time, with the
scores of an `evaluator` and the choices of `champions`. `driver` adds stopping and checkpoints, and
`resuming` decides whether a stored run may go on. `api` has `run` and `optimizer` has `Optimizer`,
the two ways in. Both give a `result`.
"""
