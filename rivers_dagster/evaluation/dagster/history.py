"""When each partition of an asset was last updated. It is kept only where a legacy policy reads it."""

from collections.abc import Iterable
from math import inf
from typing import NamedTuple

from rivers_dagster.evaluation.records import Tags

_VERSIONS_KEPT = 8
"""Of an observed partition. A return to a version older than these counts as a change."""


class Entry(NamedTuple):
    at: float
    version: str | None
    """Set for an observation, which is an update only if it brings another version."""
    ran_with: tuple[str, ...]
    """The asset's children that were in the same run."""
    tags: Tags
    """Those of the run's tags that a child's rule asks for."""


class History:
    __slots__ = ("children", "entries", "is_kept", "latest", "wanted_tags")

    def __init__(self) -> None:
        self.is_kept = False
        self.children: set[str] = set()
        self.wanted_tags: set[tuple[str, str]] = set()
        self.entries: dict[int, list[Entry]] = {}
        """By the position of the partition, oldest first."""
        self.latest = -inf

    def entry(self, at: float, version: str | None, in_run: Iterable[str], tags: Tags) -> Entry:
        ran_with = tuple(sorted(self.children.intersection(in_run))) if self.children else ()
        return Entry(at, version, ran_with, tuple(each for each in tags if each in self.wanted_tags))

    def add(self, position: int, entry: Entry) -> None:
        earlier = self.entries.get(position, []) if entry.version is not None else []
        if not earlier or earlier[-1].version != entry.version:
            self.entries[position] = [*earlier[1 - _VERSIONS_KEPT :], entry]
            self.latest = max(self.latest, entry.at)

    def last(self, position: int) -> Entry:
        return self.entries[position][-1] if position in self.entries else _NEVER

    def updated_at(self, position: int) -> float:
        return self.last(position).at

    def has_changed(self, position: int, since: float) -> bool:
        last = self.last(position)
        if last.at <= since or last.version is None:
            return last.at > since
        return last.version not in [each.version for each in self.entries[position] if each.at <= since][-1:]


_NEVER = Entry(-inf, None, (), ())
