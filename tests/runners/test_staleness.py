"""A stored run is never the answer to a problem that has changed, nor lost to one that has not."""

import importlib
import json
import re
import shutil
import sys

import gymnasium
import numpy as np
import pytest

from hybridneat.encodings.direct import DirectEncoding
from hybridneat.plugins import FolderError, Phase, Problem, Substrate
from hybridneat.problems import BitMirroring, Retina, TargetWeights
from hybridneat.runners import Study, load, run
from hybridneat.runners.store.bytecode import read

SMALL = {"population": 8, "seed": 1}
HEAD = """
import argparse, functools, pathlib
import gymnasium, numpy as np
from hybridneat.plugins import Problem, Substrate, as_problem
from hybridneat.problems import Gymnasium, TargetWeights
GRID = Substrate.grids(2, 2)
def total(network):
    return float(network.weights.sum())
"""
# In each, the value @ matters only above a total of 99, which no network has. So scoring networks
# again cannot show the edit: the fingerprint must.
HIDDEN = {
    "constant": "K = @\nf = lambda n: total(n) + K * (total(n) > 99)",
    "helper": "def bonus(x):\n return @ * (x > 99)\nf = lambda n: total(n) + bonus(total(n))",
    "partial": "f = functools.partial(lambda n, k=0: total(n) + k * (total(n) > 99), k=@)",
    "closure": "f = (lambda ks: lambda n: total(n) + ks[0] * (total(n) > 99))([@])",
    "default": "def f(n, k=@):\n    return total(n) + k * (total(n) > 99)",
    "array": "A = np.arange(5000.0)\nA[77] = @\nf = lambda n: total(n) + A[77] * (total(n) > 99)",
    "namespace": "S = argparse.Namespace(k=@)\nf = lambda n: total(n) + S.k * (total(n) > 99)",
    "decorated": "@functools.cache\ndef k(): return @\nf = lambda n: k() * (total(n) > 99)",
    "object": """
class F:
    def __init__(self, k): self.k = k
    def __call__(self, n): return total(n) + self.k * (total(n) > 99)
f = F(@)""",
    "attribute": """
class P(Problem):
    substrate, k = GRID, 0
    def evaluate(self, n, rng): return total(n) + self.k * (total(n) > 99)
problem = P()
problem.k = @""",
    "method": """
class P(Problem):
    substrate = GRID
    @property
    def k(self): return @
    def evaluate(self, n, rng): return total(n) + self.k * (total(n) > 99)
problem = P()""",
    "file": """
pathlib.Path("data.txt").write_text("@")
class P(Problem):
    substrate = GRID
    @functools.cached_property
    def k(self): return float(np.loadtxt("data.txt"))
    def evaluate(self, n, rng): return total(n) + self.k * (total(n) > 99)
problem = P()""",
    "environment": """
class Env(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Box(-1, 1, (1,))
    def reset(self, seed=None, options=None): return np.ones(1, "f"), {}
    def step(self, a): return np.ones(1, "f"), a[0] + @ * (a[0] > 99), True, False, {}
gymnasium.registry.pop("Edited-v0", None)
gymnasium.register("Edited-v0", entry_point=Env)
problem = Gymnasium(env="Edited-v0")""",
}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    gymnasium.registry.pop("Edited-v0", None)


def cell(source, value=1):
    """Run source that no file holds, as a notebook does, and return its problem."""
    names = {"__name__": "__main__"}
    exec(HEAD + re.sub(r"@(?![a-z])", str(value), source), names)
    return names.get("problem") or names["as_problem"](names["GRID"])(names["f"])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("kind", HIDDEN)
def test_an_edit_is_refused_and_a_comment_is_not(kind, tmp_path):
    run(cell(HIDDEN[kind]), "ft-neat", generations=3, out="run", **SMALL)
    before = contents(tmp_path / "run")
    with pytest.raises(FolderError, match="other code or data"):
        run(cell(HIDDEN[kind], 2), "ft-neat", generations=3, out="run", **SMALL)
    assert contents(tmp_path / "run") == before
    commented = cell("# a comment\n\nGENERATIONS = 5\n" + HIDDEN[kind] + "  # another")
    longer = run(commented, "ft-neat", generations=5, out="run", **SMALL)
    assert longer.history.equals(run(commented, "ft-neat", generations=5, **SMALL).history)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("f = lambda n: total(n)", "f = (lambda n:\n  total(\n n))"),
        (
            "def f(n):\n x = total(n)\n return x",
            "def f(n):\n 'Sum.'\n y = total(n)\n pass\n return y",
        ),
        ("def f(n):\n a, b = total(n), 2\n return a * b", ("a * b", "(a\n * b)")),
        ("def f(n):\n class C: k = 2\n return total(n) * C.k", ("def", "\n\ndef")),
        (HIDDEN["method"], ("class P(Problem):", "\n\nclass P(Problem):\n    size: int = 3")),
        ("C = dict(k=1, n=3)\nf = lambda n: total(n) * C['k']", ("n=3", "n=5")),
        ("C = argparse.Namespace(k=1, n=3)\nf = lambda n: total(n) * C.k", ("n=3", "n=5")),
        (
            HIDDEN["method"],
            ("GRID\n", "GRID\n    defaults = {'generations': 5}\n    def plot(self): 1\n"),
        ),
        (HIDDEN["method"], ("GRID\n", "GRID\n    def analyse(self, network): return {}\n")),
    ],
)
def test_an_edit_that_cannot_change_a_score_resumes(before, after):
    run(cell(before), generations=3, out="run", **SMALL)
    after = after if isinstance(after, str) else before.replace(*after)
    assert len(run(cell(after), generations=5, out="run", **SMALL).history) == 5


@pytest.mark.parametrize(
    ("before", "after"),
    [("a - b", "b - a"), ("a if b else 0", "a if not b else 0"), ("a[0]", "a[1]"), ("a", "b")],
)
def test_bytecode_tells_expressions_apart(before, after):
    one, other = (eval(f"lambda a, b: {text}").__code__ for text in (before, after))
    assert read(one).operations != read(other).operations


def test_counters_caches_and_logs_are_not_edits():
    problem = cell("""
calls, cache = 0, {}
def f(n):
    global calls
    calls += 1
    with open("log.txt", "a") as log:
        log.write("called")
    return cache.setdefault(n.weights.tobytes(), total(n))""")
    for generations in (2, 4, 6):
        assert len(run(problem, generations=generations, out="run", **SMALL).history) == generations


def test_the_user_can_vouch_for_an_edit_but_not_against_the_scores():
    source = "STAMP, K = @, 1\nf = lambda n: K * total(n) + 0 * STAMP"
    run(cell(source), generations=3, out="run", **SMALL)
    with pytest.raises(FolderError, match=r"unchanged=\['STAMP'\]"):
        run(cell(source, 2), generations=4, out="run", **SMALL)
    run(cell(source, 2), generations=4, out="run", unchanged="STAMP", **SMALL)
    with pytest.raises(FolderError, match="score differently"):
        run(cell(source.replace(", 1", ", 3"), 2), generations=5, out="run", unchanged="K", **SMALL)


@pytest.fixture
def helper(tmp_path, monkeypatch):
    """Write and import a module beside the script or, as an installed one, in site-packages."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(source, folder="."):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "own_helper.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path / folder)
        sys.modules.pop("own_helper", None)
        importlib.invalidate_caches()

    yield write
    sys.modules.pop("own_helper", None)


@pytest.mark.parametrize(
    "source",
    [
        "import own_helper\nf = lambda n: total(n) + own_helper.bonus(total(n))",
        "def f(n):\n from own_helper import bonus\n return total(n) + bonus(total(n))",
    ],
)
def test_an_imported_helper_counts(source, helper):
    helper("LIMIT, OTHER = 99, 1\ndef bonus(x): return x > LIMIT")
    run(cell(source), generations=3, out="run", **SMALL)
    helper("LIMIT, OTHER = 99, 2\ndef bonus(x): return x > LIMIT")
    run(cell(source), generations=4, out="run", **SMALL)
    helper("LIMIT, OTHER = 98, 2\ndef bonus(x): return x > LIMIT")
    with pytest.raises(FolderError, match="LIMIT changed"):
        run(cell(source), generations=4, out="run", **SMALL)


@pytest.mark.parametrize(
    "noise", ["0", "rng.normal()", "np.random.normal()", "np.random.default_rng().normal() / 9"]
)
def test_what_no_hash_sees_shows_in_the_scores(noise, helper):
    source = f"import own_helper\nf = lambda n, rng: total(n) + own_helper.shift() + {noise}"
    helper("def shift(): return 0", "site-packages")
    run(cell(source), generations=3, out="run", **SMALL)
    run(cell(source), generations=4, out="run", **SMALL)
    helper("def shift(): return -392", "site-packages")
    with pytest.raises(FolderError, match="score differently"):
        run(cell(source), generations=5, out="run", **SMALL)


@pytest.mark.parametrize("folder", [".", "site-packages"])
def test_a_study_computes_an_edited_problem_anew_and_pools_nothing(folder, helper):
    def metrics(shift, runs):
        helper(f"def shift(): return {shift}", folder)
        problem = cell("import own_helper\nf = lambda n: total(n) + own_helper.shift()")
        study = Study(problem=problem, algorithms="ft-neat", runs=runs, population=8, generations=3)
        return study.run("out", report=False).results

    first, edited, undone = metrics(0, 2), metrics(-392, 3), metrics(0, 2)
    assert (edited["metric"][:2] - first["metric"]).tolist() == pytest.approx([-392] * 2)
    assert edited["metric"].max() < -300 and undone.equals(first)


def test_an_installed_plugins_version_counts_and_is_reported(tmp_path, cli, monkeypatch):
    packages = tmp_path / "site-packages"
    (packages / "own_plugin-1.dist-info").mkdir(parents=True)
    source = "class P(Problem):\n substrate = GRID\n def evaluate(self, n, rng): return total(n)"
    (packages / "own_plugin.py").write_text(HEAD + source)
    (packages / "own_plugin-1.dist-info" / "entry_points.txt").write_text(
        "[hybridneat.problems]\nown = own_plugin:P"
    )
    monkeypatch.setenv("PYTHONPATH", str(packages))

    def attempt(version):
        (packages / "own_plugin-1.dist-info" / "METADATA").write_text(
            f"Name: own-plugin\nVersion: {version}"
        )
        return cli("run", "own", "--generations", 2, "--out", "run", cold=True)

    assert attempt("1.0").returncode == 0
    assert "own-plugin is '1.0' there and '1.1' here" in attempt("1.1").stderr
    cli("report", "run", cold=True)
    assert "own-plugin</th>" in (tmp_path / "run" / "report.html").read_text()


def edit_record(folder, change):
    record = json.loads((folder / "run.json").read_text())
    change(record)
    (folder / "run.json").write_text(json.dumps(record))


class Chaotic(Problem):
    substrate = Substrate.grids(2, 2)

    def evaluate(self, network, rng):
        x = 0.3 + float(network.weights.sum()) / 100 * (1 + np.rounding)
        for _ in range(60):
            x = 3.99 * x * (1 - x)
        return x + np.shift


def test_a_run_moved_to_another_processor_resumes(tmp_path, monkeypatch):
    for name in ("rounding", "shift"):  # in a library, where no hash looks
        monkeypatch.setattr(np, name, 0.0, raising=False)
    run(Chaotic(), generations=3, out="run", **SMALL)
    np.rounding = 1e-7
    with pytest.raises(FolderError, match="score differently"):
        run(Chaotic(), generations=4, out="run", **SMALL)
    edit_record(tmp_path / "run", lambda record: record["versions"].update(processor="other"))
    result = run(Chaotic(), generations=4, out="run", **SMALL)
    assert result.record["earlier_versions"][0]["processor"] == "other"
    np.shift = 50.0
    with pytest.raises(FolderError, match="score differently"):
        run(Chaotic(), generations=5, out="run", **SMALL)


def test_a_setting_that_the_product_gains_outdates_nothing(tmp_path):
    keys = {"runs": 2, "population": 8, "generations": 4, "algorithms": "hybrid"}
    first = Study(problem="target-weights", **keys).run("out", report=False).results
    run(TargetWeights(), generations=4, out="run", **SMALL)

    def forget(record):
        del record["problem_settings"]["target_range"], record["link_cost"]
        del (
            record["phases"][0]["settings"]["leo"],
            record["phases"][1]["search_settings"]["stagnation_age"],
        )

    for path in tmp_path.rglob("run.json"):
        edit_record(path.parent, forget)
    assert Study(problem="target-weights", **keys).run("out", report=False).results.equals(first)
    with pytest.raises(FolderError, match="leo is False there and True here"):
        run(TargetWeights(), generations=6, leo=True, out="run", **SMALL)
    assert len(run(TargetWeights(), generations=6, out="run", **SMALL).history) == 6


def test_an_edited_encoding_counts():
    def schedule(factor):
        class Own(DirectEncoding):
            def vary(self, genomes, matings, rng):
                return {"weights": super().vary(genomes, matings, rng)["weights"] * factor}

        return [Phase(Own)]

    run(TargetWeights(), schedule(1), generations=3, out="run", **SMALL)
    with pytest.raises(FolderError, match="factor changed"):
        run(TargetWeights(), schedule(0.5), generations=4, out="run", **SMALL)


OLD = {
    "run": (TargetWeights(size=2), "hybrid", {"population": 4}),
    "noisy": (BitMirroring(size=2), "hybrid", {}),
    "cma-es": (
        TargetWeights(size=2),
        [Phase("cppn"), Phase("cma-es", "to-direct", settings={"cma_sigma": 0.3})],
        {},
    ),
    "neat": (Retina(), "neat", {"species_target": 3}),
    "own": ("own.py:Aim", "hybrid", {}),
}


@pytest.fixture
def format_1(root, tmp_path):
    shutil.copytree(root / "tests" / "runners" / "format-1", tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize("name", OLD)
def test_a_run_of_format_1_resumes_and_extends_as_if_it_were_new(name, format_1):
    problem, algorithm, options = OLD[name]
    old, options = load(name), {"population": 6, "generations": 12, **options}
    extended = run(problem, algorithm, out=name, **options)
    assert extended.history[: len(old.history)].equals(old.history)
    assert load(name).record["format"] == 2 and load(name).history.equals(extended.history)
    fresh = run(problem, algorithm, seed=1, switch=old.record["switch"], **options)
    assert extended.history["score"].tolist() == pytest.approx(
        fresh.history["score"].tolist(), rel=1e-3
    )


def test_a_study_of_format_1_is_reused_until_its_problem_changes(format_1, tmp_path):
    def study(runs):
        keys = {"runs": runs, "population": 6, "generations": 4, "switch": 2}
        planned = Study(problem="own.py:Aim", algorithms=["hyperneat", "hybrid"], **keys)
        return planned.run("own-study", report=False).results

    old = load("own-study").results
    assert study(3).query("run < 2").reset_index(drop=True)[list(old)].equals(old)
    (tmp_path / "own.py").write_text((tmp_path / "own.py").read_text().replace("1.0\n", "2.0\n", 1))
    assert not set(study(2)["folder"]) & set(old["folder"])
    with pytest.raises(FolderError, match="score differently"):
        run("own.py:Aim", population=6, generations=8, out="own")


class Rounded(Problem):
    """Its batches round otherwise than a network alone does, and its best scores are near 0."""

    substrate, splittable = Substrate.grids(1, 1), True

    def evaluate_batch(self, networks, rng):
        return -abs(networks.weights[:, 0]) + (3e-8 if len(networks) == 1 else 0)


def test_the_rounding_of_a_batch_is_not_an_edit():
    options = {"direct_mutation_rate": 1, "mutation_decades": 5, "out": "run", **SMALL}
    assert run(Rounded(), "ft-neat", generations=200, **options).champion.score > -1e-3
    assert len(run(Rounded(), "ft-neat", generations=201, **options).history) == 201
