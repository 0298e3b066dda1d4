import gc
import json
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import neat
import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore it
gc.set_threshold(100_000)  # searching the libraries' objects for garbage took a tenth of the time

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def command():
    """The installed `hybridneat` command."""
    return str(Path(sys.executable).with_name("hybridneat"))


@pytest.fixture(scope="session")
def python(tmp_path_factory):
    """Run a script in a folder. Unless it is `cold`, the large libraries are loaded already."""
    files = [tmp_path_factory.mktemp("printed") / "text" for _ in range(2)]
    line = sys.executable, ROOT / "tests" / "helpers" / "warm_python.py"

    def call(folder, *arguments, cold=False):
        arguments = [*map(str, arguments)]
        if cold:
            options = {"cwd": folder, "capture_output": True, "text": True, "timeout": 300}
            return subprocess.run([sys.executable, *arguments], **options)
        for file in files:
            file.write_text("")
        print(json.dumps([*map(str, (folder, *files)), *arguments]), file=warm.stdin, flush=True)
        code = int(warm.stdout.readline())
        return subprocess.CompletedProcess(arguments, code, *(file.read_text() for file in files))

    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as warm:
        yield call


@pytest.fixture
def cli(python, command, tmp_path):
    """Run the command in a scratch folder."""
    return partial(python, tmp_path, command)


@pytest.fixture
def script(python, tmp_path):
    """Run Python source as a script in a scratch folder, and return what it prints."""

    def call(source, *args, cold=False):
        (path := tmp_path / "script.py").write_text(source)
        done = python(tmp_path, path, *args, cold=cold)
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
