import numpy as np
import pytest

from hybridneat.problems import Boxes
from hybridneat.runners import run


@pytest.mark.parametrize("size", [11, 33])
def test_summing_a_pixels_neighbourhood_finds_the_larger_box(size):
    problem = Boxes(size=size)
    substrate, reach = problem.substrate, 3 * size // 11 // 2 * 2 / (size - 1)
    apart = np.abs(np.subtract(*(substrate.positions[end] for end in substrate.links[:2])))
    network = substrate.network(apart.max(axis=1) < reach + 1e-9)
    assert problem.measure(network, np.random.default_rng(0)) == pytest.approx(0, abs=1e-9)
    assert problem.evaluate(network, None) == pytest.approx(0, abs=1e-9)


def test_every_field_has_both_boxes_whole():
    assert Boxes()._training_set[0].sum(axis=1).tolist() == [10] * 75


def test_an_evolved_cppn_points_well_at_finer_resolutions():
    result = run("boxes", "hyperneat", generations=60, seed=1, cppn_differences=True)
    blind = Boxes().measure(Boxes().substrate.network(np.zeros(11**4)), np.random.default_rng(0))
    for size in (11, 33):
        assert result.retest(size=size) < blind / 4
