"""The activation that one of the checkpoints beside this file refers to."""


def soft(x):
    return x / (1 + abs(x))
