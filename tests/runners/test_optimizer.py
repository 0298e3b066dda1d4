"""Ask and tell, and starting from a champion."""

import numpy as np
import pytest

from hybridneat.plugins import EvaluationError, FolderError, SettingError, Substrate, register
from hybridneat.problems import BitMirroring, TargetWeights
from hybridneat.runners import Optimizer, load, run

GRID = Substrate.grids((2, 2), (2, 1))
SMALL = {"population": 20, "generations": 12, "switch": 5, "seed": 1}


def total(network):
    return float(network.activate([1, 0, -1, 0.5]).sum())


def tell_one(optimizer):
    return optimizer.tell([total(network) for network in optimizer.ask()])


@pytest.mark.parametrize(
    "algorithm", sorted({*register.algorithm._installed} - {"learning-hybrid"})
)
def test_it_gives_runs_history_though_it_is_made_anew_every_generation(algorithm, tmp_path):
    expected = run(total, algorithm, substrate=GRID, **SMALL)
    while not (optimizer := Optimizer(GRID, algorithm, out=tmp_path, **SMALL)).done:
        tell_one(optimizer)
        optimizer.done or optimizer.ask()  # a generation that is never told is not lost either
    for result in (optimizer.result, load(tmp_path)):
        assert result.history.equals(expected.history) and result.switches == expected.switches
        assert np.array_equal(result.champion.weights, expected.champion.weights)
        assert result.status == "finished"


def test_mistakes_in_the_loop_are_named_and_lose_nothing():
    optimizer = Optimizer(GRID, target=1.9, **SMALL | {"generations": 50})
    with pytest.raises(SettingError, match="call `ask`"):
        optimizer.tell([0] * 20)
    assert optimizer.ask() is optimizer.ask()
    for wrong in ([0] * 19, [np.nan] * 20):
        with pytest.raises(EvaluationError, match="caller of tell"):
            optimizer.tell(wrong)
    while not optimizer.done:
        row = tell_one(optimizer)
    expected = run(total, substrate=GRID, target=1.9, **SMALL | {"generations": 50})
    assert optimizer.result.history.equals(expected.history) and row.score >= 1.9
    with pytest.raises(SettingError, match="has ended"):
        optimizer.ask()
    with pytest.raises(SettingError, match="the loop is yours"):
        Optimizer(GRID, workers=2)


def test_two_optimizers_cannot_share_a_folder(tmp_path):
    first = Optimizer(GRID, out=tmp_path, **SMALL)
    tell_one(first)
    tell_one(Optimizer(GRID, out=tmp_path, **SMALL))
    with pytest.raises(FolderError, match="Another run has written"):
        tell_one(first)
    with pytest.raises(FolderError, match="population is 20 there"):
        Optimizer(GRID, out=tmp_path, **SMALL | {"population": 9})


def test_told_noise_does_not_crown_the_luckiest_generation():
    optimizer = Optimizer(GRID, "ft-neat", **SMALL)
    while not optimizer.done:
        luck = 100 * (optimizer.generation == 0)
        optimizer.tell([total(network) + luck for network in optimizer.ask()])
    assert total(optimizer.result.champion.network) == optimizer.result.history["score"].iloc[-1]


@pytest.mark.parametrize("second", ["hybrid", "ft-neat", "offset-hybrid", "neat", "hyperneat"])
def test_a_run_goes_on_from_a_cppn_champion_in_any_encoding(second, tmp_path):
    options = {"substrate": GRID, "population": 20, "generations": 4}
    first = run(
        total, "hyperneat", seed=1, cppn_differences=True, cppn_bias=1, out=tmp_path, **options
    )
    for start in (first, tmp_path):
        result = run(
            lambda n: -abs(total(n) - total(first.champion.network)),
            second,
            start=start,
            seed=2,
            **options,
        )
        assert result.history["score"][0] == pytest.approx(0, abs=1e-5)


def test_a_cppn_goes_on_at_a_finer_resolution_and_direct_genes_at_their_own():
    problem, options = (
        TargetWeights(regularity=0.9),
        {"population": 100, "generations": 60, "seed": 1},
    )
    first = run(problem, switch=30, **options)
    assert first.champion.phase == 1
    same = run(problem, start=first, **options)
    assert (
        set(same.history["phase"]) == {"ft-neat"}
        and same.history["metric"][0] <= first.champion.metric
    )
    finer = run(problem, size=6, start=first, switch=30, **options)
    fresh = run(problem, size=6, switch=30, **options)
    assert len(finer.champion.weights) == 6**4 and finer.history["phase"][0] == "hyperneat"
    assert finer.history["metric"][0] < fresh.history["metric"][0] / 1.5
    with pytest.raises(SettingError, match="only a CPPN"):
        run(problem, size=6, start=run(problem, "ft-neat", **options))


def test_the_command_starts_from_a_folder(cli, tmp_path):
    first = run(BitMirroring(size=3), "hyperneat", generations=40, seed=1, out=tmp_path / "small")
    done = cli(
        "run",
        "bit-mirroring",
        "--start",
        "small",
        "--generations",
        2,
        "--set",
        "size=4",
        "--out",
        "large",
        "--seed",
        1,
    )
    assert (
        done.returncode == 0
        and load(tmp_path / "large").champion.metric >= first.retest(size=4) - 0.02
    )
