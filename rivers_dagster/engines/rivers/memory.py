"""Letting rivers' in-memory IO handler reach across the processes that Dagster gives each step."""

import pickle
from collections import UserDict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

import cloudpickle
import rivers as rs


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

    def discard(self, key: str) -> None:
        self._written.pop(key, None)
        self._file(key).unlink(missing_ok=True)


class _NoValue(KeyError):
    def __str__(self) -> str:
        return (
            f"No value of {self.args[0]!r} is stored. Materialize it first. If it has been, its value cannot "
            "be pickled: give the asset an io_handler, or run both steps with the in-process executor."
        )


class _Backed(UserDict[str, Any]):
    """A handler's own dict, with `values` behind it."""

    def __init__(self, data: dict[str, Any], values: Values, is_shared: Callable[[str], bool]) -> None:
        self.data = data
        self._values = values
        self._is_shared = is_shared

    def __contains__(self, key: Any) -> bool:
        return key in self.data or (self._is_shared(key) and key in self._values)

    def __getitem__(self, key: str) -> Any:
        if self._is_shared(key) and key in self._values:
            return self._values[key]
        if key not in self.data:
            raise _NoValue(key)
        return self.data[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self.data[key] = value
        if self._is_shared(key):
            self._values[key] = value

    def __delitem__(self, key: str) -> None:
        self.data.pop(key, None)
        self._values.discard(key)


@contextmanager
def backed(handlers: Iterable[object], values: Values, is_shared: Callable[[str], bool]) -> Iterator[None]:
    """Have the in-memory handlers among `handlers` read and write through to `values`.

    Their keys are `asset` or `asset/partition`.
    """
    found: list[Any] = list({id(h): h for h in handlers if isinstance(h, rs.InMemoryIOHandler)}.values())
    originals = [getattr(handler._storage, "data", handler._storage) for handler in found]
    for handler, data in zip(found, originals, strict=True):
        handler._storage = _Backed(data, values, is_shared)
    try:
        yield
    finally:
        for handler, data in zip(found, originals, strict=True):
            handler._storage = data
