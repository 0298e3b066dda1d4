import json
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import psutil
import pytest

from hybridneat.plugins import FolderError, Problem, Substrate
from hybridneat.problems import TargetWeights
from hybridneat.runners import Study, load, run
from hybridneat.runners.studies import dispatch

KEYS = {
    "problem": "target-weights",
    "algorithms": ["hybrid", "hyperneat", "ft-neat"],
    "runs": 3,
    "population": 20,
    "generations": 10,
    "switch": 4,
    "vary": {"regularity": [0.5, 0.9]},
}
PLUGIN = """
import os, time
from pathlib import Path
from hybridneat.plugins import Problem, Substrate

class Sum(Problem):
    substrate = Substrate.grids(2, 2)
    level: int = 0
    pause: float = 0.0
    log: str = ""

    def evaluate_batch(self, networks, rng):
        time.sleep(self.pause)
        if self.log:
            with open(self.log, "a") as file:
                file.write(f"{os.getppid()}:{self.generation}\\n")
        if self.level == -1 and self.seed == 1:
            raise ValueError("<b>unlucky</b>")
        if self.level == -2 and self.seed == 1:
            os._exit(3)
        if self.level == -3 and self.generation == 6 and not Path(self.log + "-once").exists():
            Path(self.log + "-once").touch()
            os._exit(3)
        return networks.weights.sum(axis=1) + self.level

class Analysed(Sum):
    def analyse(self, network):
        return {"inverse": 1 / (self.level + 4)}
"""


@pytest.fixture
def own_study(tmp_path):
    """Write a study of a problem in a file beside it. Each scored generation is logged."""

    def write(rest="", algorithms='["hybrid", "hyperneat"]', runs=2, pause=0):
        (tmp_path / "files").mkdir(exist_ok=True)
        (tmp_path / "files" / "own.py").write_text(PLUGIN)
        path = tmp_path / "files" / "study.toml"
        path.write_text(
            f'problem = "own.py:Sum"\nalgorithms = {algorithms}\nruns = {runs}\npopulation = 8\n'
            f"generations = 10\nswitch = 4\n[settings]\npause = {pause}\n"
            f"log = '{tmp_path / 'log'}'\n{rest}"
        )
        return path

    return write


def scored(tmp_path):
    """Return how many generations were scored since the last call, but for generation 0.

    That one is also scored to see whether the problem has changed.
    """
    lines = (tmp_path / "log").read_text().split() if (tmp_path / "log").exists() else []
    count = sum(not line.endswith(":0") for line in lines)
    (tmp_path / "log").unlink(missing_ok=True)
    return count


def numbers(result):
    return result.results.drop(columns="seconds")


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


def test_a_crash_does_not_take_the_runs_that_shared_its_phase(own_study, tmp_path):
    result = Study.from_file(own_study("level = -3", runs=1)).run(tmp_path / "out", report=False)
    assert (tmp_path / "log-once").exists() and set(result.results["status"]) == {"finished"}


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


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def finished(folder):
    records = folder.glob("runs/*/*/run.json")
    return sum(json.loads(path.read_text())["status"] == "finished" for path in records)


def test_a_killed_study_reports_and_resumes(own_study, command, cli, tmp_path):
    path, out = own_study(runs=8, pause=0.02), tmp_path / "out"
    with subprocess.Popen([command, "study", path, "--out", out, "--quiet"]) as process:
        wait_until(lambda: finished(out) >= 3)
        with pytest.raises(FolderError, match="Another process"):
            Study.from_file(path).run(out)
        workers = psutil.Process(process.pid).children()
        process.kill()
    wait_until(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers))
    assert "have not finished" in cli("report", out).stdout
    scored(tmp_path)
    resumed = Study.from_file(path).run(out, report=False)
    assert scored(tmp_path) < 8 * 15
    assert numbers(resumed).equals(
        numbers(Study.from_file(path).run(tmp_path / "whole", report=False))
    )


@pytest.mark.parametrize(
    "pool", [ThreadPoolExecutor, lambda n: ProcessPoolExecutor(n, get_context("spawn"))]
)
def test_any_executor_gives_the_same_numbers(pool, own_study, tmp_path):
    study = Study.from_file(own_study())
    with pool(2) as executor:
        remote = study.run(tmp_path / "remote", executor=executor, report=False)
    local = study.run(tmp_path / "local", workers=1, report=False)
    assert numbers(remote).equals(numbers(local))
    assert remote.load_run(0).history.equals(local.load_run(0).history)


def test_dask_survives_a_killed_worker_and_needs_no_shared_disk(own_study, command, tmp_path):
    path, out, contact = own_study(runs=10, pause=0.02), tmp_path / "out", tmp_path / "dask.json"
    (tmp_path / "elsewhere").mkdir()
    quiet = {"cwd": tmp_path / "elsewhere", "stderr": subprocess.DEVNULL}
    common = ["--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", contact]
    common += ["--dashboard-address", "127.0.0.1:0"]
    dask = [sys.executable, "-m", "dask"]
    processes = [subprocess.Popen([*dask, "scheduler", "--port", "0", *common], **quiet)]
    try:
        worker = [*dask, "worker", "--nthreads", "1", "--no-nanny", *common]
        processes += [subprocess.Popen(worker, **quiet) for _ in range(2)]
        wait_until(lambda: contact.exists() and contact.read_text().strip().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        processes.append(
            subprocess.Popen([command, "study", path, "--out", out, "--scheduler", address])
        )
        log, victim = tmp_path / "log", processes[1]
        wait_until(lambda: log.exists() and f"{victim.pid}:" in log.read_text())
        victim.kill()
        assert processes[-1].wait(200) == 0
    finally:
        for process in processes:
            process.kill()
            process.wait()
    parents = {int(line.split(":")[0]) for line in log.read_text().split()}
    assert parents >= {process.pid for process in processes[1:3]}
    assert not list((tmp_path / "elsewhere").rglob("run.json"))
    assert numbers(load(out)).equals(
        numbers(Study.from_file(path).run(tmp_path / "local", report=False))
    )


def test_a_run_that_crashes_cannot_kill_a_dask_worker(own_study, tmp_path):
    import distributed

    study = Study.from_file(own_study("level = -2", '["ft-neat"]', runs=3))
    contact = tmp_path / "dask.json"
    options = {"n_workers": 0, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        client.write_scheduler_file(contact)
        arguments = "-m", "dask", "worker", "--no-nanny", "--no-dashboard", "--host", "127.0.0.1"
        line = [sys.executable, *arguments, "--nthreads", "1", "--scheduler-file", contact]
        with subprocess.Popen(line, stderr=subprocess.DEVNULL) as worker:
            try:
                result = study.run(tmp_path / "out", executor=client.get_executor(), report=False)
                assert worker.poll() is None
            finally:
                worker.kill()
    assert result.results["status"].tolist() == ["finished", "failed", "finished"]
    assert "exit code 3" in result.failures["error"].item()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_study_keeps_its_completed_generations(how, own_study, command, tmp_path):
    path, out, log = own_study(runs=1, pause=0.15), tmp_path / "out", tmp_path / "log"
    with subprocess.Popen([command, "study", path, "--out", out, "--quiet"]) as process:
        wait_until(lambda: log.exists() and ":7" in log.read_text())
        process.send_signal(how)
    assert process.returncode == 128 + how
    saved = {load(run).record["algorithm"]: len(load(run).history) for run in out.glob("runs/*/*")}
    assert saved["hybrid"] == 4 and 7 <= saved["hyperneat"] < 10
    scored(tmp_path)
    resumed = Study.from_file(path).run(out, report=False)
    assert scored(tmp_path) == 10 - saved["hyperneat"] + 6
    assert numbers(resumed).equals(
        numbers(Study.from_file(path).run(tmp_path / "whole", report=False))
    )


@pytest.mark.parametrize("remote", [False, True])
def test_more_generations_cost_only_themselves(remote, own_study, tmp_path, monkeypatch):
    monkeypatch.setattr(dispatch, "CHECKPOINT_SECONDS", 0.0)  # a remote job comes back at once

    def compute(generations, out="out"):
        path = own_study()
        path.write_text(path.read_text().replace("= 10", f"= {generations}"))
        with ThreadPoolExecutor(1) as threads:
            executor = threads if remote else None
            return Study.from_file(path).run(tmp_path / out, executor=executor, report=False)

    short = numbers(compute(10))
    assert scored(tmp_path) == 2 * (9 + 6)
    longer = numbers(compute(13))
    assert scored(tmp_path) == 2 * 2 * 3
    assert numbers(compute(10)).equals(short) and scored(tmp_path) == 0
    assert longer.equals(numbers(compute(13, "fresh")))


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


def test_an_evaluation_that_hangs_fails_only_its_run(tmp_path):
    class Hanging(Problem):
        substrate = Substrate.grids(2, 2)

        def evaluate(self, network, rng):
            while self.seed == 1 and self.generation == 2:
                pass
            return float(network.weights.sum())

    keys = {"runs": 2, "population": 4, "generations": 4, "settings": {"evaluation_seconds": 2}}
    result = Study(problem=Hanging, algorithms="ft-neat", **keys).run(tmp_path, report=False)
    assert result.results["status"].tolist() == ["finished", "failed"]
    assert "evaluation_seconds = 2" in result.failures["error"].item()
    assert len(result.load_run(1).history) == 2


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
