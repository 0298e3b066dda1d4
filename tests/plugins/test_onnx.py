import numpy as np
import onnx
import pytest

from hybridneat.plugins import SettingError, Substrate, register
from hybridneat.plugins.networks.onnx import _FUNCTIONS
from hybridneat.runners import run


def exported(substrate, algorithm, path, **settings):
    def flat(network):
        return float(network.step(np.ones(substrate.inputs))[0].sum())

    result = run(flat, algorithm, substrate=substrate, population=10, seed=1, **settings)
    onnx.checker.check_model(result.export(path), full_check=True)
    return result.champion.network, pytest.importorskip("onnxruntime").InferenceSession(path)


@pytest.mark.parametrize("name", _FUNCTIONS)
def test_every_function_gives_the_same_in_onnxruntime(name, tmp_path):
    substrate = Substrate.grids(2, 3, activation=name, bias=1.0)
    network, session = exported(substrate, "ft-neat", tmp_path / "a.onnx", generations=1)
    inputs = np.random.default_rng(0).uniform(-1, 1, (50, 2)).astype(np.float32)
    found = session.run(None, {"inputs": inputs})[0]
    np.testing.assert_allclose(found, network.activate(inputs), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("algorithm", "settings"),
    [("hyperneat", {}), ("neat", {"add_node_probability": 0.5, "add_link_probability": 0.9})],
)
def test_a_model_carries_its_state(algorithm, settings, tmp_path):
    pairs = [(0, 1), (1, 1), (1, 2), (2, 1), (0, 2)]
    substrate = Substrate.grids(3, 4, 2, connections=pairs, time_constant_range=(1, 9), bias=1.0)
    network, session = exported(
        substrate, algorithm, tmp_path / "a.onnx", generations=25, **settings
    )
    ours, theirs = None, np.zeros((2, session.get_inputs()[1].shape[1]), np.float32)
    for inputs in np.random.default_rng(0).uniform(-1, 1, (6, 2, 3)).astype(np.float32):
        expected, ours = network.step(inputs, ours)
        found, theirs = session.run(None, {"inputs": inputs, "state": theirs})
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_function_without_an_onnx_form_is_refused(tmp_path):
    @register.function("halved")
    def halved(x):
        return x / 2

    with pytest.raises(SettingError, match="'halved' has no ONNX form"):
        exported(
            Substrate.grids(1, 1, activation="halved"),
            "ft-neat",
            tmp_path / "a.onnx",
            generations=1,
        )
    assert not [*tmp_path.iterdir()]
