"""Partition sets, and the mappings between an asset's partitions and its dep's."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import StrEnum, auto
from typing import Protocol

from rivers_dagster.conditions.tree import UserCode


@dataclass(frozen=True, slots=True)
class TimeWindows:
    start: datetime
    """Naive wall time in `timezone`, as is `end`."""
    fmt: str
    cron: str | None = None
    interval: timedelta | None = None
    """Set in place of `cron`, by rivers only."""
    end: datetime | None = None
    timezone: str = "UTC"
    end_offset: int = 0
    """Windows listed past the last closed one. rivers always lists the open one, so it reads as 1."""
    exclusions: tuple[str, ...] = ()
    """Crons and moments whose windows Dagster leaves out."""
    origin: "TimeWindows | None" = None
    """In a port to rivers, Dagster's windows. The project's code still goes by their zone and offset."""


@dataclass(frozen=True, slots=True)
class StaticKeys:
    keys: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class DynamicKeys:
    name: str


@dataclass(frozen=True, slots=True)
class MultiKeys:
    dimensions: tuple[tuple[str, "Partitions"], ...]
    """Sorted by name."""


Partitions = TimeWindows | StaticKeys | DynamicKeys | MultiKeys


def time_dimension(partitions: Partitions | None) -> TimeWindows | None:
    if isinstance(partitions, MultiKeys):
        return next((part for _, part in partitions.dimensions if isinstance(part, TimeWindows)), None)
    return partitions if isinstance(partitions, TimeWindows) else None


def with_end_offset(partitions: Partitions, end_offset: int) -> Partitions:
    if isinstance(partitions, MultiKeys):
        return MultiKeys(
            tuple((name, with_end_offset(each, end_offset)) for name, each in partitions.dimensions)
        )
    return replace(partitions, end_offset=end_offset) if isinstance(partitions, TimeWindows) else partitions


class MappingKind(StrEnum):
    IDENTITY = auto()
    ALL = auto()
    LAST = auto()
    TIME_WINDOW = auto()
    """The dep's windows that overlap this one, with each end moved by its offset."""
    STATIC = auto()
    SPECIFIC = auto()
    MULTI = auto()
    MULTI_TO_SINGLE = auto()
    FOR_KEYS = auto()
    SUBSET = auto()
    OPAQUE = auto()
    """A user's subclass."""


@dataclass(frozen=True, slots=True)
class PartitionMapping:
    kind: MappingKind
    start_offset: int = 0
    end_offset: int = 0
    allow_absent: bool = False
    """For `TIME_WINDOW`: windows outside the dep's range are passed over."""
    pairs: tuple[tuple[str, str], ...] = ()
    """For `STATIC`: (this asset's key, the dep's key)."""
    keys: tuple[str, ...] = ()
    """For `SPECIFIC` and `FOR_KEYS`."""
    dimension: str | None = None
    """For `MULTI_TO_SINGLE`."""
    dimensions: tuple[tuple[str, str, "PartitionMapping"], ...] = ()
    """For `MULTI`: (the dep's dimension, this asset's dimension, their mapping)."""
    user_code: UserCode | None = field(default=None, compare=False)
    """For `OPAQUE`: holds a `KeyMapping`, if the subclass can be called."""


class KeyMapping(Protocol):
    def with_dynamic_keys(self, lookup: Callable[[str], Sequence[str]]) -> "KeyMapping": ...

    def upstream(self, keys: Sequence[str]) -> Iterable[str]: ...

    def downstream(self, keys: Sequence[str]) -> Iterable[str]: ...

    def reads_nonexistent(self, keys: Sequence[str]) -> bool: ...
