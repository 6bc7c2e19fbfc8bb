"""Setting a resource up once for all that use it in this process, as one rivers repository would."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import rivers as rs


@dataclass(slots=True)
class _Open:
    holder: rs.CodeRepository
    users: int = 0


_open: dict[int, _Open] = {}
_lock = threading.RLock()


@contextmanager
def opened(key: str, resource: object, storage: rs.Storage) -> Iterator[None]:
    with _lock:
        if id(resource) not in _open:
            # A repository of nothing else leaves it to rivers which kinds of resource are set up, and how.
            holder = rs.CodeRepository([], resources={key: resource})
            holder.resolve(storage)
            _open[id(resource)] = _Open(holder)
        entry = _open[id(resource)]
        entry.users += 1
    try:
        yield
    finally:
        with _lock:
            entry.users -= 1
            if not entry.users:
                _open.pop(id(resource)).holder.shutdown()


@contextmanager
def setup_skipped(resources: Iterable[object]) -> Iterator[None]:
    """Resolving a repository would set up again the resources that are open already."""
    with _lock:
        hidden = [vars(resource) for resource in resources if "setup" not in vars(resource)]
        for attributes in hidden:
            attributes["setup"] = lambda: None
        try:
            yield
        finally:
            for attributes in hidden:
                attributes.pop("setup", None)
