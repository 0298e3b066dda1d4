"""A [CPPNGenome] section with DefaultGenome's keys, and how much of it our kernels cover."""

import warnings
from collections.abc import Mapping
from typing import Any

from neat.genes import DefaultConnectionGene, DefaultNodeGene
from neat.genome import DefaultGenomeConfig

from hybridneat.encodings.cppn.activations import offer
from hybridneat.encodings.cppn.layout import Attribute, Compatibility, Rules
from hybridneat.plugins.errors import unknown

_GENES = {"node_gene_type": DefaultNodeGene, "connection_gene_type": DefaultConnectionGene}
_RANDOM = ("none", "random")
_NUMBERS = (
    "init_mean",
    "init_stdev",
    "min_value",
    "max_value",
    "mutate_rate",
    "mutate_power",
    "replace_rate",
)
_COVERED = {
    *(
        f"{name}_{key}"
        for name in ("weight", "bias", "response")
        for key in (*_NUMBERS, "init_type")
    ),
    *(
        f"{name}_{key}"
        for name in ("activation", "aggregation", "enabled")
        for key in ("default", "options", "mutate_rate")
    ),
    *(f"{part}_{change}_prob" for part in ("node", "conn") for change in ("add", "delete")),
    *(f"compatibility_{part}_coefficient" for part in ("disjoint", "weight")),
    *("enabled_rate_to_true_add", "enabled_rate_to_false_add", "initial_connection"),
    *("single_structural_mutation", "structural_mutation_surer", "feed_forward"),
    *("num_inputs", "num_outputs", "num_hidden"),
}


def parameters(config: Any) -> list[Any]:
    """Return the ConfigParameters of a DefaultGenomeConfig, which it keeps privately."""
    return config._params


def is_default_key(name: str) -> bool:
    return name in _COVERED or name.startswith(("time_constant_", "compatibility_"))


def is_default_section(section: Mapping[str, str]) -> bool:
    return bool({"feed_forward", "num_hidden", "weight_mutate_rate"} & section.keys())


def stock_config(section: Mapping[str, str], title: str) -> DefaultGenomeConfig:
    """Return neat-python's own config. A key that it passes over in silence gets a warning."""
    config = DefaultGenomeConfig({**section, **_GENES}, title)
    offer(config.activation_defs, config.activation_options)
    known = [parameter.name for parameter in parameters(config)]
    for key in sorted(section.keys() - {*known, *_GENES}):
        hint = str(unknown(f"key in [{title}]:", key, known)).partition(" Choose from")[0]
        warnings.warn(f"{hint} neat-python ignores it.", stacklevel=4)
    return config


def is_covered(config: Any) -> bool:
    """Whether the kernels can do all that a config asks, as it stands now.

    Any key that they do not know, such as one that neat-python adds later, must be at its default.
    """
    if any(getattr(config, name, None) is not kind for name, kind in _GENES.items()):
        return False
    draws = config.aggregation_default in _RANDOM or config.aggregation_mutate_rate > 0
    aggregations = {*(config.aggregation_options if draws else ()), config.aggregation_default}
    others = (p for p in parameters(config) if p.name not in _COVERED)
    usual = all(getattr(config, parameter.name) == parameter.default for parameter in others)
    return usual and config.feed_forward and aggregations <= {"sum", *_RANDOM}


def _attribute(config: Any, name: str) -> Attribute:
    numbers = (float(getattr(config, f"{name}_{key}")) for key in _NUMBERS)
    mean, spread, low, high, rate, power, replace_rate = numbers
    gaussian = "uniform" not in getattr(config, f"{name}_init_type").lower()
    if not gaussian:
        least, most = max(low, mean - 2 * spread), min(high, mean + 2 * spread)
        mean, spread = (least + most) / 2, (most - least) / 2
    return Attribute(mean, spread, gaussian, low, high, rate, power, True, replace_rate)


def rules_of(config: Any) -> Rules:
    """Return the kernels' form of a covered config."""
    enabled = str(config.enabled_default).lower()
    return Rules(
        weight=_attribute(config, "weight"),
        weight_probability=1.0,
        young_age=0,
        add_node=float(config.node_add_prob),
        add_link=float(config.conn_add_prob),
        link_attempts=1,
        bias=_attribute(config, "bias"),
        response=_attribute(config, "response"),
        nodes_vary=True,
        function_rate=float(config.activation_mutate_rate),
        delete_node=float(config.node_delete_prob),
        delete_link=float(config.conn_delete_prob),
        # Left out, the key is the string "false", which neat-python takes for true. So do we.
        one_structural_change=bool(config.single_structural_mutation),
        surer=bool(config.check_structural_mutation_surer()),
        starts_enabled=0.5 if enabled in _RANDOM else float(enabled in ("1", "on", "yes", "true")),
        # A stock mutation draws the flag anew, so it changes it half of the time.
        enable_rate=(config.enabled_mutate_rate + config.enabled_rate_to_true_add) / 2,
        disable_rate=(config.enabled_mutate_rate + config.enabled_rate_to_false_add) / 2,
    )


def compatibility_of(config: Any) -> Compatibility:
    unmatched = float(config.compatibility_disjoint_coefficient)
    return Compatibility(unmatched, float(config.compatibility_weight_coefficient), stock=True)


def hidden_activation_of(config: Any) -> str | None:
    """Return the function of a new node, or None where it is drawn from the options."""
    return None if config.activation_default.lower() in _RANDOM else config.activation_default
