import itertools
import math
from dataclasses import dataclass
from importlib.metadata import EntryPoint

import numpy as np
import pytest

from hybridneat.encodings.direct import DirectEncoding
from hybridneat.plugins import (
    FolderError,
    Metric,
    Problem,
    SettingError,
    Substrate,
    checks,
    register,
    setting,
)
from hybridneat.plugins.kernels.opcodes import opcodes
from hybridneat.plugins.registry import Catalogue
from hybridneat.runners import run

SUBSTRATE = Substrate.grids((3, 2), (2, 2), (2, 1), bias=1.0)


class Teacher(Problem):
    def learning_examples(self, rng):
        return rng.random((5, 6)), rng.random((5, 2))


def encoding_named(name):
    busy = {"discovered": {"direct_mutation_rate": 0.5}}.get(name, {})
    encoding = register.encoding.get(name)(SUBSTRATE, **busy)
    encoding.meet(Teacher())
    return encoding


def built_in(catalogue):
    return [name for name in catalogue.names() if name in catalogue._installed]


@pytest.mark.parametrize("name", built_in(register.problem))
def test_every_problem_passes_the_checks(name):
    checks.check_problem(register.problem.get(name)())


@pytest.mark.parametrize("name", built_in(register.encoding))
def test_every_encoding_passes_the_checks(name):
    checks.check_encoding(encoding_named(name))


@pytest.mark.parametrize("name", built_in(register.switch_rule))
def test_every_switch_rule_passes_the_checks(name):
    rule = register.switch_rule.get(name)
    checks.check_switch_rule(rule(switch=50) if "switch" in rule.declared() else rule())


@pytest.mark.parametrize("name", built_in(register.adapter))
def test_every_adapter_keeps_the_networks_or_refuses(name):
    encodings = [*map(encoding_named, built_in(register.encoding))]
    accepted = 0
    for source, target in itertools.product(encodings, repeat=2):
        try:
            checks.check_adapter(register.adapter.get(name), source, target)
        except SettingError:
            continue
        accepted += 1
    assert accepted >= 2


class Base(Problem):
    substrate = SUBSTRATE

    def evaluate(self, network, rng):
        return float(network.weights.sum())


class Unseeded(Base):
    def evaluate(self, network, rng):
        return np.random.default_rng().random()


class Relative(Base):
    splittable = True

    def evaluate_batch(self, networks, rng):
        return networks.weights[:, 0] - networks.weights[:, 0].mean()


class Vandal(DirectEncoding):
    def vary(self, genomes, matings, rng):
        genomes["weights"][-1] = 0
        return super().vary(genomes, matings, rng)


@pytest.mark.parametrize(
    ("check", "complaint"),
    [
        (lambda: checks.check_problem(Unseeded()), "do not repeat"),
        (lambda: checks.check_problem(Relative()), "alone and in a batch"),
        (lambda: checks.check_encoding(Vandal(SUBSTRATE)), "changed the parents"),
    ],
)
def test_the_checks_catch_faults(check, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check()


class Attributes(Base):
    width: int = setting(9, ge=3)


class Constructor(Base):
    def __init__(self, width: int = 9):
        self.width = width


@dataclass
class Record(Base):
    width: int = 9


@pytest.mark.parametrize("kind", [Attributes, Constructor, Record])
def test_typed_settings_however_they_are_declared(kind):
    assert kind.from_settings({"width": "11"}).width == 11
    assert kind(width=5).instance(3).settings == {"width": 5}
    assert kind(width=5).with_settings(width=np.int64(7)).settings == {"width": 7}
    with pytest.raises(SettingError, match="Did you mean 'width'"):
        kind.from_settings({"widht": 4})
    for bad in (2.5, "wide", True, math.nan):
        with pytest.raises(SettingError, match="width = "):
            kind.from_settings({"width": bad})


def test_every_constructor_argument_tells_two_problems_apart(tmp_path):
    class Dataset(Base):
        def __init__(self, substrate, seed: int, size: int = 2):
            self.substrate, self.data = substrate, np.random.default_rng(seed).random(size)

    own = Substrate.grids(1, 2)
    assert Dataset(own, 1).with_settings(size=3).substrate is own
    run(Dataset(own, 1), generations=2, seed=0, out=tmp_path)
    with pytest.raises(FolderError, match="seed is 1 there and 2 here"):
        run(Dataset(own, 2), generations=2, seed=0, out=tmp_path)


def test_a_setting_that_the_search_also_has_needs_a_prefix():
    class Aim(Base):
        target: int = 1

    with pytest.raises(SettingError, match=r"problem\.target or search\.target"):
        run(Aim, target=2)
    result = run(Aim, **{"problem.target": 2, "search.target": -1e9})
    assert (result.problem.target, result.status) == (2, "target")


def test_a_problem_that_lacks_something_is_told_what():
    class Backwards(Base):
        metric = Metric("error", direction="min")

    class Bare(Problem):
        def evaluate(self, network, rng):
            return 0.0

    for problem, mend in ((Problem(), "evaluate"), (Bare(), "substrate"), (Backwards(), "measure")):
        with pytest.raises(SettingError, match=mend):
            run(problem)


def catalogue_with(**points):
    catalogue = Catalogue("problem", "none")
    vars(catalogue)["_installed"] = {
        name: {value: EntryPoint(name, value, "none") for value in values}
        for name, values in points.items()
    }
    return catalogue


def test_a_broken_plugin_leaves_the_others_working():
    catalogue = catalogue_with(good=["math:sin"], bad=["no_such_package:Thing"])
    assert catalogue.working() == {"good": math.sin}
    with pytest.raises(SettingError, match="no_such_package:Thing fails to load"):
        catalogue.get("bad")


def test_a_name_clash_is_an_error():
    catalogue = catalogue_with(twice=["math:sin", "math:cos"], taken=["math:sin"])
    catalogue("own")(Base)
    catalogue("own")(Base)
    for clash in (
        lambda: catalogue.get("twice"),
        lambda: catalogue("taken")(Base),
        lambda: catalogue("own")(Relative),
    ):
        with pytest.raises(SettingError, match="Two plugins claim"):
            clash()
    with pytest.raises(SettingError, match="Two plugins claim"):
        register.problem("retina")(Base)


def test_a_function_that_cannot_compile_is_refused_by_name():
    with pytest.raises(SettingError, match="cannot be compiled"):
        opcodes(lambda x: float(str(x) + object()))


@pytest.mark.parametrize("name", built_in(register.search))
def test_every_search_passes_the_checks(name):
    search = register.search.get(name)
    ranges = {"descriptor_ranges": [(-1, 1)]} if name == "map-elites" else {}
    checks.check_search(search(encoding_named(search.default_encoding), **ranges))
