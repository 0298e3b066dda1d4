"""Substrates with any connections, and networks that carry a state."""

import math

import neat
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from neat.activations import sigmoid_activation
from neat.ctrnn import CTRNN, CTRNNNodeEval

from hybridneat.plugins import Network, Problem, SettingError, Substrate
from hybridneat.plugins.networks.topology import Normaliser
from hybridneat.runners import load, run

FUNCTIONS = {"tanh": np.tanh, "sigmoid": lambda x: np.tanh(x / 2), "sine": np.sin}


def plain_steps(sizes, options, masks, weights, sequence):
    """The manual's definition, layer by layer in float64."""
    weights, matrices, biases = list(weights), [], {}
    for (_, target), mask in zip(options["connections"], masks, strict=True):
        matrices.append(np.zeros(mask.shape))
        matrices[-1][mask] = [weights.pop(0) for _ in range(mask.sum())]
        if options["bias"] and target not in biases:
            biases[target] = options["bias"] * np.array([weights.pop(0) for _ in mask.T])
    values, outputs = [np.zeros(size) for size in sizes], []
    for inputs in sequence:
        before, values[0] = list(values), inputs
        for layer in range(1, len(sizes)):
            total, links = biases.get(layer, 0), float(layer in biases)
            for (source, target), matrix, mask in zip(
                options["connections"], matrices, masks, strict=True
            ):
                if target == layer:
                    late = source >= target or (options["synchronous"] and source > 0)
                    total = total + (before if late else values)[source] @ matrix
                    links = links + mask.sum(axis=0)
            power = {None: 0, "sqrt": 0.5, "mean": 1}[options["fan_in"]]
            aim = FUNCTIONS[options["activation"][layer - 1]](total / np.maximum(links, 1) ** power)
            values[layer] = before[layer] + (aim - before[layer]) / (options["time_constant"] or 1)
        outputs.append(values[options["output_layer"]])
    return np.array(outputs)


@st.composite
def layouts(draw):
    sizes = draw(st.lists(st.integers(1, 6), min_size=2, max_size=4))
    layers = range(len(sizes))
    more = st.tuples(st.sampled_from(layers), st.sampled_from(layers[1:]))
    pairs = {(layer - 1, layer) for layer in layers[1:]} | draw(st.sets(more, max_size=4))
    return sizes, {
        "connections": draw(st.permutations(sorted(pairs))),
        "activation": [draw(st.sampled_from(sorted(FUNCTIONS))) for _ in layers[1:]],
        "bias": draw(st.sampled_from([None, 0.5])),
        "fan_in": draw(st.sampled_from([None, "mean", "sqrt"])),
        "time_constant": draw(st.sampled_from([None, 2.5])),
        "synchronous": draw(st.booleans()),
        "output_layer": draw(st.sampled_from(layers[1:])),
    }


def stepped(network, sequence):
    state, outputs = None, []
    for inputs in sequence:
        found, state = network.step(inputs, state)
        outputs.append(found)
    return np.array(outputs)


@given(layout=layouts(), masked=st.booleans(), seed=st.integers(0, 99))
def test_steps_match_plain_numpy(layout, masked, seed):
    (sizes, options), rng = layout, np.random.default_rng(seed)
    masks = [
        rng.random((sizes[a], sizes[b])) < (0.6 if masked else 1) for a, b in options["connections"]
    ]
    masks[0][0, 0] = True
    substrate = Substrate.grids(*sizes, mask=masks if masked else None, **options)
    weights = rng.uniform(-1, 1, (3, substrate.link_count)).astype(np.float32)
    sequence = rng.uniform(-1, 1, (5, 3, 18, sizes[0]))  # steps, networks, episodes, inputs
    networks = Substrate.from_arrays(substrate.to_arrays()).networks(weights)
    outputs = stepped(networks, sequence)
    for row, episode in ((0, 0), (1, 17), (2, 9)):
        own = sequence[:, row, episode]
        expected = plain_steps(sizes, options, masks, weights[row], own)
        np.testing.assert_allclose(outputs[:, row, episode], expected, atol=1e-4)
        exported = Network.from_arrays(networks[row].to_arrays())
        np.testing.assert_allclose(stepped(exported, own), expected, atol=1e-4)


def neat_links(substrate, weights):
    links = {}
    for source, target, weight in zip(*substrate.links[:2], weights, strict=True):
        if weight:
            links.setdefault(target, []).append((source, weight))
    return links


WIRED = {"connections": [(0, 1), (1, 1), (1, 2), (0, 2), (2, 1)], "activation": "neat-sigmoid"}


def test_synchronous_and_silent_neurons_are_neat_pythons_recurrent_network():
    substrate = Substrate.grids(2, 3, 2, synchronous=True, silent_unlinked=True, **WIRED)
    rng = np.random.default_rng(0)
    weights = rng.uniform(-1, 1, substrate.link_count) * (substrate.links.target != 3)
    nodes = [
        (n, sigmoid_activation, sum, 0, 1, own) for n, own in neat_links(substrate, weights).items()
    ]
    stock, sequence = neat.nn.RecurrentNetwork([0, 1], [5, 6], nodes), rng.uniform(-1, 1, (8, 2))
    expected = [stock.activate(inputs) for inputs in sequence]
    np.testing.assert_allclose(stepped(substrate.network(weights), sequence), expected, atol=1e-4)


def test_leaky_neurons_are_neat_pythons_ctrnn():
    def stock(links, outputs):
        nodes = {n: CTRNNNodeEval(4.0, sigmoid_activation, sum, 0, 1, links[n]) for n in links}
        return CTRNN([0, 1], outputs, nodes)

    def advance(network, inputs):
        network.advance(inputs, 1, 1)
        for node, value in dict(network.values[network.active]).items():
            network.set_node_value(node, value)  # 2.0 would leak from the step before last
        return [network.values[0][node] for node in network.output_nodes]

    rate = advance(stock({2: []}, [2]), [0, 0])[0] / 0.5
    assert rate in (pytest.approx(1 / 4), pytest.approx(1 - math.exp(-1 / 4)))
    substrate = Substrate.grids(2, 3, 2, synchronous=True, time_constant=1 / rate, **WIRED)
    rng = np.random.default_rng(0)
    weights, sequence = rng.uniform(-1, 1, substrate.link_count), rng.uniform(-1, 1, (8, 2))
    theirs = stock(neat_links(substrate, weights), [5, 6])
    expected = [advance(theirs, inputs) for inputs in sequence]
    np.testing.assert_allclose(stepped(substrate.network(weights), sequence), expected, atol=1e-4)


@pytest.mark.parametrize(("gene", "constant"), [(-3, 2), (0, 8), (3, 32), (9, 32)])
def test_an_evolved_time_constant_spans_its_range(gene, constant):
    substrate = Substrate.grids(1, 1, activation="identity", time_constant_range=(2, 32))
    rise = stepped(substrate.network([1, gene]), np.ones((4, 1))).ravel()
    assert rise == pytest.approx(1 - (1 - 1 / constant) ** np.arange(1, 5), rel=1e-5)


def test_a_state_is_the_callers_and_activate_points_to_step():
    network = Substrate.grids(1, 1, connections=[(0, 1), (1, 1)]).network([1, 1])
    first, state = network.step([1])
    kept = state.copy()
    assert network.step([1], state)[0] > first == network.step([1])[0]
    assert np.array_equal(state, kept)
    with pytest.raises(SettingError, match=r"network\.step"):
        network.activate([1])
    with pytest.raises(SettingError, match="state has the shape"):
        network.step([1], np.zeros(2))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"connections": [(0, 1)]}, "lead into every layer"),
        ({"connections": [(0, 1), (1, 2), (1, 0)]}, "but the inputs"),
        ({"connections": [(0, 1), (0, 1), (1, 2)]}, "different"),
        ({"connections": [(0, 1), (1, 3)]}, "0 to 2"),
        ({"activation": ["tanh"]}, "each of the 2 layers"),
        ({"time_constant": 0.1}, "at least 1"),
        ({"time_constant": 2, "time_constant_range": (1, 5)}, "either"),
        ({"fan_in": True}, "'mean', 'sqrt'"),
    ],
)
def test_bad_wiring_is_refused(options, message):
    with pytest.raises(SettingError, match=message):
        Substrate.grids(2, 2, 2, **options)


@given(layout=layouts(), seed=st.integers(0, 99))
def test_a_normalised_network_is_the_plain_one_on_standardised_inputs(layout, seed):
    (sizes, options), rng = layout, np.random.default_rng(seed)
    substrate = Substrate.grids(*sizes, **options)
    networks = substrate.networks(rng.uniform(-1, 1, (2, substrate.link_count)))
    seen = rng.normal(3, 2, (6, sizes[0]))
    normaliser = Normaliser.of(np.array([(seen**power).sum(axis=0) for power in range(3)]))
    standard = (seen - seen.mean(axis=0)) / np.sqrt(seen.var(axis=0) + 1e-4)
    found = stepped(networks.normalised(normaliser)[1], seen)
    np.testing.assert_allclose(found, stepped(networks[1], standard), atol=2e-4)


class Delay(Problem):
    """Give the input of the step before, which no network without memory can."""

    substrate = Substrate.grids(
        1,
        3,
        1,
        connections=[(0, 1), (1, 1), (1, 2), (0, 2)],
        bias=1.0,
        time_constant_range=(1, 4),
        mask=[None, ~np.eye(3, dtype=bool), None, None],
    )
    signal = np.random.default_rng(0).choice([-0.5, 0.5], 30)

    def evaluate_batch(self, networks, rng):
        outputs = stepped(networks, np.tile(self.signal[:, None, None], (1, len(networks), 1)))
        return -np.square(outputs[1:, :, 0].T - self.signal[:-1]).mean(axis=1)


@pytest.mark.parametrize(
    ("algorithm", "settings"),
    [
        *((name, {}) for name in ("hyperneat", "ft-neat", "neat")),
        *((name, {"switch": 4}) for name in ("hybrid", "offset-hybrid", "choose-one-hybrid")),
        ("hybrid", {"switch": 4, "leo": True}),
    ],
)
def test_every_algorithm_stores_and_resumes_networks_with_memory(algorithm, settings, tmp_path):
    settings |= {"population": 20, "seed": 1}
    whole = run(Delay(), algorithm, generations=8, **settings)
    run(Delay(), algorithm, generations=6, out=tmp_path, **settings)
    run(Delay(), algorithm, generations=8, out=tmp_path, **settings)
    stored = load(tmp_path)
    assert stored.history["score"].tolist() == whole.history["score"].tolist()
    assert Delay().evaluate(stored.champion.network, None) == pytest.approx(whole.champion.score)


def test_neat_grows_the_memory_that_a_task_needs():
    best = {
        chance: run(Delay(), "neat", generations=150, seed=1, recurrent_probability=chance).champion
        for chance in (0, None)
    }
    assert not best[0].network.to_arrays()["delayed"].any()
    now, wanted = Delay.signal[1:], Delay.signal[:-1]
    least_without_memory = sum(wanted[now == x].var() * (now == x).mean() for x in (-0.5, 0.5))
    assert best[0].score < 1e-6 - least_without_memory < 2 * best[None].score


def test_scaling_by_fan_in_keeps_a_large_input_from_saturating():
    class Look(Problem):
        def evaluate_batch(self, networks, rng):
            shares.append((np.abs(networks.activate(rng.random((4, 84 * 84)))) > 0.99).mean())
            return np.zeros(len(networks))

    shares = []
    for fan_in in (None, "mean"):
        Look.substrate = Substrate.grids((84, 84), (2, 2), fan_in=fan_in)
        shares.clear()
        run(Look(), "hyperneat", population=30, generations=1, seed=1)
        assert shares[0] == 0 if fan_in else shares[0] > 0.9
