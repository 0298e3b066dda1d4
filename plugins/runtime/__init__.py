"""How a plugin's code is called.

`scoring` calls a problem and checks its answers, `randomness` gives it seeded draws, and `workers`
and `pools` carry such calls to other processes.
"""
