"""Converting partitions definitions and keys between Dagster's form and rivers'.

What a rivers definition has no field for, such as the time zone, is kept here and returned by `describe`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cache
from itertools import product
from typing import NamedTuple, Self

import rivers as rs

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import DynamicKeys, MultiKeys, Partitions, StaticKeys, TimeWindows
from rivers_dagster.host.annotations import ByIdentity
from rivers_dagster.host.partitions import rivers_windows
from rivers_dagster.host.partitions.windows import TimeWindow, grid
from rivers_dagster.host.storage.dynamic_partitions import escape, unescape

AnyPartitions = Partitions | rs.PartitionsDefinition
DynamicLookup = Callable[[str], Sequence[str]]
"""Gives the present keys of the dynamic partitions with that name."""

# By identity: two definitions that differ in time zone alone are equal to rivers.
_described: ByIdentity[Partitions] = ByIdentity()


class DimensionKey(NamedTuple):
    dimension_name: str
    partition_key: str


class _MatchesDagstersClass(type):
    def __instancecheck__(cls, value: object) -> bool:
        """A ported IO manager gets Dagster's own keys from a bridged asset."""
        return isinstance(value, str) and hasattr(value, "keys_by_dimension")


class MultiPartitionKey(str, metaclass=_MatchesDagstersClass):
    """The keys of all dimensions joined by `|`, in the order of the dimensions' names."""

    keys_by_dimension: dict[str, str]

    def __new__(cls, keys_by_dimension: Mapping[str, str]) -> Self:
        keys = dict(sorted(keys_by_dimension.items()))
        self = super().__new__(cls, "|".join(keys.values()))
        self.keys_by_dimension = keys
        return self

    @property
    def dimension_keys(self) -> list[DimensionKey]:
        return [DimensionKey(*item) for item in self.keys_by_dimension.items()]

    def __getnewargs__(self) -> tuple[dict[str, str]]:  # type: ignore[override]
        return (self.keys_by_dimension,)


def rivers_partitions(partitions: Partitions) -> rs.PartitionsDefinition:
    definition = _build(partitions)
    _described.attach(definition, partitions)
    return definition


@cache
def definition_of(partitions: Partitions) -> rs.PartitionsDefinition:
    """Like `rivers_partitions`, but returns one object for all equal partitions."""
    return rivers_partitions(partitions)


def _build(partitions: Partitions) -> rs.PartitionsDefinition:
    match partitions:
        case TimeWindows():
            return rivers_windows.to_rivers(partitions)
        case StaticKeys(()):
            # rivers refuses an empty list, but not a dynamic set that nobody adds to.
            return rs.PartitionsDefinition.dynamic("rivers_dagster_no_keys")
        case StaticKeys(keys):
            return rs.PartitionsDefinition.static_([escape(key) for key in keys])
        case DynamicKeys(name):
            return rs.PartitionsDefinition.dynamic(name)
        case MultiKeys(dimensions):
            return rs.PartitionsDefinition.multi({name: _build(part) for name, part in dimensions})


def describe(partitions: AnyPartitions) -> Partitions:
    """The neutral model of a rivers definition."""
    if not isinstance(partitions, rs.PartitionsDefinition):
        return partitions
    if (described := _described.get(partitions)) is not None:
        return described
    match partitions:
        case rs.PartitionsDefinition.Static():
            return StaticKeys(tuple(map(unescape, partitions.keys)))
        case rs.PartitionsDefinition.Dynamic():
            return DynamicKeys(partitions.name)
        case rs.PartitionsDefinition.Multi():
            return MultiKeys(tuple((n, describe(p)) for n, p in sorted(dict(partitions.dimensions).items())))
    assert isinstance(partitions, rs.PartitionsDefinition.TimeWindow)
    interval = timedelta(seconds=partitions.interval_seconds) if partitions.interval_seconds else None
    return TimeWindows(
        partitions.start, partitions.fmt, partitions.cron_schedule, interval, partitions.end, end_offset=1
    )


def split_key(partitions: MultiKeys, key: str) -> MultiPartitionKey:
    names, parts = [name for name, _ in partitions.dimensions], key.split("|")
    if len(parts) != len(names):
        raise RiversDagsterError(f"{key!r} is no key of these partitions, which look like {'|'.join(names)}.")
    return MultiPartitionKey(dict(zip(names, parts, strict=True)))


def key_texts(partitions: AnyPartitions, keys: Iterable[rs.PartitionKey]) -> list[str]:
    """Dagster's names for the partitions in `keys`, each of which may hold several."""
    described = describe(partitions)
    texts: list[str] = []
    for key in keys:
        if isinstance(key, rs.PartitionKey.Set):
            texts += key_texts(described, key.keys)
        elif isinstance(key, rs.PartitionKey.Multi) and isinstance(described, MultiKeys):
            choices = {n: [_dagster_text(part, k) for k in key.keys[n]] for n, part in described.dimensions}
            texts += combinations(choices)
        elif isinstance(key, rs.PartitionKey.Single):
            texts += [_dagster_text(described, each) for each in key.key]
    return texts


def key_text(partitions: AnyPartitions, key: rs.PartitionKey) -> str:
    return key_texts(partitions, [key])[0]


def partition_tags(key: str) -> dict[str, str]:
    """The tags of a run of one partition."""
    dimensions = key.keys_by_dimension if isinstance(key, MultiPartitionKey) else {}
    return {"dagster/partition": str(key)} | {
        f"dagster/partition/{name}": dimensions[name] for name in dimensions
    }


def combinations(choices: Mapping[str, Sequence[str]]) -> list[str]:
    return [MultiPartitionKey(dict(zip(choices, keys, strict=True))) for keys in product(*choices.values())]


def _dagster_text(partitions: Partitions, key: str) -> str:
    if isinstance(partitions, TimeWindows):
        return rivers_windows.dagster_text(partitions, key)
    return unescape(key)


def rivers_text(partitions: Partitions, key: str) -> str:
    """rivers' name for a key of one dimension."""
    return rivers_windows.rivers_text(partitions, key) if isinstance(partitions, TimeWindows) else escape(key)


def rivers_key(partitions: AnyPartitions, key: str) -> rs.PartitionKey:
    described = describe(partitions)
    if not isinstance(described, MultiKeys):
        return rs.PartitionKey.single(rivers_text(described, key))
    keys = split_key(described, key).keys_by_dimension
    return rs.PartitionKey.multi({name: rivers_text(part, keys[name]) for name, part in described.dimensions})


def _no_lookup(name: str) -> Sequence[str]:
    raise RiversDagsterError(
        f"The keys of {name!r} are kept in storage. Ask `context.instance.get_dynamic_partitions` for them."
    )


def partition_keys(
    partitions: AnyPartitions, current_time: datetime | None = None, dynamic_keys: DynamicLookup = _no_lookup
) -> list[str]:
    """The keys that Dagster lists at that time."""
    match described := describe(partitions):
        case TimeWindows():
            windows = grid(described)
            until = windows.listed_until(windows.seconds(current_time) if current_time else None)
            return [windows.key(start) for start in windows.starts(windows.first, until)]
        case StaticKeys(keys):
            return list(keys)
        case DynamicKeys(name):
            return list(dynamic_keys(name))
        case MultiKeys(dimensions):
            return combinations({n: partition_keys(p, current_time, dynamic_keys) for n, p in dimensions})


def last_partition_key(
    partitions: AnyPartitions, current_time: datetime | None = None, dynamic_keys: DynamicLookup = _no_lookup
) -> str | None:
    if not isinstance(described := describe(partitions), TimeWindows):
        return next(reversed(partition_keys(described, current_time, dynamic_keys)), None)
    windows = grid(described)
    until = windows.listed_until(windows.seconds(current_time) if current_time else None)
    return windows.key(windows.shift(until, -1)) if until > windows.first else None


def _time_keys(partitions: Partitions, keys: Iterable[str]) -> tuple[TimeWindows, list[str]] | None:
    if isinstance(partitions, TimeWindows):
        return partitions, list(keys)
    if isinstance(partitions, MultiKeys):
        for name, part in partitions.dimensions:
            if isinstance(part, TimeWindows):
                return part, [split_key(partitions, key).keys_by_dimension[name] for key in keys]
    return None


def time_window(partitions: AnyPartitions, keys: Iterable[str]) -> TimeWindow:
    """From the start of the earliest of `keys` to the end of the latest."""
    if not (found := _time_keys(describe(partitions), keys)):
        raise RiversDagsterError("These partitions have no time windows.")
    windows = grid(found[0])
    starts = [windows.start_of(key) for key in found[1]]
    return TimeWindow(windows.moment(min(starts)), windows.moment(windows.after(max(starts))))


def require_keys(partitions: AnyPartitions, keys: Iterable[str]) -> None:
    """Refuse the time windows that rivers lists and Dagster does not, such as the one still open."""
    if not (found := _time_keys(describe(partitions), keys)) or found[0].cron is None:
        return
    windows = grid(found[0])
    until = windows.listed_until()
    for key in found[1]:
        if not windows.first <= windows.start_of(key) < until:
            raise RiversDagsterError(
                f"The partition {key!r} does not exist yet, or lies outside the definition: the last one is "
                f"{last_partition_key(found[0])!r} ({found[0].timezone}). "
                "To run a window before it closes, give the partitions an `end_offset`."
            )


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
