"""The `hybridneat` command. Each command imports what it needs, so that --help comes at once."""

import atexit
import gc
import io
import sys
import tomllib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

app = typer.Typer(
    help="Neuroevolution with indirect, direct and hybrid encodings.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_NOT_SETTINGS = (
    "problem",
    "algorithm",
    "out",
    "callback",
    "substrate",
    "start",
    "toolbox",
    "reporters",
)
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
FAILED, REFUSED, INTERRUPTED = 1, 2, 130

Whole = Annotated[int | None, Option(metavar="N", show_default=False)]
Plugins = Annotated[
    list[str] | None,
    Option("--plugin", metavar="FILE", help="Import a file or module that registers plugins."),
]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any setting; see `list`.")
]
OwnProblem = Annotated[
    str | None, Option(metavar="FILE.py:CLASS", help="The run's problem, if it is not registered.")
]


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _import(plugins: list[str] | None) -> None:
    from hybridneat.plugins.registry import import_plugins

    sys.path.append(str(Path.cwd()))  # for module:Class, as with `python -m`
    for plugin in plugins or ():
        import_plugins(plugin)


def _assignments(texts: list[str] | None, option: str = "--set") -> dict[str, Any]:
    """Read key=value pairs. A value is TOML where it can be, and text otherwise."""
    from hybridneat.runners.studies.toml import parse_toml

    settings: dict[str, Any] = {}
    for text in texts or ():
        key, equals, value = (part.strip() for part in text.partition("="))
        key = key.replace("-", "_")
        if not equals or key in settings:
            raise typer.BadParameter(f"{text!r}: write key=value, once a key.", param_hint=option)
        settings[key] = None if value.lower() == "none" else value
        with suppress(tomllib.TOMLDecodeError):
            settings[key] = parse_toml(f"value = {value}", f"{option} {key:.80}")["value"]
    return settings


def _one_run(folder: Path) -> Any:
    from hybridneat.runners import StudyResult, load

    found = load(folder)
    return found.best_run() if isinstance(found, StudyResult) else found


def _own_problem(reference: str | None, result: Any) -> Any:
    from hybridneat.runners.runs.resolve import instantiate, resolve_problem

    if reference is None:
        return None
    found = resolve_problem(reference, None, Path())
    return instantiate(found, result.record["problem_settings"]).instance(result.seed)


@app.command()
def run(
    problem: Annotated[str, Argument(help="A problem's name, file.py:Class or module:Class.")],
    algorithm: Annotated[
        str | None, Option(metavar="NAME", help="By default, the problem's.")
    ] = None,
    population: Whole = None,
    generations: Whole = None,
    switch: Annotated[str | None, Option(metavar="N|auto", help="When to switch.")] = None,
    seed: Whole = None,
    assignments: Assignments = None,
    target: Annotated[float | None, Option(help="Stop at this metric.")] = None,
    time_budget: Annotated[float | None, Option(help="Stop after so many seconds.")] = None,
    workers: Whole = None,
    threads: Whole = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Store, resume or extend here.")] = None,
    start: Annotated[
        Path | None, Option(metavar="DIR", help="Go on from this run's champion.")
    ] = None,
    plugins: Plugins = None,
    quiet: Annotated[bool, Option("--quiet", help="Show no progress.")] = False,
) -> None:
    """Evolve networks for one problem. What is left out takes the problem's defaults."""
    from hybridneat.runners.reports.wording import run_finding
    from hybridneat.runners.runs import api

    _import(plugins)
    options = _given(population=population, generations=generations, switch=switch, seed=seed)
    options |= _given(target=target, time_budget=time_budget, workers=workers, threads=threads)
    settings = _assignments(assignments)
    if keys := settings.keys() & {*options, *_NOT_SETTINGS}:
        message = f"{min(keys)} is given twice, or is no setting."
        raise typer.BadParameter(message, param_hint="--set")
    settings = {"progress": not quiet, **options, **settings}
    with _interruptions(out):
        result = api.run(problem, algorithm, out=out, start=start, **settings)
    print(run_finding(result))
    if out is not None:
        print(f"Saved in {out}")


@contextmanager
def _interruptions(out: Path | None) -> Iterator[None]:
    """Say what became of the work after Ctrl-C, or after SIGTERM, which arrives as SystemExit."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit) as error:
        saved = f"Progress is saved in {out}: the same command resumes."
        print(f"Interrupted. {saved if out else 'With --out, it is saved.'}", file=sys.stderr)
        raise typer.Exit(getattr(error, "code", INTERRUPTED)) from None


def _show_study(result: Any, page: Path) -> None:
    from hybridneat.runners.reports import wording

    columns = [*result.factors, result.series_column, "runs", "median", "q1", "q3"]
    print(f"\n{result.name}: the champions' {result.metric.label}\n")
    print(result.summary[columns].to_string(index=False, float_format=wording.number, max_rows=60))
    print("", *wording.study_findings(result), sep="\n")
    if lacking := wording.shortfall(result):
        print(f"\n{lacking}")
    for row in result.failures[:20].to_dict("records"):
        level = wording.describe_level({name: row[name] for name in result.factors})
        print(f"  failed: {row[result.series_column]} {level} run {row['run']}: {row['error']}")
    print(f"\nReport: {page}")


@app.command()
def study(
    source: Annotated[
        str, Argument(metavar="FILE_OR_NAME", help="A TOML file or a shipped study.")
    ],
    out: Annotated[Path | None, Option(metavar="DIR", help="By default, out/NAME.")] = None,
    workers: Annotated[int | None, Option(metavar="N", help="By default, one a core.")] = None,
    runs: Whole = None,
    generations: Annotated[int | None, Option(metavar="N", help="Switch points scale too.")] = None,
    seed: Whole = None,
    assignments: Assignments = None,
    levels: Annotated[
        list[str] | None, Option("--vary", metavar="KEY=[A,B]", help="The levels of a setting.")
    ] = None,
    treatments: Annotated[
        list[str] | None, Option("--treatment", metavar="NAME", help="Run only those named.")
    ] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on Dask.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Count the runs and time a sample.")] = False,
    quiet: Annotated[bool, Option("--quiet", help="Show no progress.")] = False,
) -> None:
    """Run or resume a comparative study, and write its tables and report."""
    from hybridneat.plugins.runtime.workers import WorkerSettings, usable_cores
    from hybridneat.runners.progress import Progress, duration
    from hybridneat.runners.studies.cluster import dask_executor
    from hybridneat.runners.studies.study import Study

    _import(None)
    planned = Study.from_file(source, **_given(runs=runs, generations=generations, seed=seed))
    settings, vary = _assignments(assignments), _assignments(levels, "--vary")
    if "generations" in settings:
        raise typer.BadParameter("Use --generations, which scales the switch.", param_hint="--set")
    if settings or vary or treatments:
        planned = planned.changed(settings=settings, vary=vary, treatments=treatments or ())
    out = out or Path("out", Path(source).stem)
    if dry_run:
        cores = WorkerSettings(workers=usable_cores() if workers is None else workers).workers
        with Progress(not quiet, "run", 0):
            lacking, seconds = planned.estimate(out)
        print(f"{len(planned.cells) * planned.runs} runs, of which {lacking} are still to compute.")
        print(
            f"Estimate: {duration(seconds / cores)} on {cores} workers, {seconds / 3600:.2g} "
            "CPU-hours, at the pace of the first generations. Long runs slow down as CPPNs grow."
        )
        return
    with _interruptions(out), ExitStack() as stack:
        executor = stack.enter_context(dask_executor(scheduler)) if scheduler else None
        result = planned.run(out, workers=workers, executor=executor, progress=not quiet)
    if result.folder != out.expanduser():
        print(f"This is a part of the study in {out}, which keeps its own tables and report.")
    _show_study(result, result.folder / "report.html")
    if len(result.failures):
        raise typer.Exit(FAILED)


@app.command()
def report(
    folder: Annotated[Path, Argument(metavar="DIR")],
    problem: OwnProblem = None,
    plugins: Plugins = None,
) -> None:
    """Write report.html and its figures for a run or a study, finished or not."""
    from hybridneat.runners import Result, load, write_report

    _import(plugins)
    found = load(folder)
    if isinstance(found, Result):
        print(f"Report: {write_report(found, problem=_own_problem(problem, found))}")
    else:
        _show_study(found, write_report(found))


@app.command()
def replay(
    folder: Annotated[Path, Argument(metavar="DIR", help="A run, or a study for its best run.")],
    window: Annotated[bool, Option("--window", help="Watch it in the simulator's window.")] = False,
    problem: OwnProblem = None,
    plugins: Plugins = None,
) -> None:
    """Write an animation of the champion. It needs no display."""
    _import(plugins)
    result = _one_run(folder)
    instance = _own_problem(problem, result) or result.problem
    for path in instance.replay(result.champion.network, folder, window=window):
        print(path)


@app.command()
def export(
    folder: Annotated[Path, Argument(metavar="DIR", help="A run, or a study for its best run.")],
    file: Annotated[Path | None, Argument(help="By default, DIR/champion.onnx.")] = None,
    problem: OwnProblem = None,
    plugins: Plugins = None,
) -> None:
    """Write the champion as an ONNX model, which runs without hybridneat."""
    _import(plugins)
    result = _one_run(folder)
    print(result.export(file or folder / "champion.onnx", _own_problem(problem, result)))


@app.command("list")
def list_plugins(
    what: Annotated[
        str | None, Argument(metavar="[WHAT]", help="'settings', or one problem.")
    ] = None,
    plugins: Plugins = None,
) -> None:
    """Show the problems, algorithms, other plugins, shipped studies and settings."""
    from hybridneat.runners.cli import listing
    from hybridneat.runners.runs.resolve import resolve_problem

    _import(plugins)
    if what in (None, "settings"):
        lines = listing.all_settings() if what else listing.overview()
    else:
        lines = listing.describe(str(what), resolve_problem(what, None, Path()))
    print("\n".join(lines).lstrip("\n"))


@app.command()
def copy(
    name: Annotated[str, Argument(help="A shipped study.")],
    file: Annotated[Path | None, Argument(help="By default, NAME.toml.")] = None,
) -> None:
    """Copy a shipped study's file out, for editing."""
    from hybridneat.runners.studies.toml import shipped_study

    text, file = shipped_study(name).read_bytes(), file or Path(f"{name}.toml")
    with file.open("xb") as copied:
        copied.write(text)
    print(f"Wrote {file}. Run it with: hybridneat study {file}")


def main() -> None:
    """Run the command, and turn what the user can mend into one message and an exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a study's name may not fit the terminal
    # The libraries make many lasting objects as they load. Searching those for garbage, then
    # and once more at exit, would take a third of a short command's time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        app()
    except Exception as error:
        from hybridneat.plugins import EvaluationError, HybridneatError

        if not isinstance(error, HybridneatError | OSError):
            raise
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(FAILED if isinstance(error, EvaluationError | OSError) else REFUSED)
