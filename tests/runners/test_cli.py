import subprocess
import sys

import pytest

from hybridneat.plugins import SettingError
from hybridneat.problems import TargetWeights
from hybridneat.runners import Study, load, run
from hybridneat.runners.studies.toml import shipped_studies


def test_help_loads_no_heavy_library(command):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", command, "--help"], capture_output=True, text=True
    )
    assert "study" in done.stdout
    assert not {"numpy", "numba", "pandas"} & {
        line.split()[-1] for line in done.stderr.splitlines()
    }


def test_the_command_is_the_api(cli, tmp_path):
    options = [
        "--population",
        "20",
        "--generations",
        "9",
        "--switch",
        "4",
        "--seed",
        "3",
        "--workers",
        "2",
        "--out",
        "here",
    ]
    done = cli(
        "run",
        "target-weights",
        "--set",
        "regularity=0.9",
        "--set",
        "survival-fraction=.5",
        *options,
    )
    assert (
        done.returncode == 0
        and "generation 9/9  ft-neat" in done.stderr
        and "\x1b" not in done.stderr
    )
    expected = run(
        TargetWeights(regularity=0.9),
        population=20,
        generations=9,
        switch=4,
        seed=3,
        survival_fraction=0.5,
    )
    assert load(tmp_path / "here").history.equals(expected.history)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run bit-miroring", "Did you mean 'bit-mirroring'"),
        ("run retina --set task=xor", "'and', 'or'"),
        ("run missing.py:Thing", "Cannot import missing.py"),
        ("study dem", "Did you mean 'demo'"),
        ("report .", "holds no run"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(cli, arguments, message):
    done = cli(*arguments.split())
    assert done.returncode == 2 and message in done.stderr and done.stderr.count("\n") == 1


def test_a_plugins_settings_work_with_set_and_list(cli, root, tmp_path):
    plugin = root / "examples" / "own_problem.py"
    listed = cli("list", "--plugin", plugin).stdout
    assert all(
        text in listed
        for text in ("mirror", "The side of both grids", "offset-hybrid", "ch7-retina")
    )
    assert (
        cli(
            "run", f"{plugin}:Mirror", "--set", "size=2", "--generations", 3, "--out", "m"
        ).returncode
        == 0
    )
    assert len(load(tmp_path / "m").champion.weights) == 16


@pytest.mark.parametrize("name", shipped_studies())
def test_each_shipped_study_is_valid_and_scales_down(name):
    study = Study.from_file(name, runs=2, generations=20)
    assert len(study.seeds()) == 2
    assert all(0 < cell.plan.settings.generations <= 20 for cell in study.cells)


def test_a_shipped_study_is_copied_out_and_never_over_a_file(cli, tmp_path):
    assert cli("copy", "demo").returncode == 0
    (tmp_path / "demo.toml").write_text((tmp_path / "demo.toml").read_text().replace("0.5, ", ""))
    assert cli("copy", "demo").returncode != 0
    done = cli("study", "demo.toml", "--runs", 2, "--generations", 10)
    assert done.returncode == 0 and "Report: out/demo/report.html" in done.stdout
    assert load(tmp_path / "out" / "demo").results["switched_at"].dropna().tolist() == [4, 4]


def test_a_shipped_study_is_thinned_and_changed_from_the_command_line(cli, tmp_path):
    options = "--runs 1 --generations 2 --seed 3 --set population=6 --set dead_zone=0.5 --out here"
    thinning = "--vary", 'task=["or"]', "--treatment", "imposed"
    done = cli("study", "ch7-retina", *options.split(), *thinning)
    assert done.returncode == 0, done.stderr
    study = load(tmp_path / "here")
    assert study.series == ["hyperneat", "ft-neat", "imposed"]
    settings = {"task": "or", "dead_zone": 0.5, "population": 6, "imposed_modularity": True}
    alone = run("retina", "hyperneat", generations=2, seed=3_000_000, **settings)
    assert study.load_run(2).history.equals(alone.history)


def test_a_changed_study_lets_no_setting_be_overruled_in_silence():
    study = Study.from_file("ch7-retina")
    fixed = study.changed(settings={"task": "left"}, vary={"population": [10, 20]})
    assert {cell.plan.problem.task for cell in fixed.cells} == {"left"}
    assert [cell.plan.settings.population for cell in fixed.cells] == [10] * 4 + [20] * 4
    for changes, message in (
        ({"settings": {"imposed_modularity": False}}, "sets 'imposed_modularity' itself"),
        ({"settings": {"task": "or"}, "vary": {"task": ["or"]}}, "both set and varied"),
        ({"treatments": ["impose"]}, "imposed"),
    ):
        with pytest.raises(SettingError, match=message):
            study.changed(**changes)
