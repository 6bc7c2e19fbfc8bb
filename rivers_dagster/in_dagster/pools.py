"""rivers' pool limits, kept with file locks.

A Dagster op claims one slot of one pool, whose limit is a setting of the instance. A rivers asset claims any
number of slots of several pools, whose limits are in the code. The locks end with their process.
"""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from hashlib import sha256
from itertools import islice
from pathlib import Path

from filelock import FileLock, Timeout

from rivers_dagster.errors import RiversDagsterError

_PAUSE_SECONDS = 0.1


@contextmanager
def claimed(
    folder: Path, slots: Mapping[str, int], limits: Mapping[str, int], say: Callable[[str], None]
) -> Iterator[None]:
    """Wait for the slots of each pool that has a limit."""
    with ExitStack() as held:
        # Every step takes its pools in the same order, so no two wait for each other.
        for pool in sorted(slots):
            limit = limits.get(pool, -1)
            if 0 <= limit < slots[pool]:
                raise RiversDagsterError(
                    f"This step claims {slots[pool]} slots of pool {pool!r}, whose limit is {limit}."
                )
            if limit >= 0:
                place = folder / sha256(pool.encode()).hexdigest()
                announce = partial(say, f"Waiting for a slot in pool {pool!r}.")
                held.enter_context(_claim(place, slots[pool], limit, announce))
        yield


def _claim(folder: Path, wanted: int, limit: int, announce: Callable[[], None]) -> ExitStack:
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as taken:
        # One step gathers slots at a time: two could each hold half of what both need.
        with FileLock(folder / "queue"):
            free = _free_slots(folder, limit, announce)
            for lock in islice(free, wanted):
                taken.callback(lock.release)
        return taken.pop_all()


def _free_slots(folder: Path, limit: int, announce: Callable[[], None]) -> Iterator[FileLock]:
    locks = [FileLock(folder / str(number)) for number in range(limit)]
    waited = False
    while True:
        for lock in locks:
            if not lock.is_locked:
                with suppress(Timeout):
                    lock.acquire(blocking=False)
                    yield lock
        if not waited:
            announce()
        waited = True
        time.sleep(_PAUSE_SECONDS)
