"""The methods, subclasses and `isinstance` tests of Dagster's partitions definitions, for rivers' own."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha1
from typing import Any, NamedTuple

import rivers as rs

from rivers_dagster.compat.partitions.constructors import periods
from rivers_dagster.cron import zone
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph.partitions import MultiKeys, Partitions, TimeWindows
from rivers_dagster.host.instance import Host
from rivers_dagster.host.partitions.definitions import (
    AnyPartitions,
    DynamicLookup,
    cron_schedule,
    definition_of,
    describe,
    last_partition_key,
    partition_keys,
    time_window,
)
from rivers_dagster.host.partitions.windows import TimeWindow
from rivers_dagster.host.triggers.requests import AddPartitions, DeletePartitions

_SUBCLASSES: set[tuple[type, Partitions]] = set()


class _PartitionsClass(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, rs.PartitionsDefinition) and cls.matches(describe(value))

    def matches(cls, partitions: Partitions) -> bool:
        return cls.__name__ in (type(partitions).__name__.removesuffix("Keys"), periods.get(partitions))


def partitions_kind(name: str) -> type:
    """For `isinstance`, the class that Dagster calls `<name>PartitionsDefinition`."""
    return _PartitionsClass(name, (), {})


class _Subclassable(_PartitionsClass):
    def __call__(cls, *arguments: object, **options: object) -> Any:
        made = super().__call__(*arguments, **options)
        definition = made if isinstance(made, rs.PartitionsDefinition) else made.definition
        _SUBCLASSES.add((cls, describe(definition)))
        return definition

    def matches(cls, partitions: Partitions) -> bool:
        return (cls, partitions) in _SUBCLASSES


def partitions_base(build: Callable[..., rs.PartitionsDefinition]) -> Any:
    """A base class, as rivers' definitions cannot be one. Calling a subclass gives what `build` makes."""

    class Base(metaclass=_Subclassable):
        def __new__(cls, *arguments: object, **options: object) -> Any:
            return build(*arguments, **options) if "__new__" in vars(cls) else super().__new__(cls)

        def __init__(self, *arguments: object, **options: object) -> None:
            self.definition = build(*arguments, **options)

    return Base


def dimension(partitions: AnyPartitions, dimension_name: str) -> rs.PartitionsDefinition:
    described = describe(partitions)
    parts = dict(described.dimensions) if isinstance(described, MultiKeys) else {}
    if dimension_name not in parts:
        raise RiversDagsterError(f"These partitions have no dimension {dimension_name!r}.")
    return definition_of(parts[dimension_name])


def first_partition_key(
    partitions: AnyPartitions, current_time: datetime | None = None, *lookup: DynamicLookup
) -> str | None:
    return next(iter(partition_keys(partitions, current_time, *lookup)), None)


def partition_methods(value: Any) -> Any:
    """Gives a rivers definition the methods of Dagster's. Any other value stays as it is."""
    return _Methods(describe(value)) if isinstance(value, rs.PartitionsDefinition) else value


class _Dimension(NamedTuple):
    name: str
    partitions_def: "_Methods"


@dataclass(frozen=True)
class _Methods:
    """Unlike rivers' own definitions, it can be a dictionary's key."""

    partitions: Partitions

    def __getattr__(self, name: str) -> Any:
        if name not in ("name", "fmt", "timezone", "end_offset"):
            raise AttributeError(name)
        return getattr(self.partitions, name)

    @property
    def _windows(self) -> TimeWindows:
        if not isinstance(self.partitions, TimeWindows):
            raise RiversDagsterError("These partitions are not time windows.")
        return self.partitions

    @property
    def start(self) -> datetime:
        return self._windows.start.replace(tzinfo=zone(self._windows.timezone))

    @property
    def end(self) -> datetime | None:
        return self._windows.end and self._windows.end.replace(tzinfo=zone(self._windows.timezone))

    @property
    def cron_schedule(self) -> str | None:
        return self._windows.cron

    @property
    def partitions_defs(self) -> list[_Dimension]:
        parts = self.partitions.dimensions if isinstance(self.partitions, MultiKeys) else ()
        return [_Dimension(name, _Methods(part)) for name, part in parts]

    @property
    def partition_dimension_names(self) -> list[str]:
        return [each.name for each in self.partitions_defs]

    def get_partition_keys(
        self, current_time: datetime | None = None, dynamic_partitions_store: Host | None = None
    ) -> list[str]:
        return partition_keys(self.partitions, current_time, *_lookup(dynamic_partitions_store))

    def get_first_partition_key(self, *arguments: Any, **options: Any) -> str | None:
        return next(iter(self.get_partition_keys(*arguments, **options)), None)

    def get_last_partition_key(
        self, current_time: datetime | None = None, dynamic_partitions_store: Host | None = None
    ) -> str | None:
        return last_partition_key(self.partitions, current_time, *_lookup(dynamic_partitions_store))

    def has_partition_key(self, partition_key: str, *arguments: Any, **options: Any) -> bool:
        return partition_key in self.get_partition_keys(*arguments, **options)

    def get_num_partitions(self, *arguments: Any, **options: Any) -> int:
        return len(self.get_partition_keys(*arguments, **options))

    def time_window_for_partition_key(self, partition_key: str) -> TimeWindow:
        return time_window(self.partitions, [partition_key])

    def start_time_for_partition_key(self, partition_key: str) -> datetime:
        return self.time_window_for_partition_key(partition_key).start

    def end_time_for_partition_key(self, partition_key: str) -> datetime:
        return self.time_window_for_partition_key(partition_key).end

    def get_cron_schedule(self, *arguments: Any, **options: Any) -> str:
        return cron_schedule(self.partitions, *arguments, **options)

    def get_partitions_def_for_dimension(self, dimension_name: str) -> rs.PartitionsDefinition:
        return dimension(self.partitions, dimension_name)

    def build_add_request(self, partition_keys: Sequence[str]) -> AddPartitions:
        return AddPartitions(self.name, partition_keys)

    def build_delete_request(self, partition_keys: Sequence[str]) -> DeletePartitions:
        return DeletePartitions(self.name, partition_keys)

    def get_serializable_unique_identifier(self) -> str:
        """Dagster's own digest, as projects put it into the names of jobs."""
        if isinstance(self.partitions, MultiKeys):
            text = str(
                {name: part.get_serializable_unique_identifier() for name, part in self.partitions_defs}
            )
        elif isinstance(self.partitions, TimeWindows):
            text = (
                f"TimeWindowPartitionsDefinition(start={self.start.timestamp()}, "
                f"end={self.end and self.end.timestamp()}, timezone='{self.timezone}', fmt='{self.fmt}', "
                f"end_offset={self.end_offset}, cron_schedule='{self.cron_schedule}')"
            )
        else:
            text = json.dumps(self.get_partition_keys())
        return sha1(text.encode(), usedforsecurity=False).hexdigest()


def _lookup(store: Host | None) -> list[DynamicLookup]:
    return [store.get_dynamic_partitions] if store else []
