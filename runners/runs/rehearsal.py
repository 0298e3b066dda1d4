"""Trying a plan on two genomes, so that a misfit shows and kernels compile before the work."""

from functools import partial

import numpy as np

from hybridneat.plugins import Encoding, Genomes, Matings
from hybridneat.plugins.encoding import count, take
from hybridneat.plugins.kernels.compiled import compilations
from hybridneat.plugins.runtime.randomness import Purpose, stream
from hybridneat.plugins.runtime.workers import in_background
from hybridneat.runners.runs.plan import Plan


def _compile_the_rest(encoding: Encoding, genomes: Genomes) -> None:
    """Call the kernels that a generation needs after it has been expressed."""
    rows, substrate = np.arange(count(genomes)), encoding.substrate
    encoding.near(genomes, rows, genomes, 0, 1.0)
    encoding.vary(genomes, Matings(rows, rows, rows > 0), np.random.default_rng(0))
    substrate.networks(np.zeros((1, substrate.link_count))).activate(np.zeros(substrate.inputs))


def rehearse(plan: Plan) -> None:
    """Take two genomes through every adapter. After an install, a second core helps to compile."""
    rng, compiled = stream(plan.seed, Purpose.ANALYSIS), list[object]()
    source = plan.stages[0].build(plan.problem)
    with compilations(compiled.append, lambda: None):
        genomes = take(plan.start, slice(2)) if plan.start else source.create(2, rng)
    if compiled and type(source).__module__.startswith("hybridneat."):
        in_background(partial(_compile_the_rest, source, genomes))
    for stage in plan.stages[1:]:
        target = stage.build(plan.problem)
        genomes, source = stage.adapter(genomes, source, target, rng), target
