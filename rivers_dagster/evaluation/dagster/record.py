"""What Dagster's evaluator reads about an asset."""

from typing import NamedTuple

from rivers_dagster.evaluation.records import Flight, Record, Tags
from rivers_dagster.graph import Asset, AssetKind
from rivers_dagster.partitions.links import union
from rivers_dagster.partitions.spaces import Space


class Update(NamedTuple):
    stamp: float
    bits: int
    tags: Tags


class DagsterRecord(Record):
    __slots__ = (
        "_attempts",
        "_planned",
        "_versions",
        "_versions_at_tick",
        "changed",
        "failed",
        "last_partition",
        "last_run",
        "observed",
        "running",
        "runs_with",
        "sensor",
        "unread_failures",
        "updated",
        "updates",
    )

    def __init__(self, asset: Asset, space: Space) -> None:
        super().__init__(asset, space)
        self.observed = asset.kind is AssetKind.OBSERVABLE
        self.sensor = ""
        """The automation sensor that evaluates it. One knows nothing of another's requests."""
        self.runs_with: list[DagsterRecord] = []
        """Itself, and the other outputs of a multi-asset that cannot be subset."""
        self.running = 0
        self.failed = 0
        self.updates: list[Update] = []
        """Those since the last tick, as are the next two."""
        self.updated = 0
        self.changed = 0
        self.last_run: Flight[DagsterRecord] | None = None
        """The run of the latest materialization, of whichever partition."""
        self.last_partition = 0
        self.unread_failures = 0
        """Partitions whose failure the status cache has yet to take in. A retry before then hides it."""
        self._planned: Flight[DagsterRecord] | None = None
        self._attempts: dict[Flight[DagsterRecord], int] = {}
        self._versions: dict[str, int] = {}
        self._versions_at_tick: dict[str, int] = {}

    def plan(self, flight: Flight["DagsterRecord"], bits: int) -> None:
        """Only the latest run to plan a partition counts."""
        if self.asset.kind is AssetKind.EXTERNAL:
            return
        if self.space.partitioned:
            self._forget_attempts(bits)
            self._attempts[flight] = bits
            self.running |= bits
        else:
            self._planned, self.running, self.failed = flight, 1, 0

    def land(self, flight: Flight["DagsterRecord"], stamp: float, version: str | None) -> None:
        bits = flight.parts[self]
        self.built |= bits
        self.updates.append(Update(stamp, bits, flight.tags))
        self.changed = self.changed & ~bits | self._set_version(bits, version)
        self.updated = self.changed if self.observed else self.updated | bits
        if self.observed:
            return
        self.last_run, self.last_partition = flight, bits & -bits
        if self.space.partitioned:
            self._forget_attempts(bits)
            self.failed &= ~bits
        elif self._planned:
            self.running = int(not self._planned.ended and self._planned is not flight)

    def end(self, flight: Flight["DagsterRecord"]) -> bool:
        """Returns whether anything changed."""
        if flight is self._planned:
            before = self.running, self.failed
            self.running, self.failed = 0, int(flight.failed and (self.observed or self not in flight.landed))
            return before != (self.running, self.failed)
        bits = self._attempts.pop(flight, 0)
        self.running &= ~bits
        self.unread_failures |= bits if flight.failed else 0
        return bool(bits)

    def read_status(self) -> None:
        self.failed |= self.unread_failures
        self.unread_failures = 0

    def forget_updates(self) -> None:
        self.updates, self.updated, self.changed = [], 0, 0
        self._versions_at_tick = self._versions

    def _forget_attempts(self, bits: int) -> None:
        self._attempts = {flight: left for flight, own in self._attempts.items() if (left := own & ~bits)}
        self.running = union(self._attempts.values())
        self.unread_failures &= ~bits

    def _set_version(self, bits: int, version: str | None) -> int:
        """Returns the partitions that had another version at the last tick."""
        if self._versions:
            self._versions = {name: own & ~bits for name, own in self._versions.items()}
        if version is None:
            return bits
        self._versions = self._versions | {version: self._versions.get(version, 0) | bits}
        return bits & ~self._versions_at_tick.get(version, 0)
