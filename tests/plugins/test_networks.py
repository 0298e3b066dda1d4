import copy
import json

import neat.export
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hybridneat.plugins import Network, SettingError, Substrate, grid, register
from hybridneat.plugins.checks import check_function


def plain_forward(substrate, weights, masks, inputs):
    """Layer by layer in float64, reading the flat weights in their documented order."""
    values, weights = inputs, list(weights)
    for layer in range(substrate.output_layer):
        matrix = np.zeros(masks[layer].shape)
        matrix[masks[layer]] = [weights.pop(0) for _ in range(masks[layer].sum())]
        total = values @ matrix
        if substrate.bias is not None:
            total = total + substrate.bias * np.array([weights.pop(0) for _ in matrix.T])
        values = 2 / (1 + np.exp(-total)) - 1
    return values


@given(
    sizes=st.lists(st.integers(1, 11), min_size=2, max_size=4),
    patterns=st.sampled_from([1, 7, 16, 17, 70, 256, 600]),
    bias=st.sampled_from([None, 3.0]),
    masked=st.booleans(),
    early=st.booleans(),
    seed=st.integers(0, 99),
)
def test_activation_matches_matrix_products(sizes, patterns, bias, masked, early, seed):
    rng = np.random.default_rng(seed)
    masks = [rng.random(sizes[n : n + 2]) < (0.6 if masked else 1) for n in range(len(sizes) - 1)]
    masks[0][0, 0] = True
    options = {"mask": masks if masked else None, "output_layer": 1 if early else -1}
    substrate = Substrate.grids(*sizes, bias=bias, **options)
    weights = rng.uniform(-3, 3, (3, substrate.link_count)).astype(np.float32)
    inputs = rng.uniform(-1, 1, (patterns, sizes[0]))
    networks = substrate.networks(weights)
    outputs = networks.activate(inputs)
    for row in range(3):
        expected = plain_forward(substrate, weights[row], masks, inputs)
        np.testing.assert_allclose(outputs[row], expected, atol=5e-5)
    assert np.array_equal(networks[1].activate(inputs[-1]), outputs[1, -1])


@pytest.mark.parametrize("name", register.function.names())
def test_every_function_compiles_to_its_definition(name):
    check_function(name)


@pytest.mark.parametrize(
    ("name", "exact"),
    [
        ("sigmoid", lambda x: 2 / (1 + np.exp(-x)) - 1),
        ("sine", np.sin),
        ("gaussian", lambda x: np.exp(-(x**2))),
        ("linear", lambda x: np.clip(x, -3, 3) / 3),
    ],
)
def test_the_papers_functions_are_within_1e5_and_bounded(name, exact):
    inputs = np.linspace(-60, 60, 400_001).astype(np.float32)
    outputs = Substrate([[0], [0]], activation=name).network([1]).activate(inputs[:, None])[:, 0]
    assert np.abs(outputs - exact(inputs.astype(float))).max() < 1e-5
    assert np.abs(outputs).max() <= 1 + 1e-6 * (name == "sine")


def test_grids_run_from_minus_one_to_one_with_x_fastest():
    assert grid(3, 2).tolist() == [[-1, -1], [0, -1], [1, -1], [-1, 1], [0, 1], [1, 1]]
    assert grid(2, 1).tolist() == [[-1, 0], [1, 0]]


def test_cppn_outputs_are_one_a_layer_unless_layers_differ_in_z():
    assert set(Substrate.grids((2, 2), (2, 2), (2, 2)).links.pattern) == {0, 1}
    assert set(Substrate.grids((2, 2), (2, 2), bias=1).links.pattern) == {0, 1}
    stacked = [[(x, 0, z) for x in (-1, 1)] for z in (1, 0, -1)]
    assert set(Substrate(stacked).links.pattern) == {0}


def test_a_mask_function_sees_coordinates():
    substrate = Substrate.grids(4, 2, mask=lambda source, target: source[0] * target[0] > 0)
    assert substrate.matrices([1, 2, 3, 4])[0].tolist() == [[1, 0], [2, 0], [0, 3], [0, 4]]


@pytest.mark.parametrize(
    "build",
    [
        lambda: Substrate([[0, 1]]),
        lambda: Substrate([[(0, 0)], [(0, 0, 0)]]),
        lambda: Substrate([[np.nan], [0]]),
        lambda: Substrate([[], [0]]),
        lambda: Substrate.grids((0, 3), (3, 3)),
        lambda: Substrate.grids((10**5, 10**5), (3, 3)),
        lambda: Substrate.grids(2, 2, mask=[np.ones((3, 2))]),
        lambda: Substrate.grids(2, 2, mask=lambda source, target: False),
        lambda: Substrate.grids(2, 2, dead_zone=1),
        lambda: Substrate.grids(2, 2, activation="sigmod"),
        lambda: Substrate.grids(2, 2).network([1, 2, 3]),
        lambda: Substrate.grids(2, 2).network([1, 2, 3, 4]).activate([1, 2, 3]),
    ],
)
def test_bad_shapes_are_refused(build):
    with pytest.raises(SettingError):
        build()


def test_a_problem_cannot_write_to_the_genes():
    with pytest.raises(ValueError, match="read-only"):
        Substrate.grids(2, 2).network([1, 2, 3, 4]).weights[0] = 0


def test_every_export_is_the_same_network():
    rng = np.random.default_rng(0)
    substrate = Substrate.grids(3, 5, 2, bias=2, output_activation="identity")
    network, inputs = substrate.network(rng.normal(size=substrate.link_count)), [0.1, -1, 0.7]
    expected = network.activate(inputs)
    np.testing.assert_allclose(network.to_neat().activate(inputs), expected, atol=1e-5)
    assert np.array_equal(Network.from_arrays(network.to_arrays()).activate(inputs), expected)
    assert np.array_equal(copy.deepcopy(network).activate(inputs), expected)
    again = Substrate.from_arrays(substrate.to_arrays()).network(network.weights)
    assert np.array_equal(again.activate(inputs), expected)
    exported = json.loads(neat.export.export_network_json(network.to_neat()))
    assert len(exported["connections"]) == substrate.link_count


@pytest.mark.parametrize(
    "change",
    [
        {"source": [0, 2]},  # a self-loop
        {"source": [0, -1]},
        {"target": [1, 2]},
        {"target": [2, 3]},
        {"outputs": [3]},
        {"outputs": []},
        {"weight": [1.0]},
        {"bias": [0.0, 0.0]},
        {"inputs": -2},
        {"source": [0.5, 1.0]},
    ],
)
def test_arrays_that_are_no_network_are_refused(change):
    arrays = Substrate.grids(2, 1).network([1, 2]).to_arrays()
    assert Network.from_arrays(arrays).activate([1, 1]) == pytest.approx(np.tanh(1.5), abs=1e-5)
    with pytest.raises(SettingError, match="do not describe a network"):
        Network.from_arrays(arrays | change)


def test_a_grid_with_fewer_sizes_stands_at_zero_on_the_other_axes():
    substrate = Substrate.grids((100, 100), (5, 5), 2)
    assert substrate.sizes == (10_000, 25, 2) and substrate.layers[2].tolist() == [[-1, 0], [1, 0]]
