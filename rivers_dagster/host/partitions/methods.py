"""What projects build on top of their partitions definitions."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from types import SimpleNamespace
from typing import Any

import rivers as rs

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph.partitions import MultiKeys, Partitions, TimeWindows
from rivers_dagster.host.partitions.definitions import (
    AnyPartitions,
    definition_of,
    describe,
    last_partition_key,
    partition_keys,
    periods,
    time_window,
)
from rivers_dagster.host.triggers.requests import AddPartitions, DeletePartitions

_SUBCLASSES: set[tuple[type, Partitions]] = set()


def cron_schedule(
    partitions: AnyPartitions,
    minute_of_hour: int | None = None,
    hour_of_day: int | None = None,
    day_of_week: int | None = None,
    day_of_month: int | None = None,
) -> str:
    """The cron expression of time windows, with these fields in the place of its own."""
    windows = describe(partitions)
    if not isinstance(windows, TimeWindows) or windows.cron is None:
        raise RiversDagsterError("Only time windows on a cron schedule have a cron expression.")
    given = (minute_of_hour, hour_of_day, day_of_month, None, day_of_week)
    if all(field is None for field in given):
        return windows.cron
    # As in Dagster, monthly windows pass over a day of the week, and weekly ones a day of the month.
    return " ".join(
        old if new is None or old == "*" else str(new)
        for old, new in zip(windows.cron.split(), given, strict=True)
    )


class _Kind(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, rs.PartitionsDefinition) and cls.holds(describe(value))

    def holds(cls, partitions: Partitions) -> bool:
        return cls.__name__ in (type(partitions).__name__.removesuffix("Keys"), periods.get(partitions))


def partitions_kind(name: str) -> Any:
    """For `isinstance`, the class that Dagster calls `<name>PartitionsDefinition`."""
    return _Kind(name, (), {})


class _GivesDefinition(_Kind):
    def __call__(cls, *arguments: Any, **options: Any) -> Any:
        made = super().__call__(*arguments, **options)
        definition = made if isinstance(made, rs.PartitionsDefinition) else made.definition
        _SUBCLASSES.add((cls, describe(definition)))
        return definition

    def holds(cls, partitions: Partitions) -> bool:
        return (cls, partitions) in _SUBCLASSES


def partitions_base(build: Callable[..., rs.PartitionsDefinition]) -> Any:
    """A base class, as rivers' definitions cannot be one. Calling a subclass gives what `build` makes."""

    class Base(metaclass=_GivesDefinition):
        def __new__(cls, *arguments: Any, **options: Any) -> Any:
            return build(*arguments, **options) if "__new__" in vars(cls) else super().__new__(cls)

        def __init__(self, *arguments: Any, **options: Any) -> None:
            self.definition = build(*arguments, **options)

    return Base


def dimension(partitions: AnyPartitions, dimension_name: str) -> rs.PartitionsDefinition:
    described = describe(partitions)
    parts = dict(described.dimensions) if isinstance(described, MultiKeys) else {}
    if dimension_name not in parts:
        raise RiversDagsterError(f"These partitions have no dimension {dimension_name!r}.")
    return definition_of(parts[dimension_name])


def first_partition_key(
    partitions: AnyPartitions, current_time: datetime | None = None, *lookup: Any
) -> str | None:
    return next(iter(partition_keys(partitions, current_time, *lookup)), None)


def partition_methods(value: Any) -> Any:
    """Gives a rivers definition the methods of Dagster's. Any other value stays as it is."""
    if not isinstance(value, rs.PartitionsDefinition):
        return value
    return SimpleNamespace(
        get_partition_keys=partial(_listed, partition_keys, value),
        get_first_partition_key=partial(_listed, first_partition_key, value),
        get_last_partition_key=partial(_listed, last_partition_key, value),
        has_partition_key=lambda partition_key, *more, **named: (
            partition_key in _listed(partition_keys, value, *more, **named)
        ),
        time_window_for_partition_key=lambda partition_key: time_window(value, [partition_key]),
        get_cron_schedule=partial(cron_schedule, value),
        get_partitions_def_for_dimension=partial(dimension, value),
        build_add_request=lambda partition_keys: AddPartitions(getattr(value, "name", ""), partition_keys),
        build_delete_request=lambda partition_keys: DeletePartitions(
            getattr(value, "name", ""), partition_keys
        ),
    )


def _listed(
    keys: Callable[..., Any],
    value: Any,
    current_time: datetime | None = None,
    dynamic_partitions_store: Any = None,
) -> Any:
    lookup = [dynamic_partitions_store.get_dynamic_partitions] if dynamic_partitions_store else []
    return keys(value, current_time, *lookup)
