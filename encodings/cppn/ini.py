"""Reading a renamed [DefaultGenome] section of a neat-python INI file."""

from collections.abc import Mapping
from typing import Any

from neat.genes import DefaultConnectionGene, DefaultNodeGene
from neat.genome import DefaultGenomeConfig

from hybridneat.encodings.cppn.config import GenomeConfig, Start
from hybridneat.encodings.cppn.layout import Attribute, Compatibility, Rules
from hybridneat.plugins.errors import SettingError, unknown

_GENES = {"node_gene_type": DefaultNodeGene, "connection_gene_type": DefaultConnectionGene}
_RANDOM = ("none", "random")


def _refuse(key: str, section: Mapping[str, str], mend: str) -> SettingError:
    return SettingError(f"CPPNGenome cannot honour {key} = {section.get(key)}. {mend}")


def _attribute(stock: Any, name: str, section: Mapping[str, str]) -> Attribute:
    def read(key: str) -> Any:
        return getattr(stock, f"{name}_{key}")

    mean, spread, low, high = map(read, ("init_mean", "init_stdev", "min_value", "max_value"))
    kind = read("init_type").lower()
    gaussian = "gauss" in kind or "normal" in kind
    if not gaussian and "uniform" not in kind:
        raise _refuse(f"{name}_init_type", section, "Use gaussian or uniform.")
    if not gaussian:
        least, most = max(low, mean - 2 * spread), min(high, mean + 2 * spread)
        mean, spread = (least + most) / 2, (most - least) / 2
    rate, power, replace_rate = map(read, ("mutate_rate", "mutate_power", "replace_rate"))
    return Attribute(mean, spread, gaussian, low, high, rate, power, True, replace_rate)


def _start(stock: Any) -> Start:
    kind, hidden = stock.initial_connection, stock.num_hidden
    one_input = kind.startswith("fs_neat")
    fraction = 0.0 if kind == "unconnected" else stock.connection_fraction
    return Start(
        stock.num_inputs,
        stock.num_outputs,
        None if stock.activation_default.lower() in _RANDOM else stock.activation_default,
        hidden=hidden,
        through_hidden=not one_input or kind == "fs_neat_hidden",
        direct=one_input or not hidden or kind.endswith("_direct"),
        fraction=1.0 if fraction is None else fraction,
        one_input=one_input,
    )


def _rules(stock: Any, section: Mapping[str, str]) -> Rules:
    enabled = str(stock.enabled_default).lower()
    return Rules(
        weight=_attribute(stock, "weight", section),
        weight_probability=1.0,
        young_age=0,
        add_node=stock.node_add_prob,
        add_link=stock.conn_add_prob,
        link_attempts=1,
        bias=_attribute(stock, "bias", section),
        response=_attribute(stock, "response", section),
        nodes_vary=True,
        function_rate=stock.activation_mutate_rate,
        delete_node=stock.node_delete_prob,
        delete_link=stock.conn_delete_prob,
        one_structural_change=stock.single_structural_mutation is True,
        surer=stock.check_structural_mutation_surer() is True,
        starts_enabled=0.5 if enabled in _RANDOM else float(enabled in ("1", "on", "yes", "true")),
        # A stock mutation draws the flag anew, so it changes it half of the time.
        enable_rate=(stock.enabled_mutate_rate + stock.enabled_rate_to_true_add) / 2,
        disable_rate=(stock.enabled_mutate_rate + stock.enabled_rate_to_false_add) / 2,
    )


def from_default_section(section: Mapping[str, str]) -> GenomeConfig:
    """Return a config that does what DefaultGenome's keys ask, or raise SettingError."""
    try:
        stock = DefaultGenomeConfig({**section, **_GENES}, "CPPNGenome")
    except (RuntimeError, AssertionError, ValueError) as error:
        reason = (
            str(error) or f"initial_connection = {section.get('initial_connection')} is unknown"
        )
        raise SettingError(
            f"[CPPNGenome] is not a valid DefaultGenome section: {reason}"
        ) from error
    known = [parameter.name for parameter in stock._params]
    for key in section.keys() - known:
        raise unknown("key in [CPPNGenome]:", key, known)
    if not stock.feed_forward:
        raise _refuse("feed_forward", section, "A CPPN has no cycles: set it to True.")
    if stock.aggregation_default not in ("sum", *_RANDOM):
        raise _refuse("aggregation_default", section, "Set it to sum.")
    draws_aggregation = stock.aggregation_default != "sum" or stock.aggregation_mutate_rate > 0
    if draws_aggregation and set(stock.aggregation_options) != {"sum"}:
        raise _refuse("aggregation_options", section, "Set it to sum.")
    for key in ("time_constant_init_stdev", "time_constant_mutate_rate"):
        if getattr(stock, key):
            raise _refuse(key, section, "A CPPN has no time constants: set it to 0.")
    start = _start(stock)
    compatibility = Compatibility(
        stock.compatibility_disjoint_coefficient, stock.compatibility_weight_coefficient, True
    )
    options = [option for option in stock.activation_options if option]
    return GenomeConfig(
        start,
        _rules(stock, section),
        compatibility,
        options,
        hidden_activation=start.function,
        section=section,
    )
