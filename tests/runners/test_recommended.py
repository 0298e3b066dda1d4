import numpy as np
import pytest
from deap import base, tools

from hybridneat.encodings.searches.ledger import EXPLORER, REFINERS, Ledger
from hybridneat.encodings.searches.sampling import Mirrored
from hybridneat.plugins import Phase, Problem, Substrate
from hybridneat.problems import BitMirroring, DoublePole, Gymnasium, Retina, TargetWeights
from hybridneat.runners import Optimizer, load, run

SHORT = {"population": 8, "generations": 2, "seed": 1}


class Sphere(Problem):
    noise: float = 0.0
    factor: float = 1.0
    substrate = Substrate.grids(5, 4)

    def evaluate_batch(self, networks, rng):
        scores = np.array([self.measure(network, rng) for network in networks])
        return self.factor * (scores + (self.noise and rng.normal(0, self.noise, len(scores))))

    def measure(self, network, rng):
        return -np.square(network.weights - self.instance_rng().uniform(-5, 5, 20)).sum()


def test_it_is_the_default_except_on_the_papers_problems_or_where_hybrid_is_meant():
    toolbox = base.Toolbox()
    toolbox.register("mate", tools.cxUniform, indpb=0.5)

    def chosen(problem, **more):
        return run(problem, **SHORT, **more).record["algorithm"]

    assert chosen(Sphere()) == chosen(DoublePole()) == chosen(Sphere, leo=True) == "recommended"
    assert chosen(Retina()) == chosen(TargetWeights()) == chosen(BitMirroring(size=2)) == "hybrid"
    for only_hybrids in ({"switch": 1}, {"species_target": 3}, {"toolbox": toolbox}):
        assert chosen(Sphere(), **only_hybrids) == "hybrid"


def test_a_stored_run_goes_on_with_its_own_algorithm(tmp_path):
    run(Sphere(), "ft-neat", out=tmp_path, **SHORT)
    longer = run(Sphere(), out=tmp_path, **SHORT | {"generations": 4})
    assert longer.history["phase"].tolist() == ["ft-neat"] * 4


@pytest.mark.parametrize("problem", [Sphere(), Sphere(noise=5), Retina(alternate_every=7)], ids=str)
def test_it_resumes_and_extends_exactly(problem, tmp_path):
    options = {"population": 40, "seed": 2}
    whole = run(problem, "recommended", generations=260, **options)
    for generations in (1, 2, 9, 16, 40, 41, 130, 230, 260):
        run(problem, "recommended", generations=generations, out=tmp_path, **options)
    assert load(tmp_path).history.equals(whole.history)
    assert np.array_equal(load(tmp_path).champion.weights, whole.champion.weights)


def test_the_scale_of_the_scores_plays_no_part():
    small, large = (run(Sphere(factor=f), generations=60, seed=3) for f in (1, 2.0**40))
    assert np.array_equal(small.champion.weights, large.champion.weights)


def test_it_finds_irregular_weights_beyond_the_cppns_limit():
    assert run(Sphere(), population=50, generations=200, seed=4).champion.metric > -1e-3


def test_under_noise_it_does_not_decay():
    metrics = run(Sphere(noise=10), population=40, generations=600, seed=5).history["metric"]
    assert metrics[500:].median() > max(metrics[200:300].median() * 1.5, metrics[0] / 20)


@pytest.mark.parametrize(("slope", "restarts"), [(0, range(18, 21)), (0.1, [0])])
def test_under_noise_an_explorer_restarts_only_if_it_stands_still(slope, restarts):
    def restarted(seed):
        ledger, noise = Ledger(True), np.random.default_rng(seed)
        for turn in range(80):
            ledger.allot(30, explorer_share=1)
            ledger.note(EXPLORER, value := slope * turn + noise.normal(), None)
            ledger.elect(value)
            stale = ledger.review(np.full(30, value), noisy=True, audits=True)
            assert turn == 79 or not stale
        return EXPLORER in stale

    assert sum(map(restarted, range(20))) in restarts


@pytest.mark.parametrize("share", [0.5, 0.75, 1])
def test_the_explorer_keeps_its_share_however_the_others_do(share):
    ledger = Ledger(True)
    ledger.generations, ledger.main = 1000, 0
    rows = sum(ledger.allot(31, share).copy() for _ in range(200))
    assert rows.sum() == 31 * 200 and rows[EXPLORER] / rows.sum() > share - 0.01


def test_an_adaptive_explorer_learns_parity_sooner():
    bits = np.indices((2,) * 4).reshape(4, -1).T * 2 - 1

    def parity(network):
        return -np.square(network.activate(bits)[:, 0] - bits.prod(axis=1)).mean()

    def error(adaptive):
        options = {"substrate": Substrate.grids(4, 8, 1, bias=1.0), "generations": 50}
        runs = (run(parity, seed=s, adaptive_explorer=adaptive, **options) for s in range(3))
        return -np.median([result.champion.score for result in runs])

    assert error(True) < error(False) / 5


def test_cppns_carry_it_where_the_geometry_is_regular():
    options = {"population": 300, "generations": 30, "seed": 6}
    ours, blind = (run(BitMirroring(), name, **options) for name in ("recommended", "sep-cma-es"))
    assert ours.champion.metric > 0.95 and blind.champion.metric < 0.7


def test_the_mender_makes_the_exceptions_to_a_pattern():
    def metric(problem, generations, mender):
        options = {"population": 200, "generations": generations, "mender": mender, "threads": 1}
        runs = (run(problem, "recommended", seed=seed, **options) for seed in range(3))
        return np.median([result.champion.metric for result in runs])

    weights, bits = TargetWeights(regularity=0.8), BitMirroring(column_regularity=0.6)
    assert metric(weights, 70, True) < metric(weights, 70, False) / 10
    assert 1 - metric(bits, 160, True) < (1 - metric(bits, 160, False)) / 2


def test_under_noise_each_refiner_has_its_trial_while_nobody_gains():
    ledger, mains = Ledger(True), []
    for _ in range(100):
        for searcher in np.flatnonzero(ledger.allot(100, 0)).tolist():
            ledger.note(searcher, -9.0 * (searcher == EXPLORER), None)
        ledger.elect(0.0)
        ledger.review(np.full(100, -1.0), noisy=True, audits=False)
        mains.append(ledger.main)
    assert all(mains.count(refiner) >= 19 for refiner in REFINERS)


@pytest.mark.parametrize("noise", [0, 1])
def test_a_braking_explorer_comes_closer_where_the_weights_are_many(noise):
    wanted = np.random.default_rng(0).normal(size=300)

    def error(brakes):
        explorer, rng = Mirrored(np.zeros(300), np.ones(300)), np.random.default_rng(1)
        explorer.brakes = brakes
        for _ in range(400):
            rows = explorer.sample(41, rng)
            explorer.learn(rows, rng.normal(0, noise, 41) - np.square(rows - wanted).sum(axis=1))
        return np.square(explorer.average - wanted).mean()

    assert error(True) < error(False) / 2


def test_resting_outputs_start_still_and_their_biases_step_less():
    substrate = Substrate.grids(3, 4, 2, bias=1.0)
    source, target, _ = substrate.links
    drives = target >= 7

    def explorers_rows(resting):
        options = {"population": 3000, "explorer_share": 1, "resting_outputs": resting, "seed": 0}
        return Optimizer(substrate, "recommended", **options).ask().weights

    usual, resting = explorers_rows(False), explorers_rows(True)
    assert usual[0].all() and np.array_equal(resting[0], np.where(drives, 0, usual[0]))
    expected = np.where(drives & (source < 0), 0.3, 1)
    assert resting.std(axis=0) / usual.std(axis=0) == pytest.approx(expected, rel=1e-3)


def test_the_explorers_pace_scales_its_first_move():
    def first_move(pace):
        options = {"explorer_share": 1, "explorer_pace": pace, "seed": 0}
        optimizer = Optimizer(Sphere.substrate, "recommended", **options)
        networks = optimizer.ask()
        optimizer.tell(Sphere().evaluate_batch(networks, None))
        return optimizer.ask().weights[1] - networks.weights[0]

    assert first_move(3) == pytest.approx(3 * first_move(1), abs=1e-5)


def test_it_balances_two_poles_without_velocities():
    problem = DoublePole(velocities=False, most_steps=2000)
    runs = (run(problem, generations=300, target=2000, seed=seed) for seed in range(3))
    assert sum(result.status == "target" for result in runs) >= 2


def test_few_evaluations_go_to_networks_that_it_has_seen():
    optimizer, problem, seen = Optimizer(Sphere.substrate, generations=60, seed=7), Sphere(), set()
    while not optimizer.done:
        networks = optimizer.ask()
        seen |= {row.tobytes() for row in networks.weights}
        optimizer.tell(problem.evaluate_batch(networks, None))
    assert len(seen) > 0.95 * 60 * 150


def test_networks_that_fail_do_not_stop_it():
    def walled(network):
        return -np.inf if network.weights[0] < 0.5 else -np.square(network.weights - 1).sum()

    result = run(walled, substrate=Substrate.grids(3, 2), population=30, generations=100, seed=8)
    assert result.champion.score > -0.01


@pytest.mark.parametrize("first", ["hyperneat", "ft-neat", "recommended"])
def test_it_goes_on_from_a_champion(first):
    before = run(Sphere(), first, population=30, generations=20, seed=9)
    after = run(Sphere(), start=before, population=30, generations=30, seed=9)
    assert after.history["score"][0] >= before.champion.score
    assert after.champion.score > before.champion.score


def test_its_cppn_starts_a_run_at_a_finer_resolution():
    small = run(BitMirroring(size=5), "recommended", population=100, generations=30, seed=6)
    large = run(BitMirroring(size=9), "recommended", start=small, **SHORT)
    assert large.champion.metric > 0.7


def test_it_can_follow_another_phase():
    schedule = [Phase("direct"), Phase("portfolio", "to-direct")]
    result = run(Sphere(), schedule, population=30, generations=60, switch=5, seed=1)
    assert result.champion.score > result.before_switch.score / 10


def test_an_environments_defaults_suit_it_but_yield_to_the_user(tmp_path):
    class Patient(Gymnasium):
        episodes = 2
        defaults = {"population": 6}  # noqa: RUF012

    def settings(problem, *algorithm, **more):
        record = run(problem, *algorithm, generations=1, seed=1, **more).record
        own = record["problem_settings"]
        return own["episodes"], own["normalise"], own["direct_links"], record["population"]

    assert settings(Gymnasium()) == (1, True, True, 32)
    assert settings("gymnasium", "sep-cma-es") == (1, True, True, 64)
    assert settings(Gymnasium(), "hybrid") == (3, False, False, 100)
    assert settings(Gymnasium(episodes=3), normalise=False, population=5) == (3, False, True, 5)
    assert settings(Gymnasium(substrate=Substrate.grids(4, 2))) == (1, True, False, 32)
    assert settings(Patient()) == (2, True, True, 6)
    result = run(Gymnasium(), out=tmp_path, **SHORT)
    assert load(tmp_path).retest(Gymnasium()) == result.retest()
