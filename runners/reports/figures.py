"""Which figures a report shows, and how they are laid out."""

import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from pandas.api.types import is_numeric_dtype

from hybridneat.plugins import SettingError
from hybridneat.runners import plots
from hybridneat.runners.plots.networks import genome_graph, placed_neurons
from hybridneat.runners.plots.style import text
from hybridneat.runners.reports.wording import describe_level
from hybridneat.runners.runs.result import Result
from hybridneat.runners.store.elites import Archive
from hybridneat.runners.studies.result import StudyResult

_MOST_PANELS, _MOST_ANALYSES, _MOST_DRAWN_LINKS = 12, 4, 200
_MOST_RUNS_READ = 400  # for a figure that needs more than one column of each
_BANDS = "Lines are medians over the runs, and bands span the quartiles."
_STARS = (
    "Each run, and the medians and quartiles. Stars mark one that beats all the others at that "
    "level (Holm-corrected p below 0.05, 0.01, 0.001)."
)


class Picture(NamedTuple):
    name: str  # of its files
    caption: str
    figure: Figure


def _panels(count: int, **options: Any) -> tuple[Figure, list[Any]]:
    columns = min(count, 2 if count == 4 else 3)
    rows = -(-count // columns)
    size = (7.0, 4.2) if count == 1 else (min(4.6 * columns, 11.5), 3.4 * rows)
    figure = Figure(figsize=size, layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def _single(name: str, caption: str, draw: Any, *args: Any, **options: Any) -> Picture:
    figure, (ax,) = _panels(1, **options)
    draw(ax, *args)
    _one_legend(figure, [ax])
    return Picture(name, caption, figure)


def _by_layer(name: str, caption: str, draw: Any, subject: Any, layers: int) -> Picture:
    figure, axes = _panels(min(layers, _MOST_PANELS))
    for layer, ax in enumerate(axes):
        draw(ax, subject, layer)
    return Picture(name, caption, figure)


def _elite_pictures(result: Result, whose: str) -> Iterator[Picture]:
    if (kept := result.elites) is None:
        return
    draw: Any = plots.pareto_front
    name, count, caption = "front", kept.objectives.shape[1], "Higher is better in each objective."
    if isinstance(kept, Archive):
        name, count, draw = "archive", max(2, len(kept.shape)), plots.archive_map
        caption = f"They fill {kept.coverage:.0%} of its cells. Grey is empty."
    pairs = list(combinations(range(count), 2))[:_MOST_PANELS]
    figure, axes = _panels(len(pairs))
    for ax, pair in zip(axes, pairs, strict=True):
        draw(ax, result, pair)
    yield Picture(name, f"The {len(kept):,} networks of the {name} of {whose}. {caption}", figure)


def champion_pictures(result: Result, whose: str) -> Iterator[Picture]:
    network, earlier = result.champion.network, result.before_switch
    with suppress(SettingError):  # a plugin's encoding may not be installed here
        if genome_graph(result) is not None:
            caption = f"The best CPPN of {whose}. Red links are positive, blue ones negative."
            yield _single("cppn", caption, plots.cppn_graph, result)
        if placed_neurons(result) is not None:
            caption = f"The neurons of the champion of {whose}, where they stand."
            yield _single("neurons", caption, plots.discovered_neurons, result)
    yield from _elite_pictures(result, whose)
    if network.substrate is None or network.substrate.link_count <= _MOST_DRAWN_LINKS:
        caption = f"The champion of {whose}, inputs at the bottom. Red excites, blue inhibits."
        caption += " Dashed links read the step before." * bool(network.batch.topology.memory)
        yield _single("network", caption, plots.network_drawing, network)
    if network.substrate is None:
        return
    layers = len(network.substrate.connections)
    yield _by_layer(
        "weights", f"The champion's weights in {whose}.", plots.weight_map, network, layers
    )
    if len({*network.substrate.layers[0][:, -1]}) > 1 < network.substrate.dimensions:
        targets = network.substrate.sizes[network.substrate.blocks[0].target]
        figure, axes = _panels(min(targets, 6))
        for index, ax in enumerate(axes):
            plots.incoming_weights(ax, network, index * (targets - 1) // max(1, len(axes) - 1))
        yield Picture(
            "incoming", "The weights into some neurons, on the grid of their sources.", figure
        )
    caption = "The same weights on the substrate. Thicker links are stronger."
    yield _single(
        "substrate", caption, plots.substrate_3d, network, subplot_kw={"projection": "3d"}
    )
    if earlier is not None and earlier.network.substrate is not None:
        caption = "What the phase after the switch changed in that champion."
        yield _by_layer("changes", caption, plots.direct_changes, result, layers)


def run_pictures(result: Result) -> Iterator[Picture]:
    yield _single("curves", "Each generation's champion.", plots.learning_curves, result)
    yield _single("species", "The number of species.", plots.species_over_time, result)
    for index, column in enumerate(result.observed):
        caption = f"{column} of each generation's champion."
        yield _single(f"observed-{index + 1}", caption, plots.learning_curves, result, None, column)
    yield from champion_pictures(result, "the run")


def _levels(study: StudyResult, without: str | None = None) -> list[dict[str, Any]]:
    """Return the distinct levels of all factors but one, thinned evenly to fit a figure."""
    levels = ({k: v for k, v in cell["level"].items() if k != without} for cell in study.cells)
    distinct = list({repr(level): level for level in levels}.values())
    if len(distinct) <= _MOST_PANELS:
        return distinct
    return [distinct[n * (len(distinct) - 1) // (_MOST_PANELS - 1)] for n in range(_MOST_PANELS)]


def _one_legend(figure: Figure, axes: list[Any]) -> None:
    """Move the panels' legends below the figure, as one. Counts of switches stay with a panel."""
    entries: dict[str, Any] = {}
    for ax in (ax for ax in axes if ax.get_legend()):
        legend, counts = ax.get_legend(), dict[str, str]()
        for handle, label in zip(legend.legend_handles, legend.get_texts(), strict=True):
            name, count = re.fullmatch(
                r"(.*?)(?: \((\d+ of \d+) switched\))?", label.get_text()
            ).groups()  # type: ignore[union-attr]
            entries.setdefault(name, handle)
            counts |= {name: count} if count else {}
        if counts:
            told = "; ".join(map(", ".join, counts.items()))
            if len(counts) > 1 == len(alike := {*counts.values()}):
                told = f"{min(alike)} runs in each colour"
            ticks = textwrap.fill(f"switched, at the ticks: {told}", 50 + 40 * (len(axes) == 1))
            ax.set_xlabel(f"{ax.get_xlabel()}\n{ticks}")
        legend.remove()
    if entries:
        width, height = figure.get_size_inches()
        columns = max(1, int(width / (0.7 + 0.075 * max(map(len, entries)))))
        figure.set_size_inches(width, height + 0.2 * -(-len(entries) // columns))
        below: Any = {"loc": "outside lower center", "ncols": columns, "frameon": False}
        figure.legend([*entries.values()], [*entries], fontsize="small", **below)


def _by_level(name: str, caption: str, levels: list[dict[str, Any]], draw: Any) -> Picture:
    figure, axes = _panels(len(levels), sharey=True)
    for ax, level in zip(axes, levels, strict=True):
        draw(ax, level)
        ax.set_title(text(describe_level(level), 45), fontsize="medium", pad=14)
        if not ax.get_subplotspec().is_first_col():
            ax.set_ylabel("")
    _one_legend(figure, axes)
    return Picture(name, caption, figure)


def _against(study: StudyResult, factor: str | None, name: str, generation: int | None) -> Picture:
    def draw(ax: Any, level: dict[str, Any]) -> None:
        plots.metric_against(ax, study, factor, level, generation=generation)

    when = "The champions" if generation is None else f"Generation {generation}"
    return _by_level(name, f"{when}. {_STARS}", _levels(study, factor), draw)


def _ratios(study: StudyResult, baseline: str, factor: str | None) -> Picture:
    def draw(ax: Any, level: dict[str, Any]) -> None:
        plots.ratio_against(ax, study, baseline, factor, level)

    caption = f"Each champion over that of {baseline} on the same instance: medians and quartiles."
    return _by_level("ratio", caption, _levels(study, factor), draw)


def _analyses(study: StudyResult, factor: str | None) -> Iterator[Picture]:
    """Yield a figure of the numeric findings for each of the first levels of the other factors."""
    measured = [name for name in study.finding_columns if is_numeric_dtype(study.results[name])]
    measured = [name for name in measured if study.results[name].notna().any()]
    for number, level in enumerate(_levels(study, factor)[:_MOST_ANALYSES] if measured else (), 1):
        figure, axes = _panels(min(len(measured), _MOST_PANELS))
        for ax, column in zip(axes, measured, strict=False):
            plots.metric_against(ax, study, factor, level, column=column)
        _one_legend(figure, axes)
        if level:
            figure.suptitle(text(describe_level(level), 90), fontsize="medium")
        where = f" at {describe_level(level)}" if level else ""
        caption = f"Analyses of the champions{where}: medians and quartiles."
        yield Picture("analyses" if number == 1 else f"analyses-{number}", caption, figure)


def _against_effort(study: StudyResult, levels: list[dict[str, Any]]) -> Iterator[Picture]:
    """Yield the curves on the axes that are fair where populations or costs differ."""
    if len(study.results) > _MOST_RUNS_READ:
        return
    has_steps = study.load_run(_example(study)).record.get("steps") is not None
    for x in ("steps" if has_steps else "evaluations", "seconds"):

        def draw(ax: Any, level: dict[str, Any], x: str = x) -> None:
            plots.learning_curves(ax, study, level, x=x)

        yield _by_level(f"curves-{x}", f"The metric against the {x} spent. {_BANDS}", levels, draw)


def _example(study: StudyResult) -> int:
    """Return the row of a median run: of the last cell that switched, or else of the first."""
    cells = [rows for cell in range(len(study.cells)) if len(rows := study.rows(cell))]
    rows = next((r for r in reversed(cells) if r["switched_at"].notna().any()), cells[0])
    return int(rows["metric"].sort_values(kind="stable").index[len(rows) // 2])


def study_pictures(study: StudyResult) -> Iterator[Picture]:
    if not study.summary["runs"].any():
        return
    factors: list[Any] = study.factors or [None]
    for number, factor in enumerate(factors, 1):
        for generation in (None, *study.record["compare_at"]):
            name = f"metric-{number}" + ("" if generation is None else f"-generation-{generation}")
            yield _against(study, factor, name, generation)
    if baseline := study.record["given"].get("baseline"):
        yield _ratios(study, baseline, factors[0])
    # A lone algorithm's levels are best seen together.
    together = len(study.series) == 1 and len(study.cells) <= _MOST_PANELS
    levels = [{}] if together else _levels(study)
    for name, plot in (("curves", plots.learning_curves), ("species", plots.species_over_time)):
        caption = f"{'The metric' if name == 'curves' else 'Species'} over time. {_BANDS}"
        yield _by_level(name, caption, levels, lambda ax, level, f=plot: f(ax, study, level))
    yield from _against_effort(study, levels)
    yield from _analyses(study, factors[0])
    row = _example(study)
    cell = study.cells[row // study.record["runs"]]
    whose = ", ".join(
        filter(None, [f"a median run of {cell['series']}", describe_level(cell["level"])])
    )
    yield from champion_pictures(study.load_run(row), whose)
