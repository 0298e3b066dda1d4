"""The layout, and the wheel with a third party's plugin beside it."""

import ast
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile

import networkx as nx
import pandas as pd
import pytest

FOLDERS = ("plugins", "encodings", "problems", "runners")
# A module belongs to the longest of these that starts its name, and may import from those after it.
LAYERS = [
    *(
        "runners.cli",
        "runners.__init__",
        "runners.studies.study",
        "runners.reports",
        "runners.plots",
    ),
    *("runners.loading", "runners.studies", "runners.analyses", "runners.statistics"),
    *("runners.runs", "runners.progress", "runners.store"),
    *("encodings", "problems", "plugins"),
]


def source_files(root):
    paths = (path for folder in FOLDERS for path in (root / folder).rglob("*"))
    return [path for path in paths if path.is_file() and "__pycache__" not in path.parts]


@pytest.fixture(scope="module")
def imports(root):
    """Which module imports which, even inside a function or only for type checking."""
    graph = nx.DiGraph()
    for path in (path for path in source_files(root) if path.suffix == ".py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("hybridneat."):
                for alias in node.names:
                    home = root.joinpath(*node.module.split(".")[1:])
                    options = (
                        home / f"{alias.name}.py",
                        home / alias.name / "__init__.py",
                        home.with_suffix(".py"),
                        home / "__init__.py",
                    )
                    used = next(option for option in options if option.exists())
                    graph.add_edge(
                        *(".".join(p.relative_to(root).with_suffix("").parts) for p in (path, used))
                    )
    assert graph.has_edge("runners.runs.api", "runners.runs.driver")
    return graph


def test_imports_run_one_way(root, imports):
    def layer(module):
        return LAYERS.index(max((name for name in LAYERS if module.startswith(name)), key=len))

    assert not (root / "encodings" / "__init__.py").exists()
    assert [(a, b) for a, b in imports.edges if layer(a) > layer(b)] == []
    assert [(a, b) for a, b in imports.edges if a.startswith("enc") and b.startswith("prob")] == []
    assert list(nx.simple_cycles(imports)) == []


def test_every_package_explains_itself(root):
    for path in (path for path in source_files(root) if path.suffix == ".py"):
        assert ast.get_docstring(ast.parse(path.read_text())), path


def check_call(*arguments, **options):
    done = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def wheels(root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    ignore = shutil.ignore_patterns(".*", "build", "out", "*.egg-info", "__pycache__")
    shutil.copytree(root, folder / "source", ignore=ignore)
    projects = folder / "source", folder / "source" / "examples" / "plugin_package"
    pip = sys.executable, "-m", "pip"
    check_call(*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", folder, *projects)
    return sorted(folder.glob("*.whl"))


def test_the_wheel_holds_every_file_and_runs_a_third_partys_hybrid(wheels, root, tmp_path):
    with zipfile.ZipFile(wheels[0]) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info" not in name}
    assert packed == {f"hybridneat/{path.relative_to(root)}" for path in source_files(root)}

    # The new environment borrows the libraries, but not the link to the checkout.
    venv.create(tmp_path / "venv")
    python = tmp_path / "venv" / "bin" / "python"
    check_call(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", *wheels)
    packages = next((tmp_path / "venv").glob("lib/*/site-packages"))
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    options = {"cwd": tmp_path, "env": {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}}
    where = check_call(python, "-c", "import hybridneat.runners as r; print(r.__file__)", **options)
    assert where.stdout.startswith(str(packages))

    example, command = root / "examples" / "plugin_package", python.with_name("hybridneat")
    short = command, "run", "ring", "--algorithm", "stencil-hybrid", "--generations", 3
    assert check_call(*short, **options).stderr.count("Compiling") == 1
    assert "Compiling" not in check_call(*short, **options).stderr
    # As after an upgrade: only a helper's file has changed, and the old machine code is there.
    probe = (
        python,
        "-c",
        "from hybridneat.plugins import *;print(*Substrate([[0], [0]]).network([1]).activate([1]))",
    )
    helpers = packages / "hybridneat" / "plugins" / "kernels" / "elementary.py"
    original, before = helpers.read_text(), float(check_call(*probe, **options).stdout)
    helpers.write_text(
        original.replace("return x * (1 + square * above)", "return -x * (1 + square * above)")
    )
    assert float(check_call(*probe, **options).stdout) == -before != 0
    helpers.write_text(original)
    check_call(command, "study", example / "study.toml", "--out", "out", **options)
    medians = pd.read_csv(tmp_path / "out" / "results.csv").groupby("algorithm")["metric"].median()
    assert medians["stencil-hybrid"] > medians["ft-neat"] / 2
    shutil.copy(example / "test_ring.py", tmp_path)
    assert "2 passed" in check_call(python, "-m", "pytest", "test_ring.py", **options).stdout


def test_it_works_where_nothing_can_be_written(script):
    source = """
import tempfile

def refuse(*args, **options):  # it is how numba tries each folder for its cache
    raise PermissionError(30, "Read-only file system")

tempfile.TemporaryFile = refuse
from hybridneat.plugins import Substrate
from hybridneat.plugins.kernels.compiled import compilation_notice
from hybridneat.runners.cli.listing import overview

assert not any("BROKEN" in line for line in overview())
with compilation_notice(print):
    print(Substrate.grids(1, 1, activation="identity").network([2]).activate([3])[0])
"""
    assert script(source).endswith("NUMBA_CACHE_DIR to a writable folder.\n6.0\n")
