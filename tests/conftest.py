import subprocess
import sys
from pathlib import Path

import neat
import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def command():
    """The installed `hybridneat` command."""
    return str(Path(sys.executable).with_name("hybridneat"))


@pytest.fixture
def cli(command, tmp_path):
    """Run the command in a scratch folder."""

    def call(*args):
        arguments = [command, *map(str, args)]
        return subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, timeout=300)

    return call


@pytest.fixture
def script(tmp_path):
    """Run Python source as a script in a scratch folder, and return what it prints."""

    def call(source, *args):
        path = tmp_path / "script.py"
        path.write_text(source)
        arguments = [sys.executable, path, *args]
        done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return call


@pytest.fixture
def neat_config(tmp_path):
    """Read examples/neat.ini for a genome class, with some keys changed or added."""

    def make(genome, reproduction=neat.DefaultReproduction, species=neat.DefaultSpeciesSet, **keys):
        lines = (ROOT / "examples" / "neat.ini").read_text().splitlines()
        for key, value in keys.items():
            place = next((i for i, line in enumerate(lines) if line.startswith(f"{key} ")), None)
            if place is None:
                lines.insert(lines.index("[CPPNGenome]") + 1, f"{key} = {value}")
            else:
                lines[place] = f"{key} = {value}"
        path = tmp_path / "neat.ini"
        path.write_text("\n".join(lines).replace("[CPPNGenome]", f"[{genome.__name__}]"))
        return neat.Config(genome, reproduction, species, neat.DefaultStagnation, str(path))

    return make
