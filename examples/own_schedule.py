"""A hybrid of your own: HyperNEAT, then offsets once it stalls, then CMA-ES from DEAP."""

from hybridneat.plugins import Phase
from hybridneat.problems import TargetWeights
from hybridneat.runners import run

schedule = [
    Phase("cppn"),
    Phase("offset", adapter="to-hybrid", switch="auto", settings={"direct_mutations": 1}),
    Phase("direct", adapter="to-direct", switch=150, search="cma-es", settings={"cma_sigma": 0.02}),
]
result = run(TargetWeights(regularity=0.8), schedule, population=150, generations=250, seed=1)
for phase, rows in result.history.groupby("phase", sort=False):
    print(f"{phase}:", rows["metric"].min())
