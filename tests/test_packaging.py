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
MAY_IMPORT = {
    "plugins": set(),
    "encodings": {"plugins"},
    "problems": {"plugins"},
    "runners": set(FOLDERS),
}


def source_files(root):
    paths = (path for folder in FOLDERS for path in (root / folder).rglob("*"))
    return [path for path in paths if path.is_file() and "__pycache__" not in path.parts]


def test_imports_run_one_way(root):
    assert not (root / "encodings" / "__init__.py").exists()
    for path in (path for path in source_files(root) if path.suffix == ".py"):
        folder = path.relative_to(root).parts[0]
        modules = [
            n.module for n in ast.walk(ast.parse(path.read_text())) if isinstance(n, ast.ImportFrom)
        ]
        used = {module.split(".")[1] for module in modules if module.startswith("hybridneat.")}
        assert used <= MAY_IMPORT[folder] | {folder}, path


def test_no_modules_import_each_other_in_a_circle(root):
    graph = nx.DiGraph()
    for path in (path for path in source_files(root) if path.suffix == ".py"):
        name = ".".join(["hybridneat", *path.relative_to(root).with_suffix("").parts])
        imports = [n for n in ast.parse(path.read_text()).body if isinstance(n, ast.ImportFrom)]
        for node in imports:
            inner = [f"{node.module}.{alias.name}" for alias in node.names]
            files = [
                m for m in inner if root.joinpath(*m.split(".")[1:]).with_suffix(".py").exists()
            ]
            graph.add_edges_from(
                (name.removesuffix(".__init__"), m) for m in files or [node.module]
            )
    assert graph.has_edge("hybridneat.runners.runs.api", "hybridneat.runners.runs.driver")
    assert list(nx.simple_cycles(graph)) == []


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
    check_call(command, "study", example / "study.toml", "--out", "out", **options)
    medians = pd.read_csv(tmp_path / "out" / "results.csv").groupby("algorithm")["metric"].median()
    assert medians["stencil-hybrid"] > medians["ft-neat"] / 2
    shutil.copy(example / "test_ring.py", tmp_path)
    assert "2 passed" in check_call(python, "-m", "pytest", "test_ring.py", **options).stdout
