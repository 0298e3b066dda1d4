"""Refusing a run that cannot fit in memory, before anything is allocated."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from hybridneat.plugins import SettingError
from hybridneat.runners.runs.plan import Plan

_COPIES = 4  # parents, offspring, their networks, and the generation kept for a checkpoint
_BYTES_PER_LINK = 120  # the wiring, the CPPN's queries, and the work of building them
_BYTES_PER_INDIVIDUAL = 4000
_BYTES_PER_GENERATION = 500


def _control_groups(root: Path) -> Iterator[Path]:
    """Yield the files in which Linux limits a container or a scheduler's job, at every level."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers or "memory" in controllers.split(","):
                file = "memory.limit_in_bytes" if controllers else "memory.max"
                top, own = root / "sys/fs/cgroup" / controllers, Path(group.lstrip("/"))
                yield from (top / level / file for level in (own, *own.parents))


def shared_limit(root: Path = Path("/")) -> int:
    """Return the bytes that this process and its workers have between them."""
    limits = [int(psutil.virtual_memory().total)]
    for file in _control_groups(root):
        with suppress(OSError, ValueError):  # it is absent, or says "max"
            limits.append(int(file.read_text()))
    return min(limits)


def _process_limits() -> Iterator[int]:
    """Yield what `ulimit` leaves to this process."""
    process = psutil.Process()
    for name, used in (("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")):
        if hasattr(psutil, name) and (limit := process.rlimit(getattr(psutil, name))[0]) >= 0:
            yield max(0, limit - getattr(process.memory_info(), used))


def estimate(plan: Plan) -> int:
    """Return about how many bytes a run needs at its peak."""
    links, settings = plan.problem.substrate.link_count, plan.settings
    genome = links * max(stage.encoding.bytes_per_link for stage in plan.stages)
    individuals = settings.population * (_COPIES * genome + _BYTES_PER_INDIVIDUAL)
    return individuals + links * _BYTES_PER_LINK + settings.generations * _BYTES_PER_GENERATION


def check_memory(plan: Plan) -> None:
    needed, limit = estimate(plan), min([shared_limit(), *_process_limits()])
    if needed > limit:
        settings, links = plan.settings, plan.problem.substrate.link_count
        raise SettingError(
            f"This run needs about {needed // 10**9:,}.{needed // 10**8 % 10} GB of memory "
            f"({settings.population:,} networks of {links:,} links, for {settings.generations:,} "
            f"generations), and this process may use {limit / 1e9:.1f} GB. Use a smaller "
            "population, substrate or number of generations."
        )
