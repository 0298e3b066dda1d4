import numpy as np
import pytest

from hybridneat.encodings.breeding import Breeding, choose_parents
from hybridneat.encodings.cppn import CPPNEncoding
from hybridneat.encodings.direct import DirectEncoding
from hybridneat.plugins import Matings, Substrate
from hybridneat.problems import Quadruped, Retina
from hybridneat.runners import load, run

GRID, ROWS = Substrate.grids(20, 20), np.arange(400)
ALONE = Matings(ROWS, ROWS, ROWS >= 0)


def test_unsorted_parents_are_a_species_first_fifth_but_its_elite_is_still_the_best():
    rng, sizes = np.random.default_rng(0), np.array([20, 30])
    ranked = np.r_[rng.permutation(20), 20 + rng.permutation(30)]
    matings = choose_parents(ranked, sizes, sizes * 9, 0, Breeding(unsorted_parents=True), rng)
    assert {*matings.mothers[matings.mutable], *matings.fathers[matings.mutable]} == {
        *range(4),
        *range(20, 26),
    }
    assert matings.mothers[~matings.mutable].tolist() == [ranked[0], ranked[20]]
    rank = ranked.argsort()
    assert (rank[matings.mothers] <= rank[matings.fathers]).all()


@pytest.mark.parametrize(("young_age", "share"), [(0, 0.8 * 0.9 * 0.2), (18, 0)])
def test_only_old_links_that_do_not_mutate_are_zeroed(young_age, share):
    still = {"add_node_probability": 0, "add_link_probability": 0, "young_link_age": young_age}
    encoding, rng = CPPNEncoding(GRID, link_zeroing=0.2, **still), np.random.default_rng(0)
    weights = encoding.vary(encoding.create(400, rng), ALONE, rng)["links"]["weight"][:, :3]
    assert (weights == 0).mean() == pytest.approx(share, abs=0.03)


def test_young_direct_genes_all_mutate_until_they_come_of_age():
    encoding, rng = (
        DirectEncoding(GRID, direct_young_age=3, weight_limit=99),
        np.random.default_rng(0),
    )
    genomes, changed = encoding.create(400, rng), []
    for _ in range(4):
        parents, genomes = genomes, encoding.vary(genomes, ALONE, rng)
        changed.append((genomes["weights"] != parents["weights"]).mean())
    assert changed == pytest.approx([0.8, 0.8, 0.0008, 0.0008], rel=0.25)


def test_the_set_yields_to_each_setting_and_resumes(tmp_path):
    options = {"as_authors": True, "link_zeroing": 0.5, "population": 20, "switch": 3, "seed": 1}
    whole = run(Retina(), generations=30, **options)
    for generations in (4, 9, 30):
        run(Retina(), generations=generations, out=tmp_path, **options)
    assert load(tmp_path).history.equals(whole.history)
    first, second = whole.record["phases"]
    assert first["settings"]["link_zeroing"] == 0.5 and first["search_settings"]["unsorted_parents"]
    weights = run(Retina(), "ft-neat", generations=1, **options).champion.weights
    assert second["settings"]["direct_young_age"] == 18
    assert (weights == 0).any() and not ((weights != 0) & (np.abs(weights) < 0.3)).any()


def test_faults_are_then_radians():
    problem = Quadruped(engine="reduced", faulty_joints=12, duration=0.1)
    theirs = run(problem, as_authors=True, population=2, generations=1, seed=1).problem.faults
    assert np.radians(theirs) == pytest.approx(problem.instance(1).faults)
