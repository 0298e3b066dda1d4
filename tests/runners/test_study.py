import numpy as np
import pandas as pd
import pytest

from hybridneat.plugins import Problem, Substrate
from hybridneat.problems import TargetWeights
from hybridneat.runners import Study, load, run
from small_studies import KEYS, PLUGIN, numbers, scored


def test_each_run_of_a_study_is_the_run_that_it_stands_for(tmp_path):
    result = Study(**KEYS, seed=2).run(tmp_path, report=False)
    table = pd.read_csv(tmp_path / "results.csv")
    assert list(table)[:4] == ["regularity", "algorithm", "run", "metric"] and len(table) == 18
    for index, row in result.results.iterrows():
        problem = TargetWeights(regularity=row["regularity"])
        alone = run(
            problem,
            row["algorithm"],
            population=20,
            generations=10,
            switch=4,
            seed=2_000_000 + row["run"],
        )
        assert result.load_run(index).history.equals(alone.history)
        assert row["metric"] == alone.champion.metric


def test_any_setting_varies_and_treatments_have_their_own(tmp_path):
    treatments = {
        "early": {"algorithm": "hybrid", "switch": 2},
        "patient": {"algorithm": "hybrid", "switch": "auto", "stall_window": 2},
        "both": {"algorithm": "offset-hybrid", "switch": 6},
    }
    keys = KEYS | {
        "algorithms": ["hyperneat"],
        "vary": {"survival_fraction": [0.2, 0.6]},
        "runs": 2,
    }
    result = Study(**keys, treatments=treatments).run(tmp_path, report=False)
    assert result.series == ["hyperneat", "early", "patient", "both"]
    for index, row in result.results.iterrows():
        own = treatments.get(row["treatment"], {"algorithm": "hyperneat"})
        shared = {
            "population": 20,
            "generations": 10,
            "survival_fraction": row["survival_fraction"],
        }
        alone = run(TargetWeights(), seed=row["seed"], **shared, **own)
        assert result.load_run(index).history.equals(alone.history)


def test_shared_phases_and_finished_runs_are_computed_once(own_study, tmp_path):
    def compute(*args, **keys):
        Study.from_file(own_study(*args, **keys)).run(tmp_path / "out", report=False)
        return scored(tmp_path)

    each = 9 + 6
    assert compute("[vary]\nlevel = [0]") == 2 * each
    assert compute("[vary]\nlevel = [0]") == 0
    assert compute("[vary]\nlevel = [0]", runs=3) == each
    assert compute("[vary]\nlevel = [5, 0]", runs=3) == 3 * each
    assert compute("mutation_size = 1\n[vary]\nlevel = [0]") == 2 * each
    assert compute("[vary]\nswitch = [4, 7]") == 2 * 9, "only the later hybrid is new"


def test_an_edited_problem_is_not_taken_for_the_old_one(own_study, tmp_path):
    path, plugin = own_study(), tmp_path / "files" / "own.py"
    before = Study.from_file(path).run(tmp_path / "out", report=False).results["metric"]
    scored(tmp_path)
    plugin.write_text(f"# a comment\n{PLUGIN}")
    Study.from_file(path).run(tmp_path / "out", report=False)
    assert scored(tmp_path) == 0
    plugin.write_text(PLUGIN.replace("+ self.level", "+ self.level + 100"))
    after = Study.from_file(path).run(tmp_path / "out", report=False).results["metric"]
    assert (after - before).tolist() == pytest.approx([100] * 4, abs=1e-3)


def test_failing_runs_are_listed_and_stop_no_other(own_study, cli, tmp_path):
    done = cli(
        "study", own_study("[vary]\nlevel = [0, -1, -2]", '["ft-neat"]', runs=3), "--out", "out"
    )
    assert done.returncode == 1 and "2 failed" in done.stdout
    result = load(tmp_path / "out")
    first, second = result.failures["error"]
    assert "unlucky" in first and "exit code 3" in second
    assert result.summary[["runs", "missing"]].to_numpy().tolist() == [[3, 0], [2, 1], [2, 1]]
    assert result.comparisons["missing"].tolist() == [1, 1, 2]
    page = (tmp_path / "out" / "report.html").read_text()
    assert "2 failed" in page and "&lt;b&gt;unlucky" in page


def test_a_failing_analysis_loses_no_run_and_is_tried_again(own_study, tmp_path):
    path = own_study("[vary]\nlevel = [-4, 0]", '["ft-neat"]', runs=1)
    result = Study.from_file(path, problem="own.py:Analysed").run(tmp_path / "out", report=False)
    assert "ZeroDivisionError" in result.failures["error"].item()
    assert result.summary["runs"].tolist() == [1, 1] and result.results["inverse"][1] == 0.25
    before = [path.stat().st_mtime_ns for path in sorted(tmp_path.glob("out/runs/*/*/history.csv"))]
    path.with_name("own.py").write_text(PLUGIN.replace("self.level + 4", "self.level + 5"))
    result = Study.from_file(path, problem="own.py:Analysed").run(tmp_path / "out", report=False)
    assert result.failures.empty and result.results["inverse"].tolist() == [1, 0.2]
    assert before == [
        p.stat().st_mtime_ns for p in sorted(tmp_path.glob("out/runs/*/*/history.csv"))
    ]


@pytest.mark.parametrize("name", ["history.csv", "champion.npz", "run.json"])
def test_a_damaged_run_is_missing_until_it_is_computed_again(name, tmp_path):
    study = Study(**KEYS)
    whole = study.run(tmp_path, report=False)
    for row in (0, 4):
        path = tmp_path / whole.results["folder"][row] / name
        data = path.read_bytes()
        path.write_bytes(data[: data.index(b"\n", len(data) // 2) + 1] if row else data[:-9])
    damaged = load(tmp_path)
    assert damaged.failures.index.tolist() == [0, 4] and damaged.curves(0).shape == (2, 10)
    again = study.run(tmp_path, report=False)
    assert numbers(again).equals(numbers(whole)) and np.array_equal(
        again.curves(1), whole.curves(1)
    )


def test_a_part_of_a_study_leaves_the_whole_alone_and_no_figure_goes_stale(tmp_path):
    keys = KEYS | {"algorithms": ["ft-neat"], "runs": 2, "vary": {"size": [1, 2]}}
    Study(**keys, compare_at=[3]).run(tmp_path)
    tables = (tmp_path / "results.csv").read_bytes()
    (tmp_path / "figures" / "mine.png").touch()
    part = Study(**keys).changed(vary={"size": [2]}).run(tmp_path, report=False)
    assert (tmp_path / "results.csv").read_bytes() == tables and len(load(tmp_path).results) == 4
    assert part.results["metric"].tolist() == load(tmp_path).results["metric"][2:].tolist()
    assert len(load(part.folder).load_run(1).history) == 10
    assert (tmp_path / "figures" / "metric-1-generation-3.png").exists()
    Study(**keys).run(tmp_path)
    assert not (tmp_path / "figures" / "metric-1-generation-3.png").exists()
    assert (tmp_path / "figures" / "mine.png").exists()


def test_reading_a_study_only_reads(own_study, tmp_path):
    out = tmp_path / "out"
    Study.from_file(own_study(), problem="own.py:Analysed").run(out, report=False)
    next(out.glob("runs/*/*/findings.json")).write_text(
        '{"packages": [], "findings": {"inverse": 7}}'
    )
    scored(tmp_path)
    before = {path: path.stat().st_mtime_ns for path in out.rglob("*")}
    found = load(out)
    assert 7 in found.results["inverse"].tolist() and len(found.comparisons) == 1
    assert before == {path: path.stat().st_mtime_ns for path in out.rglob("*")}
    assert not (tmp_path / "log").exists()


class Clashing(Problem):
    substrate = Substrate.grids(2, 2)
    p: float = 0.0
    seconds: int = 0
    mean: int = 0

    def evaluate(self, network, rng):
        return float(network.weights.sum() + 100 * self.p)

    def observe(self, network):
        return {"seed": 7}

    def analyse(self, network):
        return {"error": 0.5, "seconds": -1, "gzip_saving": 9}


def test_a_name_that_a_table_has_too_keeps_its_values(tmp_path):
    vary = {"p": [0.25, 0.75], "seconds": [3], "mean": [4]}
    study = Study(problem=Clashing, algorithms="ft-neat", runs=5, generations=2, vary=vary)
    result = study.run(tmp_path)
    row = result.results.iloc[-1]
    assert row[["setting.p", "setting.seconds", "setting.mean"]].tolist() == [0.75, 3, 4]
    assert row[["observe.seed", "analyse.error", "analyse.seconds", "gzip_saving"]].tolist() == [
        7,
        0.5,
        -1,
        9,
    ]
    assert row["seed"] == 4 and row["error"] == "" and 0 < row["seconds"] != 3
    assert result.summary["setting.mean"].tolist() == [4, 4] and result.summary["mean"][1] > 75
    assert result.comparisons[["a", "b", "p"]].iloc[0].tolist() == [
        0.75,
        0.25,
        pytest.approx(2 / 252),
    ]
    assert "setting.p = 0.75 has the best median" in (tmp_path / "report.html").read_text()


def test_a_dry_run_counts_and_times_and_writes_nothing(own_study, cli, tmp_path):
    path = own_study(runs=5, pause=0.01)
    assert "10 runs, of which 10" in cli("study", path, "--out", "out", "--dry-run").stdout
    assert not (tmp_path / "out").exists()
    assert Study.from_file(path).estimate()[1] >= 5 * 16 * 0.01


def test_tables_at_any_generation_and_evaluations_to_a_target(tmp_path):
    result = Study(**KEYS | {"runs": 6, "generations": 30, "compare_at": [3]}).run(
        tmp_path, report=False
    )
    histories = [result.load_run(row).history["metric"] for row in range(6)]
    assert result.summarise(3)["median"][0] == np.median([history[3] for history in histories])
    tests = result.comparisons
    assert tests["between"].value_counts().to_dict() == {"algorithm": 12, "regularity": 6}
    early = tests[
        (tests["generation"] == 3) & (tests["a"] == "hyperneat") & (tests["b"] == "hybrid")
    ]
    assert early["effect"].tolist() == [0.5, 0.5], "before the switch they are the same"
    assert ((tests["effect"] > 0.5) == (tests["gain"] > 0))[tests["p"] < 0.01].all()
    assert (tests["gain"] > 0).equals(tests["median_a"] < tests["median_b"]), "less error is better"
    target = float(np.median([history[12] for history in histories]))
    needed = [20 * (h.le(target).idxmax() + 1) if h.min() <= target else np.inf for h in histories]
    assert result.evaluations_to_reach(target)["median_evaluations"][0] == np.median(needed)
