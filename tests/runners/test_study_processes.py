import json
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import psutil
import pytest

from hybridneat.plugins import FolderError, Problem, Substrate
from hybridneat.runners import Study, load
from hybridneat.runners.studies import dispatch
from small_studies import numbers, scored


def test_a_crash_does_not_take_the_runs_that_shared_its_phase(own_study, tmp_path):
    result = Study.from_file(own_study("level = -3", runs=1)).run(tmp_path / "out", report=False)
    assert (tmp_path / "log-once").exists() and set(result.results["status"]) == {"finished"}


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
