"""The built-in problems. Each registers by entry point, as a third party's does.

`TargetWeights` and `BitMirroring` scale regularity, `Quadruped` evolves gaits, `Retina` asks for
modularity, `Boxes` for vision and `DoublePole` for control, and `Gymnasium` wraps an environment.
"""

from hybridneat.problems.bit_mirroring import BitMirroring
from hybridneat.problems.boxes import Boxes
from hybridneat.problems.double_pole import DoublePole
from hybridneat.problems.gym import Gymnasium
from hybridneat.problems.quadruped import Quadruped
from hybridneat.problems.retina import Retina
from hybridneat.problems.target_weights import TargetWeights

__all__ = [
    "BitMirroring",
    "Boxes",
    "DoublePole",
    "Gymnasium",
    "Quadruped",
    "Retina",
    "TargetWeights",
]
