"""Memory is used again, but never while anything can still read it."""

import pickle
import weakref

import numpy as np
import pytest

from hybridneat.plugins import Problem, Substrate
from hybridneat.plugins.kernels.recycling import Recycler
from hybridneat.runners import run

SHAPE = 1024, 1024


def test_memory_that_nothing_refers_to_is_used_again():
    recycler = Recycler()
    recycler.empty(*SHAPE).fill(7)
    assert (recycler.empty(*SHAPE) == 7).all()
    assert recycler.empty(2048, 512).shape == (2048, 512)
    assert len(pickle.dumps(recycler)) < 200


@pytest.mark.parametrize(
    "view", [lambda a: a, lambda a: a[3][::2], lambda a: a.T.view("i4"), lambda a: a[5].data]
)
def test_any_view_keeps_its_values(view):
    recycler = Recycler()
    array = recycler.empty(*SHAPE)
    array.fill(0)
    kept = view(array)
    del array
    recycler.empty(*SHAPE).fill(1)
    assert not np.any(kept)


def test_the_memory_goes_with_its_recycler():
    recycler = Recycler()
    array = recycler.empty(*SHAPE)
    memory = weakref.ref(array.base.obj)
    del array, recycler
    assert memory() is None


@pytest.mark.parametrize("algorithm", ["hyperneat", "ft-neat"])
def test_networks_that_a_problem_keeps_stay_as_they_were(algorithm):
    kept = []

    class Hoarder(Problem):
        substrate = Substrate.grids((12, 12), (12, 12))

        def evaluate_batch(self, networks, rng):
            kept.append((networks[-1], networks[-1].weights.copy()))
            return networks.weights[:, 0]

    run(Hoarder(), algorithm, population=60, generations=6, seed=0)
    assert len(kept) >= 6 and all((network.weights == then).all() for network, then in kept)
