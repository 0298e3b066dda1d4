import os
import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hybridneat.plugins import Problem, SettingError, Substrate
from hybridneat.plugins.kernels import threads
from hybridneat.problems import BitMirroring, Quadruped, Retina
from hybridneat.runners import run
from hybridneat.runners.runs.sharing import Sharing


@pytest.mark.parametrize(
    ("problem", "algorithm"),
    [
        (BitMirroring(size=4), "hybrid"),
        (Retina(), "es-hybrid"),
        (Retina(), "learning-hybrid"),
        (Retina(), "recommended"),
        (Quadruped(engine="reduced", duration=1), "neat"),
    ],
)
def test_threads_change_nothing_in_a_history(problem, algorithm, monkeypatch):
    monkeypatch.setattr(threads, "_WORTH_A_THREAD", 1)
    options = {"population": 100, "generations": 6, "seed": 1}
    alone = run(problem, algorithm, threads=1, **options).history
    assert run(problem, algorithm, threads=3, **options).history.equals(alone)
    assert run(problem, algorithm, threads=3, workers=2, **options).history.equals(alone)


def test_parts_run_at_once_and_an_error_in_any_is_raised():
    meeting = threading.Barrier(2, timeout=20)

    def work(rows):
        meeting.wait()
        if threading.current_thread().name.startswith(threads.OUR_THREAD):
            raise SettingError("In a helper.")

    with threads.using_threads(2), pytest.raises(SettingError, match="In a helper"):
        threads.in_parts(work, 2, 1e9)


@given(st.integers(0, 3000), st.floats(0, 1e7), st.integers(1, 50), st.integers(1, 8))
def test_parts_cover_the_rows_in_order_and_none_is_too_short(rows, nanoseconds, lanes, count):
    with threads.using_threads(count):
        parts = threads.in_parts(lambda part: range(rows)[part], rows, nanoseconds, lanes)
    assert [row for part in parts for row in part] == [*range(rows)]
    assert len(parts) == 1 or min(map(len, parts)) >= lanes


class Whereabouts(Problem):
    seconds: float = 0.0
    substrate = Substrate.grids(2, 1)

    def evaluate(self, network, rng):
        time.sleep(self.seconds)
        return os.getpid()


@pytest.mark.parametrize(("seconds", "stays_here"), [(0, True), (0.06, False)])
def test_workers_are_used_only_while_they_save_time(seconds, stays_here):
    result = run(Whereabouts(seconds=seconds), "ft-neat", population=8, generations=12, workers=2)
    assert ((result.history["median_score"] == os.getpid()).mean() > 0.5) == stays_here


class Bulky(Problem):
    substrate, splittable = Substrate.grids(600, 500), True

    def evaluate_batch(self, networks, rng):
        return [os.getpid()] * len(networks)


def test_bulky_networks_stop_being_sent_within_the_first_generation():
    result = run(Bulky(), "ft-neat", population=60, generations=1, workers=2)
    assert result.history["median_score"].tolist() == [os.getpid()]
    assert result.history["evaluations"].tolist() == [60]


@pytest.mark.parametrize(
    ("parts", "pays"),
    [
        ([(50, 900), (50, 900), (2, 1), (2, 1)], False),  # the workers' start says nothing
        ([(900, 9), (900, 9), (2, 9), (80, 9), (80, 9)], True),  # nor does a busy moment
        ([(2, 1), (2, 1), (2, 0), (2, 90), (2, 0)], True),  # nor do some trials that end at once
    ],
)
def test_sharing_ends_within_a_call_only_if_sending_takes_longer_than_the_work(parts, pays):
    sharing = Sharing(workers=2)
    sharing.begin(12)
    for sending, busy in parts:
        sharing.note_part(sending, busy)
    assert sharing.pays == pays


@pytest.mark.parametrize(("rows", "wanted"), [(150, [75, 75]), (41, [20, 21]), (31, [31])])
def test_work_in_lanes_gets_one_even_part_for_each_thread(rows, wanted):
    with threads.using_threads(2):
        assert threads.in_parts(lambda part: len(range(rows)[part]), rows, 1e9, 16) == wanted


@given(st.integers(0, 300), st.integers(1, 5))
def test_a_relay_finishes_each_prepared_row_once_and_in_order(rows, count):
    prepared, finished = set(), []

    def prepare(part):
        time.sleep(1e-3 * ((part.start or 0) % 3 == 0))
        prepared.update(range(rows)[part])

    def finish(part):
        finished.extend(row for row in range(rows)[part] if row in prepared)

    with threads.using_threads(count):
        threads.in_relay(prepare, finish, rows, 1e4)
    assert finished == [*range(rows)]
