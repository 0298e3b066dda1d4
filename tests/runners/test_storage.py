import json
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from hybridneat.plugins import (
    EvaluationError,
    FolderError,
    Phase,
    SettingError,
    Substrate,
    register,
)
from hybridneat.problems import BitMirroring, Retina, TargetWeights
from hybridneat.runners import load, run

SMALL = {"population": 30, "generations": 14, "switch": 6, "seed": 1}
LONG = {"population": 60, "generations": 500, "switch": 250, "seed": 1}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def assert_same(result, expected):
    assert result.history.equals(expected.history)
    assert np.array_equal(result.champion.weights, expected.champion.weights)
    assert result.champion.generation == expected.champion.generation
    assert result.champion.metric == expected.champion.metric


@pytest.mark.parametrize("algorithm", register.algorithm._installed)
def test_a_run_stopped_after_every_generation_ends_the_same(algorithm, tmp_path):
    problem = Retina(alternate_every=0 if algorithm == "learning-hybrid" else 4)
    expected = run(problem, algorithm, **SMALL)
    for _ in range(14):
        result = run(problem, algorithm, out=tmp_path, callback=lambda row: True, **SMALL)
    assert result.status == "finished"
    assert_same(result, expected)
    loaded = load(tmp_path)
    assert_same(loaded, expected)
    inputs = np.linspace(-3, 3, 8)
    assert np.array_equal(
        loaded.champion.network.activate(inputs), result.champion.network.activate(inputs)
    )


def test_a_finished_run_is_returned_or_extended_with_its_stored_seed(tmp_path):
    options = {"population": 30, "switch": 6}
    first = run(BitMirroring(size=3), generations=9, out=tmp_path, **options)
    calls = []
    assert_same(
        run(BitMirroring(size=3), generations=9, out=tmp_path, callback=calls.append, **options),
        first,
    )
    longer = run(
        BitMirroring(size=3), generations=20, out=tmp_path, callback=calls.append, **options
    )
    assert [row.generation for row in calls] == list(range(9, 20))
    assert_same(longer, run(BitMirroring(size=3), generations=20, seed=first.seed, **options))


def start(command, folder):
    options = [text for name, value in LONG.items() for text in (f"--{name}", str(value))]
    arguments = [command, "run", "target-weights", *options, "--set", "checkpoint_seconds=0"]
    return subprocess.Popen([*arguments, "--out", folder], stderr=subprocess.PIPE, text=True)


def wait_for(folder, generations, process):
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline and process.poll() is None:
        record = folder / "run.json"
        if record.exists() and json.loads(record.read_text())["generations_done"] >= generations:
            return
        time.sleep(0.003)
    pytest.fail("The run did not get that far.")


def test_kill_minus_nine_and_ctrl_c_lose_nothing(command, tmp_path):
    expected = run(TargetWeights(), **LONG)
    for generations, how in (
        (20, signal.SIGKILL),
        (120, signal.SIGINT),
        (180, signal.SIGTERM),
        (249, signal.SIGKILL),
    ):
        with start(command, tmp_path) as process:
            wait_for(tmp_path, generations, process)
            process.send_signal(how)
            message = process.communicate()[1]
        partial = load(tmp_path)
        assert partial.history.equals(expected.history[: len(partial.history)])
        if how != signal.SIGKILL:
            assert (process.returncode, partial.status) == (128 + how, "interrupted")
            assert "the same command resumes" in message and "Traceback" not in message
    assert_same(run(TargetWeights(), out=tmp_path, **LONG), expected)


@pytest.mark.parametrize("survived", range(1, 12))
def test_a_death_between_any_two_file_writes_resumes(survived, tmp_path, monkeypatch):
    replace, writes = Path.replace, []

    def dying(source, target):
        writes.append(target)
        if len(writes) > survived:
            raise SystemExit
        return replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Path, "replace", dying)
        run(TargetWeights(), out=tmp_path, checkpoint_seconds=0, **SMALL)
    assert_same(run(TargetWeights(), out=tmp_path, **SMALL), run(TargetWeights(), **SMALL))


def test_a_folder_in_use_is_refused(tmp_path):
    def intrude(row):
        before = contents(tmp_path)
        with pytest.raises(FolderError, match="Another process is writing"):
            run(TargetWeights(), out=tmp_path, **SMALL)
        assert contents(tmp_path) == before
        return True

    assert run(TargetWeights(), out=tmp_path, callback=intrude, **SMALL).status == "stopped"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 2}, "seed is 1 there and 2 here"),
        ({"regularity": 0.1}, "regularity is 0.5 there"),
        ({"switch": 7}, "switch is 6 there"),
        ({"mutation_size": 1}, "mutation_size"),
        ({"algorithm": "hyperneat"}, "algorithm"),
        ({"generations": 9}, "already has 14"),
    ],
)
def test_a_folder_with_other_settings_is_refused_untouched(change, message, tmp_path):
    run(TargetWeights(), out=tmp_path, **SMALL)
    before = contents(tmp_path)
    with pytest.raises(FolderError, match=message):
        run(TargetWeights(), out=tmp_path, **{**SMALL, **change})
    assert contents(tmp_path) == before


def test_someone_elses_files_and_damaged_ones_are_never_overwritten(tmp_path):
    (tmp_path / "history.csv").write_text("mine")
    with pytest.raises(FolderError, match="Use another folder"):
        run(TargetWeights(), out=tmp_path, **SMALL)
    assert contents(tmp_path) == {"history.csv": b"mine"}
    run(TargetWeights(), out=tmp_path / "run", **SMALL)
    (tmp_path / "run" / "checkpoint.npz").write_bytes(b"PK\3\4 cut short")
    before = contents(tmp_path / "run")
    with pytest.raises(FolderError, match="damaged"):
        run(TargetWeights(), out=tmp_path / "run", **SMALL)
    assert contents(tmp_path / "run") == before and len(load(tmp_path / "run").history) == 14


def test_the_generations_before_a_failure_are_kept(tmp_path):
    calls = []

    def flaky(network):
        calls.append(None)
        return 1 / (len(calls) - 100) * 0 + float(network.weights.sum())

    options = {"substrate": Substrate.grids(3, 3), **SMALL}
    with pytest.raises(EvaluationError, match="ZeroDivisionError"):
        run(flaky, out=tmp_path, **options)
    assert (load(tmp_path).status, len(load(tmp_path).history)) == ("failed", 3)
    assert_same(run(flaky, out=tmp_path, **options), run(flaky, **options))


def test_opening_a_result_runs_no_code(tmp_path):
    trap = tmp_path / "trap.py"
    trap.write_text(f"open({str(tmp_path / 'sprung')!r}, 'w')")
    run(TargetWeights(), out=tmp_path / "run", **SMALL)
    for name in ("champion.npz", "checkpoint.npz"):
        with np.load(tmp_path / "run" / name, allow_pickle=False) as arrays:
            assert not any(array.dtype.hasobject for array in arrays.values())
    record = json.loads((tmp_path / "run" / "run.json").read_text())
    (tmp_path / "run" / "run.json").write_text(json.dumps({**record, "problem": f"{trap}:Trap"}))
    with pytest.raises(SettingError, match="imports nothing"):
        load(tmp_path / "run").retest()
    assert not (tmp_path / "sprung").exists()
    (tmp_path / "run" / "run.json").write_text(json.dumps({**record, "format": 99}))
    with pytest.raises(FolderError, match="newer hybridneat"):
        load(tmp_path / "run")


@pytest.mark.parametrize("name", ["=1+1", "NA", "007", 'a,"b"\nc'])
def test_a_phases_name_stays_text(name, tmp_path):
    run(TargetWeights(), [Phase("direct", name=name)], out=tmp_path, population=4, generations=2)
    assert load(tmp_path).history["phase"].tolist() == [name] * 2
    assert ",=" not in (tmp_path / "history.csv").read_text()


@pytest.mark.parametrize("status", ["finished", "running"])
def test_a_run_without_its_checkpoint_opens_and_is_never_overwritten(status, tmp_path):
    expected = run(TargetWeights(), out=tmp_path, **SMALL)
    (tmp_path / "checkpoint.npz").unlink()
    (tmp_path / "run.json").write_text(json.dumps({**expected.record, "status": status}))
    assert_same(run(TargetWeights(), out=tmp_path, **SMALL), expected)
    with pytest.raises(FolderError, match="no checkpoint"):
        run(TargetWeights(), out=tmp_path, **SMALL | {"generations": 20})
    assert_same(load(tmp_path), expected)


def test_a_record_that_lacks_any_key_is_one_clear_error_or_harmless(tmp_path):
    record = run(TargetWeights(), out=tmp_path, **SMALL).record
    refused = []
    for key in record:
        (tmp_path / "run.json").write_text(
            json.dumps({k: v for k, v in record.items() if k != key})
        )
        try:
            repr(load(tmp_path)), run(TargetWeights(), out=tmp_path, **SMALL)
        except FolderError:
            refused.append(key)
    assert "status" in refused and len(refused) > 20


def test_a_run_stored_in_format_1_opens_whole(root):
    result = load(root / "tests" / "runners" / "format-1" / "run")
    assert len(result.history) == 6 and result.switches == [3] and result.before_switch.phase == 0
    assert result.retest() == pytest.approx(result.champion.metric)
    study = load(root / "tests" / "runners" / "format-1" / "study")
    assert study.best_run().champion.metric == study.results["metric"].min()
