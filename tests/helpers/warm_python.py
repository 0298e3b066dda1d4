"""Runs scripts in forks of a process that has imported the large libraries, which saves seconds.

Each line of its input is a JSON list: a folder, the files for the two outputs, and the arguments.
It answers with the exit code. hybridneat itself is imported afresh in each fork.
"""

import gc
import importlib
import json
import os
import runpy
import signal
import sys

from numba.core.registry import cpu_target

LIBRARIES = "deap.tools gymnasium jinja2 matplotlib.figure neat networkx pandas scipy.stats typer"
SECONDS = 300

for name in LIBRARIES.split():
    importlib.import_module(name)
cpu_target.target_context.refresh()
gc.freeze()  # else each fork copies these objects as it searches them for garbage
gc.set_threshold(100_000)

for line in sys.stdin:
    if child := os.fork():
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
        continue
    folder, out, errors, *sys.argv = json.loads(line)
    for stream, file in enumerate([os.devnull, out, errors]):
        os.dup2(os.open(file, os.O_RDWR), stream)
    os.chdir(folder)
    signal.alarm(SECONDS)
    sys.path[0] = os.path.dirname(sys.argv[0])  # noqa: PTH120
    runpy.run_path(sys.argv[0], run_name="__main__")
    break
