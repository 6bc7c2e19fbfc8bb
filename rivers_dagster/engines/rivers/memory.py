"""Letting rivers' in-memory IO handler reach across the processes that Dagster gives each step."""

import math
import pickle
from collections import UserDict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

import cloudpickle
import rivers as rs

from rivers_dagster.engines.rivers.thread_overrides import ThreadOverrides


class Values:
    """What one run sees of the values kept in a folder, which later runs and other processes share."""

    def __init__(self, folder: Path, titles: Mapping[str, str]) -> None:
        """`titles` name each asset in the folder, where two repositories may both have one of its name."""
        self._folder = folder
        self._titles = titles
        self._written: dict[str, object] = {}

    def _file(self, key: str) -> Path:
        name = key
        while name and name not in self._titles:
            name = name.rpartition("/")[0]
        title = ascii((self._titles.get(name), key.removeprefix(name)))
        return self._folder / f"{sha256(title.encode()).hexdigest()}.pickle"

    def __contains__(self, key: str) -> bool:
        return key in self._written or self._file(key).exists()

    def __getitem__(self, key: str) -> object:
        return self._written[key] if key in self._written else pickle.loads(self._file(key).read_bytes())

    def __setitem__(self, key: str, value: object) -> None:
        self._written[key] = value
        try:
            data = cloudpickle.dumps(value)
        except Exception:
            # rivers never pickles these values, so this is no error until another process asks for one.
            self._file(key).unlink(missing_ok=True)
            return
        self._folder.mkdir(parents=True, exist_ok=True)
        draft = self._folder / f"{uuid4().hex}.draft"
        draft.write_bytes(data)
        draft.replace(self._file(key))

    def written(self, name: str, partition: rs.PartitionContext | None) -> object:
        """What this run stored for the asset in this process, if anything."""
        return self._written.get(rs.InMemoryIOHandler._storage_key(name, partition))

    def stored_at(self, name: str, partition: rs.PartitionContext) -> float:
        """When the value was last written, or 0 if there is none."""
        key = rs.InMemoryIOHandler._storage_key(name, partition)
        if self._file(key).exists():
            return self._file(key).stat().st_mtime_ns
        return math.inf if key in self._written else 0

    def discard(self, key: str) -> None:
        self._written.pop(key, None)
        self._file(key).unlink(missing_ok=True)


class _NoValue(KeyError):
    def __str__(self) -> str:
        return (
            f"No value of {self.args[0]!r} is stored. Materialize it first. If it has been, its value cannot "
            "be pickled, or is part of a single-run backfill's one value. Give the asset an io_handler."
        )


_overrides = ThreadOverrides[tuple[Values, Callable[[str], bool]]]()


class _Backed(UserDict[str, Any]):
    """A handler's own dict, with the values of the step that is running behind it."""

    def _behind(self, key: str) -> Values | None:
        override = _overrides.get(self.data)
        return override[0] if override and override[1](key) else None

    def __contains__(self, key: Any) -> bool:
        return key in self.data or key in (self._behind(key) or ())

    def __getitem__(self, key: str) -> Any:
        if (values := self._behind(key)) and key in values:
            return values[key]
        if key not in self.data and _overrides.get(self.data):
            raise _NoValue(key)
        return self.data[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self.data[key] = value
        if values := self._behind(key):
            values[key] = value

    def __delitem__(self, key: str) -> None:
        self.data.pop(key, None)
        if values := self._behind(key):
            values.discard(key)


@contextmanager
def backed(handlers: Iterable[Any], values: Values, is_shared: Callable[[str], bool]) -> Iterator[None]:
    """Have the in-memory handlers among `handlers` read and write through to `values`.

    Their keys are `asset` or `asset/partition`. Steps in other threads may be using the same handlers.
    """
    with ExitStack() as stack:
        for handler in {
            id(each): each for each in handlers if isinstance(each, rs.InMemoryIOHandler)
        }.values():
            private: Any = handler
            if not isinstance(own := private._storage, _Backed):
                wrapper = _Backed()
                wrapper.data, private._storage = own, wrapper
            stack.enter_context(_overrides.set(private._storage.data, (values, is_shared)))
        yield
