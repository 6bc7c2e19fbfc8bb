"""The methods, subclasses and `isinstance` tests of Dagster's partitions definitions, for rivers' own."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from types import SimpleNamespace
from typing import Any, TypeVar

import rivers as rs

from rivers_dagster.compat.partitions.constructors import periods
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph.partitions import MultiKeys, Partitions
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
from rivers_dagster.host.triggers.requests import AddPartitions, DeletePartitions

Keys = TypeVar("Keys")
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
    if not isinstance(value, rs.PartitionsDefinition):
        return value
    return SimpleNamespace(
        get_partition_keys=partial(_call_with_store, partition_keys, value),
        get_first_partition_key=partial(_call_with_store, first_partition_key, value),
        get_last_partition_key=partial(_call_with_store, last_partition_key, value),
        has_partition_key=lambda partition_key, *more, **named: (
            partition_key in _call_with_store(partition_keys, value, *more, **named)
        ),
        time_window_for_partition_key=lambda partition_key: time_window(value, [partition_key]),
        get_cron_schedule=partial(cron_schedule, value),
        get_partitions_def_for_dimension=partial(dimension, value),
        build_add_request=lambda partition_keys: AddPartitions(getattr(value, "name", ""), partition_keys),
        build_delete_request=lambda partition_keys: DeletePartitions(
            getattr(value, "name", ""), partition_keys
        ),
    )


def _call_with_store(
    keys: Callable[..., Keys],
    value: rs.PartitionsDefinition,
    current_time: datetime | None = None,
    dynamic_partitions_store: Host | None = None,
) -> Keys:
    lookup = [dynamic_partitions_store.get_dynamic_partitions] if dynamic_partitions_store else []
    return keys(value, current_time, *lookup)
