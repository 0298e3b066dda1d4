import numpy as np
import pytest

from hybridneat.encodings.direct.bursts import BurstEncoding
from hybridneat.encodings.switch_rules import Stall
from hybridneat.plugins import Algorithm, Phase, SettingError, Substrate
from hybridneat.problems import BitMirroring, TargetWeights
from hybridneat.runners import load, run


def first_due(scores):
    rule, scores = Stall(), list(scores)
    return next((n for n in range(1, len(scores)) if rule.due({"score": scores[:n]}, 0)), None)


@pytest.mark.parametrize("rise", [30, 300])
@pytest.mark.parametrize("noise", [0, 0.02])
def test_auto_waits_for_the_plateau_whatever_the_pace_noise_and_scale(rise, noise):
    generations = np.arange(10 * rise)
    for seed in range(5):
        scores = np.minimum(generations / rise, 1) + np.random.default_rng(seed).normal(
            0, noise, 10 * rise
        )
        due = first_due(scores)
        assert rise <= due <= 3 * rise
        assert first_due(scores * 2.0**40 - 2.0**45) == due


def test_auto_never_switches_during_steady_progress():
    assert first_due(np.arange(1000.0)) is None


def test_the_history_records_an_automatic_switch():
    result = run(
        BitMirroring(size=3, column_regularity=0),
        switch="auto",
        population=40,
        generations=400,
        seed=1,
    )
    (switch,) = result.switches
    assert result.history["phase"].tolist() == ["hyperneat"] * switch + ["ft-neat"] * (400 - switch)


def test_hybrid_genomes_start_at_once_unless_given_a_switch():
    options = {"population": 10, "generations": 4, "seed": 1}
    assert set(run(TargetWeights(), "offset-hybrid", **options).history["phase"]) == {"offset"}
    later = run(TargetWeights(), "offset-hybrid", switch=2, **options)
    assert later.history["phase"].tolist() == ["hyperneat"] * 2 + ["offset"] * 2


def test_a_schedule_with_cma_es_converges_and_resumes(tmp_path):
    schedule = [
        Phase("cppn"),
        Phase("offset", "to-hybrid", switch=10),
        Phase("cma-es", "to-direct", switch=20, settings={"cma_sigma": 0.5}),
    ]
    problem, options = TargetWeights(size=2), {"population": 40, "generations": 400, "seed": 1}
    whole = run(problem, schedule, **options)
    assert whole.switches == [10, 20] and whole.champion.metric < 1e-4
    for stop in (19, 20, 33, None):
        run(
            problem,
            schedule,
            out=tmp_path,
            callback=lambda row, at=stop: row.generation == at,
            **options,
        )
    assert load(tmp_path).history.equals(whole.history)


def test_hyperneat_hands_over_to_neat(tmp_path):
    schedule = [Phase("cppn"), Phase("neat", "to-neat", settings={"add_node_probability": 1})]
    problem = BitMirroring(size=2, column_regularity=0, row_regularity=0)
    result = run(problem, schedule, population=30, generations=30, switch=3, seed=1, out=tmp_path)
    assert result.history["phase"].iloc[-1] == "neat"
    assert load(tmp_path).retest() == result.champion.metric


@pytest.mark.parametrize(
    ("phases", "message"),
    [
        (lambda: [Phase("cppn"), Phase("direct")], "needs an adapter"),
        (lambda: [Phase("direct"), Phase("offset", "to-hybrid")], "needs CPPNEncoding"),
        (lambda: [Phase("cppn"), *[Phase("direct", "to-direct")] * 2], "a later `switch`"),
        (lambda: [Phase("cpnn")], "Did you mean 'cppn'"),
        (lambda: [Phase("cppn", settings={"leo_sed": "x"})], "Did you mean 'leo_seed'"),
        (lambda: [Phase("cppn", settings={"population": 3})], "holds for a whole run"),
    ],
)
def test_a_schedule_that_cannot_work_is_refused_at_the_start(phases, message):
    generations = []
    with pytest.raises(SettingError, match=message):
        run(TargetWeights(), Algorithm(phases()), generations=8, callback=generations.append)
    assert generations == []


def test_bursts_draw_log_uniform_numbers_of_mutations():
    encoding = BurstEncoding(Substrate.grids(100, 100), direct_mutation_rate=0.002, burst_rate=0.2)
    rows, genes = encoding.sites(np.arange(2000), 10_000, np.random.default_rng(0))
    quartiles = np.quantile(np.bincount(rows), [0.25, 0.5, 0.75])
    assert quartiles == pytest.approx(20 * 100 ** np.array([0.25, 0.5, 0.75]), rel=0.15)
    assert np.bincount(genes, minlength=10_000).min() > 40
