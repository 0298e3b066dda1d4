"""Dask distributed as a study's executor."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from hybridneat.plugins.errors import SettingError, import_extra

_CONNECT_SECONDS = 10


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """Yield an executor on the scheduler at `address`. Dask reruns a lost worker's jobs."""
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise SettingError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`, "
            "and give the tcp:// address that it prints."
        ) from None
    with client:
        yield client.get_executor(pure=False)
