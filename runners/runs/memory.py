"""Refusing a run that cannot fit in memory, before anything is allocated."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from hybridneat.plugins import Encoding, SettingError, Substrate

_COPIES = 4  # parents, offspring, their networks, and the generation kept for a checkpoint
_BYTES_PER_LINK = 120  # the wiring, the CPPN's queries, and the work of building them
_BYTES_PER_INDIVIDUAL = 4000
_BYTES_PER_GENERATION = 500


def memory_limit() -> int:
    """Return the bytes of this machine, or of its container if that has less."""
    limit = int(psutil.virtual_memory().total)
    with suppress(OSError, ValueError):
        limit = min(limit, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return limit


def estimate(
    substrate: Substrate, encodings: Sequence[type[Encoding]], population: int, generations: int
) -> int:
    """Return about how many bytes a run needs at its peak."""
    links = substrate.link_count
    genome = links * max(encoding.bytes_per_link for encoding in encodings)
    individuals = population * (_COPIES * genome + _BYTES_PER_INDIVIDUAL)
    return individuals + links * _BYTES_PER_LINK + generations * _BYTES_PER_GENERATION


def check_memory(
    substrate: Substrate, encodings: Sequence[type[Encoding]], population: int, generations: int
) -> None:
    needed, limit = estimate(substrate, encodings, population, generations), memory_limit()
    if needed > limit:
        raise SettingError(
            f"This run needs about {needed // 10**8 / 10:,} GB of memory ({population:,} networks "
            f"of {substrate.link_count:,} links, for {generations:,} generations), and there are "
            f"{limit / 1e9:.1f} GB. Use a smaller population, substrate or number of generations."
        )
