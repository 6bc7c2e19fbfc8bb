"""Comparing the partition keys that the engines list for each asset."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from rivers_dagster.engine import Engine
from rivers_dagster.findings import Finding, Rule, Severity
from rivers_dagster.graph import Asset, DynamicKeys, MultiKeys, Partitions, StaticKeys, TimeWindows
from rivers_dagster.verification.snapshot import Snapshot
from rivers_dagster.verification.wording import lost_and_gained, some

KEYS_DIFFER = Rule("partition-keys-differ", Severity.ERROR, "An asset's partition keys differ.")
ZONE_DIFFERS = Rule(
    "partition-zone-differs", Severity.WARNING, "The same keys stand for windows in another time zone."
)
OPEN_WINDOW = Rule(
    "open-window-listed", Severity.INFO, "One side also lists the time window that has not closed yet."
)
LATER_WINDOWS = Rule(
    "later-windows-listed",
    Severity.WARNING,
    "rivers lists windows that Dagster does not list yet.",
)

_KINDS = {
    type(None): "no partitions",
    TimeWindows: "time partitions",
    StaticKeys: "static partitions",
    DynamicKeys: "dynamic partitions",
    MultiKeys: "multi-dimensional partitions",
}


def compare_partitions(before: Snapshot, after: Snapshot) -> Iterator[Finding]:
    """Assets that share their partitions on both sides are compared, and reported, once."""
    by_identity: dict[tuple[int, int], list[Asset]] = defaultdict(list)
    for key, old in before.graph.assets.items():
        if key in after.graph.assets:
            by_identity[id(old.partitions), id(after.graph.assets[key].partitions)].append(old)
    # Hashing static partitions walks their keys, so it is done once for each object.
    groups: dict[tuple[Partitions | None, Partitions | None], list[Asset]] = defaultdict(list)
    for assets in by_identity.values():
        groups[assets[0].partitions, after.graph.assets[assets[0].key].partitions] += assets
    for (was, now), assets in groups.items():
        for rule, change in _changes(was, now, before, after):
            message = f"{some(asset.key for asset in assets)}: {change}."
            yield rule.finding(message, assets[0].location, assets[0].key)


def _changes(
    old: Partitions | None, new: Partitions | None, before: Snapshot, after: Snapshot
) -> Iterator[tuple[Rule, str]]:
    if type(old) is not type(new):
        yield KEYS_DIFFER, f"{_KINDS[type(old)]} before, and {_KINDS[type(new)]} afterwards"
    elif isinstance(old, TimeWindows) and isinstance(new, TimeWindows):
        yield from _windows(old, new, before, after)
    elif isinstance(old, StaticKeys) and isinstance(new, StaticKeys):
        if (change := lost_and_gained(old.keys, new.keys)) and not _is_escaped(old, new, before, after):
            yield KEYS_DIFFER, f"the list of keys {change}"
    elif isinstance(old, DynamicKeys) and isinstance(new, DynamicKeys):
        if old.name != new.name:
            yield KEYS_DIFFER, f"the keys come from the set {new.name!r}, where they came from {old.name!r}"
    elif isinstance(old, MultiKeys) and isinstance(new, MultiKeys):
        was, now = dict(old.dimensions), dict(new.dimensions)
        if change := lost_and_gained(was, now):
            yield KEYS_DIFFER, f"the list of dimensions {change}"
        for name in sorted(was.keys() & now.keys()):
            for rule, inner in _changes(was[name], now[name], before, after):
                yield rule, f"in the dimension {name}, {inner}"


def _is_escaped(old: StaticKeys, new: StaticKeys, before: Snapshot, after: Snapshot) -> bool:
    """A port escapes the characters that rivers refuses in a key. Its functions get the key as it was."""
    from rivers_dagster.host.storage.dynamic_partitions import escape

    sides = (after, new, old), (before, old, new)
    return any(side.is_assembled and {*own.keys} == {*map(escape, other.keys)} for side, own, other in sides)


def _windows(
    old: TimeWindows, new: TimeWindows, before: Snapshot, after: Snapshot
) -> Iterator[tuple[Rule, str]]:
    (was, unused_before), (now, unused) = _keys_that_run(old, before), _keys_that_run(new, after)
    has_zones = all(
        one.origin or side.graph.engine is Engine.DAGSTER for one, side in ((old, before), (new, after))
    )
    if bool(old.origin) != bool(new.origin) and has_zones:
        yield from _also_listed(unused or unused_before, "afterwards" if new.origin else "before")
    old, new = old.origin or old, new.origin or new
    if old.timezone != new.timezone:
        rule = KEYS_DIFFER if has_zones else ZONE_DIFFERS
        yield rule, f"the windows were in {old.timezone}, and are in {new.timezone} afterwards"
    shared = min(len(was), len(now))
    is_growing = _is_growing(old) and _is_growing(new)
    if was[:shared] != now[:shared] or (len(was) != len(now) and not is_growing):
        yield KEYS_DIFFER, f"the list of keys {lost_and_gained(was, now) or 'is in another order'}"
    elif is_growing and (old.end is None) != (new.end is None):
        yield (
            KEYS_DIFFER,
            f"the last window ended {old.end or 'never'}, and ends {new.end or 'never'} afterwards",
        )
    elif not has_zones and {old.end_offset, new.end_offset} == {0, 1} and abs(len(was) - len(now)) <= 2:
        yield _open_window("afterwards" if new.end_offset else "before")
    elif old.end_offset != new.end_offset and len(was) != len(now):
        # With equal offsets, one more key means only that a window closed between the two listings.
        yield KEYS_DIFFER, f"the list of keys {lost_and_gained(was, now)}"


def _keys_that_run(windows: TimeWindows, side: Snapshot) -> tuple[Sequence[str], list[str]]:
    """As the project's functions see them, and then those that rivers lists and a port refuses."""
    listed = side.keys[windows]
    if (origin := windows.origin) is None:
        return listed, []
    from rivers_dagster.host.partitions.definitions import partition_keys, rivers_text

    known, own = set(listed), {rivers_text(origin, key): key for key in partition_keys(origin)}
    return [key for text, key in own.items() if text in known], [text for text in listed if text not in own]


def _also_listed(unused: Sequence[str], side: str) -> Iterator[tuple[Rule, str]]:
    if len(unused) > 2:
        message = f"rivers also lists {some(unused)}. No condition asks for them, and a run for one fails"
        yield LATER_WINDOWS, message
    elif unused:
        yield _open_window(side)


def _open_window(side: str) -> tuple[Rule, str]:
    return OPEN_WINDOW, f"the keys are the same, but the window that is still open is listed only {side}"


def _is_growing(windows: TimeWindows) -> bool:
    return windows.end is None or windows.end > datetime.now(UTC).replace(tzinfo=None)
