"""What rivers' daemon caches and stores about an asset."""

from typing import NamedTuple

from rivers_dagster.evaluation.dagster.record import SAME_VERSION
from rivers_dagster.evaluation.records import Flight, Record, Tags
from rivers_dagster.evaluation.rivers.history import History
from rivers_dagster.graph import Asset, AssetKind
from rivers_dagster.partitions.links import union
from rivers_dagster.partitions.spaces import Space


class RunKind(NamedTuple):
    """All that a condition can tell about a past run."""

    tags: Tags
    watchers: frozenset["RiversRecord"]
    """Those of the asset's watchers that were in the run."""


class RiversRecord(Record):
    __slots__ = (
        "attempts",
        "baselines",
        "built_by",
        "built_with",
        "by_partition",
        "failed",
        "failed_at",
        "last_runs",
        "live",
        "new_runs",
        "readers",
        "running",
        "seen_at",
        "seen_version",
        "updated",
        "updated_at",
        "updated_deps",
        "updates",
        "version",
    )

    def __init__(self, asset: Asset, space: Space) -> None:
        super().__init__(asset, space)
        self.by_partition = False
        """The daemon follows the partitions of assets with conditions, and of such assets' deps, only."""

        self.updated_at = 0.0
        self.version: object = None
        self.built_with: str | None = None
        """The code version."""
        self.built_by: Flight[RiversRecord] | None = None
        self.failed_at = 0.0
        self.live: dict[Flight[RiversRecord], int] = {}
        self.last_runs: dict[RunKind, int] = {}
        self.new_runs: list[tuple[Tags, int]] = []

        self.updates = History()
        self.attempts = History()
        self.failed = 0
        self.running = 0

        self.updated = 0
        """The partitions, since its last evaluation."""
        self.seen_at = 0.0
        self.seen_version: object = None
        self.baselines: dict[RiversRecord, tuple[object, float]] = {}
        """The version and the time of each dep without a condition, as of the last request."""
        self.updated_deps: set[RiversRecord] = set()
        """The deps whose baselines are out of date."""
        self.readers: list[RiversRecord] = []
        """The assets that keep a baseline of this one."""

    def start(self, flight: Flight["RiversRecord"]) -> None:
        self.live[flight] = flight.parts[self]
        self.running |= flight.parts[self]

    def land(self, flight: Flight["RiversRecord"], stamp: float, version: str | None) -> None:
        bits = flight.parts[self]
        kept = self.version if version == SAME_VERSION else version
        self.updated_at, self.version = stamp, kept or stamp
        for reader in self.readers:
            reader.updated_deps.add(self)
        if self.asset.kind is AssetKind.OBSERVABLE:
            return
        self.built_by, self.built_with = flight, self.asset.code_version
        self.built |= bits
        self.updated |= bits
        if self.space.partitioned:
            self.updates.add(stamp, bits)
            self.attempts.add(stamp, bits)
            self.failed &= ~bits

    def stop(self, flight: Flight["RiversRecord"], stamp: float) -> None:
        bits = self.live.pop(flight)
        self.running = union(self.live.values())
        if self in flight.landed:
            return
        if self.by_partition:
            self.failed |= bits
            self.attempts.add(stamp, bits)
        else:
            self.failed_at = stamp

    def credit(self, flight: Flight["RiversRecord"]) -> None:
        """The daemon takes note of a successful step only when its whole run has ended."""
        self.failed_at = 0
        self.note_run(flight)
        self.new_runs.append((flight.tags, flight.parts[self]))

    def note_run(self, flight: Flight["RiversRecord"]) -> None:
        bits = flight.parts[self] if self.by_partition else -1
        kind = RunKind(flight.tags, frozenset(filter(flight.parts.__contains__, self.watchers)))
        kept = {other: left for other, own in self.last_runs.items() if (left := own & ~bits)}
        self.last_runs = kept | {kind: kept.get(kind, 0) | bits}

    def reload(self) -> None:
        """A new daemon rebuilds its cache from less than the old one had seen."""
        self.last_runs, self.new_runs = {}, []
        if self.built_by:
            self.note_run(self.built_by)
        if self.updated_at >= self.failed_at:
            self.failed_at = 0
