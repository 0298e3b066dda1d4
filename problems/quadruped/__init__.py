"""The quadruped of Clune 2010, chapters 4 to 6, in PyBullet and on a reduced engine.

`robot` describes it, and `trial` holds its senses, controller, stop rules and score. Both serve
the two engines, `bullet` and `reduced`. `Quadruped.trace` records a trial, which `gait_class`
classifies.
"""

from hybridneat.problems.quadruped.gaits import gait_class
from hybridneat.problems.quadruped.problem import Quadruped
from hybridneat.problems.quadruped.trial import Outcomes, Trace

__all__ = ["Outcomes", "Quadruped", "Trace", "gait_class"]
