import numpy as np
import pytest
from deap import base, tools
from hypothesis import given, settings
from hypothesis import strategies as st

from hybridneat.encodings.direct import DirectEncoding
from hybridneat.encodings.searches.nsga2 import NSGA2Search, fronts_of
from hybridneat.plugins import (
    Algorithm,
    Elites,
    Evaluation,
    Fitness,
    Phase,
    Problem,
    SettingError,
    Substrate,
    register,
)
from hybridneat.problems import Gymnasium, Quadruped, Retina
from hybridneat.runners import Optimizer, Study, load, run, write_report

SMALL = {"population": 30, "generations": 20, "switch": 10, "seed": 1}


class Pull(Problem):
    """Two outputs, pulled towards (-0.5, 0) and (0.5, 0): the front is the line between."""

    substrate = Substrate.grids(2, 2)

    def evaluate_batch(self, networks, rng):
        outputs = networks.activate([1, 0.5]).astype(float)
        pulls = -np.square(outputs[:, None] - [(-0.5, 0), (0.5, 0)]).sum(axis=2)
        return Evaluation(pulls.sum(axis=1), pulls, (outputs + 1) / 2)


def schedule(search, second="direct"):
    settings = {"direct_mutation_rate": 0.3}
    return [
        Phase("cppn", search=search),
        Phase(second, f"to-{second}", search=search, settings=settings),
    ]


def deap_individuals(objectives):
    kind = type("Fitness", (base.Fitness,), {"weights": (1.0,) * objectives.shape[1]})
    members = [type("Member", (), {"fitness": kind(tuple(row))}) for row in objectives.tolist()]
    for row, member in enumerate(members):
        member.row = row
    return members


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(2, 4), st.integers(2, 30))
def test_the_fronts_are_deaps(seed, objectives, levels):
    values = np.random.default_rng(seed).integers(levels, size=(40, objectives)).astype(float)
    fronts = tools.sortNondominated(deap_individuals(values), 40)
    expected = {member.row: rank for rank, front in enumerate(fronts) for member in front}
    assert dict(enumerate(fronts_of(values)[0])) == expected


@pytest.mark.parametrize("objectives", [2, 3])
def test_the_survivors_are_those_of_selnsga2(objectives):
    values = np.random.default_rng(0).normal(size=(100, objectives))
    search = NSGA2Search(DirectEncoding(Pull.substrate))
    search.begin({"rows": np.arange(50)}, 0)
    kept = search.admit(Elites.among({"rows": np.arange(100)}, Fitness(values[:, 0], None, values)))
    assert {*kept.genomes["rows"]} == {m.row for m in tools.selNSGA2(deap_individuals(values), 50)}


def test_the_front_spreads_along_the_true_one():
    front = run(Pull(), schedule("nsga2"), **SMALL | {"generations": 150}).front
    outputs = np.array([network.activate([1, 0.5]) for network in front])
    assert len(front) == 30 and np.abs(outputs[:, 1]).mean() < 0.05
    assert np.diff(np.sort(np.r_[-0.5, outputs[:, 0], 0.5])).max() < 0.12


@pytest.mark.parametrize("second", ["direct", "neat"])
@pytest.mark.parametrize(("search", "name"), [("nsga2", "front"), ("map-elites", "archive")])
def test_elites_resume_are_stored_and_are_what_was_scored(search, name, second, tmp_path):
    whole = run(Pull(), schedule(search, second), **SMALL)
    for _ in range(20):
        run(Pull(), schedule(search, second), out=tmp_path, callback=lambda row: True, **SMALL)
    stored, expected = getattr(load(tmp_path), name), getattr(whole, name)
    assert load(tmp_path).history.equals(whole.history)
    assert np.array_equal(stored.objectives, expected.objectives)
    again = [Pull().evaluate(network, None).objectives for network in stored]
    assert np.array(again) == pytest.approx(stored.objectives, abs=1e-5)
    write_report(tmp_path)
    assert (tmp_path / "figures" / f"{name}.png").exists()


def test_the_archive_holds_the_best_of_each_cell_that_was_ever_met_across_the_switch():
    optimizer = Optimizer(Pull.substrate, schedule("map-elites"), archive_shape=[8, 5], **SMALL)
    best = np.full((8, 5), np.nan)
    while not optimizer.done:
        optimizer.tell(told := Pull().evaluate_batch(optimizer.ask(), None))
        np.fmax.at(best, tuple((told.descriptors * (8, 5)).astype(int).T), told.score)
    assert np.array_equal(optimizer.result.archive.grid(), best, equal_nan=True)
    assert optimizer.result.archive.coverage == np.isfinite(best).mean() > 0.5


def test_link_length_is_an_objective_of_any_problem():
    front = run(Retina(), schedule("nsga2"), leo=True, link_objective=True, **SMALL).front
    lengths = Retina().substrate.link_lengths
    shares = (front.networks.weights != 0) @ lengths / lengths.sum()
    assert front.objectives == pytest.approx(np.column_stack([front.scores, -shares]))
    assert len(front) > 1


def test_the_quadruped_offers_each_foots_time_on_the_ground():
    result = run(Quadruped(engine="reduced", duration=1), schedule("map-elites"), **SMALL)
    for network, descriptors in zip(result.archive, result.archive.descriptors[:5], strict=False):
        assert descriptors == pytest.approx(result.problem.trace(network).touch.mean(axis=0))


def test_a_study_keeps_each_runs_front(tmp_path):
    register.algorithm("two-fronts")(Algorithm(schedule("nsga2")))
    keys = {"population": 20, "generations": 6, "runs": 2, "settings": {"link_objective": True}}
    study = Study(problem="retina", algorithms=["two-fronts"], **keys).run(tmp_path, workers=1)
    assert len(study.load_run(1).front) and (tmp_path / "figures" / "front.png").exists()


@pytest.mark.parametrize(
    ("problem", "search", "options", "message"),
    [
        (Retina(), "nsga2", {}, "two or more objectives"),
        (Retina(), "map-elites", {}, "needs descriptors"),
        (Pull(), "map-elites", {"archive_shape": [2, 2, 2]}, "one entry or 2"),
        (Pull(), "map-elites", {"descriptor_ranges": [(1, 0)]}, "low < high"),
        (Gymnasium(normalise=True), "nsga2", {"link_objective": True}, "normalise = false"),
    ],
)
def test_what_cannot_work_is_refused_before_a_generation_ends(problem, search, options, message):
    rows = []
    with pytest.raises(SettingError, match=message):
        run(problem, schedule(search), callback=rows.append, **SMALL, **options)
    assert not rows


def test_descriptors_outside_the_default_range_are_not_squeezed_in_silence():
    def wide(network):
        return Evaluation(0.0, descriptors=network.weights[:1])

    with pytest.raises(SettingError, match="descriptor_ranges"):
        run(wide, schedule("map-elites"), substrate=Pull.substrate, **SMALL)
    ranged = {"descriptor_ranges": [(-3, 3)], "archive_shape": 6, **SMALL}
    assert len(run(wide, schedule("map-elites"), substrate=Pull.substrate, **ranged).archive) == 6
