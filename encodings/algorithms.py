"""The named algorithms. Those of the papers keep the papers' defaults.

The colours are Okabe and Ito's, and then some that stand apart from those.
"""

from hybridneat.plugins.algorithm import Algorithm, Phase

_INDIRECT = Phase("cppn", name="hyperneat")

HYPERNEAT = Algorithm([_INDIRECT], description="CPPNs draw the weights.", colour="#0072B2")
FT_NEAT = Algorithm(
    [Phase("direct", name="ft-neat")], description="One gene a weight.", colour="#E69F00"
)
NEAT = Algorithm([Phase("neat")], description="Networks grow their own topology.", colour="#56B4E9")
HYBRID = Algorithm(
    [_INDIRECT, Phase("direct", "to-direct", name="ft-neat")],
    description="HyperNEAT, then FT-NEAT from the switch on.",
    colour="#009E73",
)
OFFSET_HYBRID = Algorithm(
    [_INDIRECT, Phase("offset", "to-hybrid")],
    defaults={"switch": 0},
    description="A CPPN and an offset a link, from the start or from the switch.",
    colour="#CC79A7",
)
CHOOSE_ONE_HYBRID = Algorithm(
    [_INDIRECT, Phase("choose-one", "to-hybrid")],
    defaults={"switch": 0},
    description="A bit a link chooses the CPPN or a direct gene, from the start or the switch.",
    colour="#D55E00",
)
_EVOLVABLE = Phase("evolvable", name="es-hyperneat")
_OF_EVOLVABLE = {"weight_limit": 5.0}
ES_HYPERNEAT = Algorithm(
    [_EVOLVABLE],
    defaults=_OF_EVOLVABLE,
    description="CPPNs place the hidden neurons, and draw the weights.",
    colour="#332288",
)
ES_HYBRID = Algorithm(
    # Its networks differ by hundreds of links, so at the usual distance each would be a species.
    [_EVOLVABLE, Phase("discovered", "to-neat", settings={"unmatched_coefficient": 0.005})],
    defaults=_OF_EVOLVABLE | {"direct_mutation_rate": 0.05},
    description="ES-HyperNEAT, then direct genes for the networks that it found.",
    colour="#8C6D31",
)
LEARNING_HYBRID = Algorithm(
    [Phase("learning")],
    description="CPPNs draw networks, which learn from examples before they are scored.",
    colour="#882255",
)
SEP_CMA_ES = Algorithm(
    [Phase("sep-cma-es")],
    defaults={"weight_limit": 1e6},
    description="Separable CMA-ES from scratch: the baseline that knows no geometry.",
    colour="#999999",
)
RECOMMENDED = Algorithm(
    [Phase("portfolio")],
    defaults={
        "adaptive_explorer": True,
        "explorer_brakes": True,
        "mender": True,
        "cppn_differences": True,
        "cppn_locality": True,
        "direct_mutations": 0.5,
        "mutation_decades": 3,
        "copy_share": 0.3,
    },
    description="CPPNs, strategies and mutation share each generation, as far as each pays.",
    colour="#000000",
)
