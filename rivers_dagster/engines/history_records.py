"""An instance's runs and asset events, in terms common to both engines. Times are POSIX seconds."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol


class PastRun(NamedTuple):
    id: str
    requested: float
    started: float
    ended: float | None
    by_condition: bool
    assets: Collection[str]
    """Those that it was to materialize."""
    partition: str | None
    tags: Mapping[str, str]


class PastEvent(NamedTuple):
    """A materialization or an observation."""

    at: float
    run_id: str
    partition: str | None
    data_version: str | None
    is_observation: bool


class HistoryReader(Protocol):
    def events(self, key: str) -> Iterator[PastEvent]:
        """Newest first, and read only as far as they are taken."""

    def partitions_before(self, key: str, moment: float) -> Collection[str]: ...

    def runs(self, since: float) -> Iterable[PastRun]: ...

    def failed_checks(self, key: str) -> Iterable[tuple[str, str]]:
        """The run and the name of each recent check of the asset that did not pass."""


@dataclass(frozen=True)
class History:
    start: float
    end: float
    """Between these two, nothing is left out."""
    runs: Mapping[str, PastRun]
    events: Mapping[str, Sequence[PastEvent]]
    """Oldest first. An asset that had events before `start` has at least one of them here."""
    built: Mapping[str, Collection[str]]
    """The partitions that each partitioned asset had at `start`."""
    failed_checks: Mapping[tuple[str, str], frozenset[str]]
    """By asset and run."""
