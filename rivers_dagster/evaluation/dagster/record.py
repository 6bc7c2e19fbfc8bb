"""What Dagster's evaluator reads about an asset or a check."""

from typing import NamedTuple

from rivers_dagster.evaluation.dagster.history import History
from rivers_dagster.evaluation.records import Flight, Record, Tags
from rivers_dagster.graph import Asset, AssetKind, Check
from rivers_dagster.partitions.spaces import Space, from_positions, positions

SAME_VERSION = "\0same"
"""In place of a data version: each partition keeps the one that it has."""


class Update(NamedTuple):
    stamp: float
    bits: int
    tags: Tags


class DagsterRecord(Record):
    __slots__ = (
        "_versions_at_tick",
        "attempts",
        "backfill_target",
        "changed",
        "failed",
        "freshness",
        "has_lost_request",
        "history",
        "last_partition",
        "last_run",
        "materialized_at",
        "observed",
        "planned",
        "running",
        "runs_with",
        "sensor",
        "unread_failures",
        "updated",
        "updates",
        "versions",
    )

    def __init__(self, asset: Asset, space: Space) -> None:
        super().__init__(asset, space)
        self.observed = asset.kind is AssetKind.OBSERVABLE
        self.sensor = ""
        """The automation sensor that evaluates it. One knows nothing of another's requests."""
        self.runs_with: list[DagsterRecord] = []
        """Itself, and the other outputs and the checks of a step that cannot be subset."""
        self.has_lost_request = False
        """Its last request named a key that has been deleted. Dagster calls the next evaluation initial."""
        self.history = History()
        self.backfill_target = 0
        """All that the active backfills cover, be it done or not."""
        self.running = 0
        self.failed = 0
        self.updates: list[Update] = []
        """Those since the last tick, as are the next two."""
        self.updated = 0
        self.changed = 0
        self.last_run: Flight[DagsterRecord] | None = None
        """The run of the latest materialization, of whichever partition."""
        self.last_partition = 0
        self.materialized_at: float | None = None
        self.freshness = ""
        self.unread_failures = 0
        """Partitions whose failure the status cache has yet to take in. A retry before then hides it."""
        self.planned: Flight[DagsterRecord] | None = None
        """Without partitions, the latest run that includes it."""
        self.attempts: dict[Flight[DagsterRecord], int] = {}
        """With partitions, those for which each unfinished run is the latest."""
        self.versions: dict[int, str] = {}
        """The known data versions, by the position of their partition."""
        self._versions_at_tick: dict[int, str | None] = {}
        """Those that have been replaced since the last tick."""

    def plan(self, flight: Flight["DagsterRecord"], bits: int) -> None:
        """Only the latest run to plan a partition counts."""
        if self.asset.kind is AssetKind.EXTERNAL:
            return
        if self.space.partitioned:
            self._forget_attempts(flight, bits)
            self.attempts[flight] = bits
            self.running |= bits
        else:
            self.planned, self.running, self.failed = flight, 1, 0

    def land(self, flight: Flight["DagsterRecord"], bits: int, stamp: float, version: str | None) -> None:
        """A materialization or, of an observable asset, an observation."""
        self.updates.append(Update(stamp, bits, flight.tags))
        if version == SAME_VERSION:
            self.changed |= bits & ~self.built
        else:
            self.changed = self.changed & ~bits | self._set_version(bits, version)
        if self.history.is_kept:
            self._add_to_history(flight, bits, stamp, version)
        self.built |= bits
        self.updated = self.changed if self.observed else self.updated | bits
        if self.observed:
            return
        self.last_run, self.last_partition, self.materialized_at = flight, bits & -bits, stamp
        if self.space.partitioned:
            self._forget_attempts(flight, bits)
            self.failed &= ~bits
        elif self.planned:
            self.running = int(not self.planned.ended and self.planned is not flight)

    def _add_to_history(
        self, run: Flight["DagsterRecord"], bits: int, at: float, version: str | None
    ) -> None:
        if self.observed and version == SAME_VERSION:
            bits &= ~self.built
        observed = (str(at) if version is None else version) if self.observed else None
        entry = self.history.entry(at, observed, (each.key for each in run.parts), run.tags)
        for position in positions(bits):
            self.history.add(position, entry)

    def wipe(self, bits: int) -> None:
        for position in positions(bits) if self.history.entries else ():
            self.history.entries.pop(position, None)
        self.built &= ~bits
        self._set_version(bits, None)

    def end(self, flight: Flight["DagsterRecord"]) -> bool:
        """Returns whether anything changed."""
        if flight is self.planned:
            before = self.running, self.failed
            self.running, self.failed = 0, int(flight.failed and (self.observed or self not in flight.landed))
            return before != (self.running, self.failed)
        bits = self.attempts.pop(flight, 0)
        self.running &= ~bits
        self.unread_failures |= bits if flight.failed else 0
        return bool(bits)

    def read_status(self) -> None:
        self.failed |= self.unread_failures
        self.unread_failures = 0

    def forget_updates(self) -> None:
        self.updates, self.updated, self.changed = [], 0, 0
        self._versions_at_tick = {}

    def _forget_attempts(self, likeliest: Flight["DagsterRecord"], bits: int) -> None:
        self.unread_failures &= ~bits
        if taken := bits & self.running:
            self.running ^= taken
            is_own = not taken & ~self.attempts.get(likeliest, 0)
            for flight in [likeliest] if is_own else list(self.attempts):
                self.attempts[flight] &= ~taken
                if not self.attempts[flight]:
                    del self.attempts[flight]

    def _set_version(self, bits: int, version: str | None) -> int:
        """Returns the partitions that had another version at the last tick. None is unlike any other."""
        if version is None and not self.versions:
            return bits
        same = []
        for position in positions(bits):
            at_tick = self._versions_at_tick.setdefault(position, self.versions.pop(position, None))
            if version is not None:
                self.versions[position] = version
                same += [position] * (at_tick == version)
        return bits & ~from_positions(same)


class CheckRecord(DagsterRecord):
    """The status of a check's latest execution. It has none once its asset is materialized without it.

    `built` holds the partitions that have a status, and `failed` those whose run failed before a result.
    """

    __slots__ = ("check", "current", "passed", "rejected", "target", "without_result")

    def __init__(self, asset: Asset, space: Space) -> None:
        super().__init__(asset, space)
        self.check: Check
        self.target: DagsterRecord
        self.passed = 0
        self.rejected = 0
        """The partitions whose result is a failure."""
        self.current: dict[Flight[DagsterRecord], int] = {}
        """The results of unfinished runs, which a materialization by the same run leaves standing."""
        self.without_result: tuple[float, bool] | None = None
        """Without partitions, if its latest run ended with no result: its creation time, and if it failed."""

    def plan(self, flight: Flight[DagsterRecord], bits: int) -> None:
        self._forget_attempts(flight, bits)
        self._clear(bits)
        self.attempts[flight] = bits
        self.running |= bits
        self.built |= bits
        self.updated &= ~bits
        self.without_result = None

    def evaluate(self, flight: Flight[DagsterRecord], bits: int, passed: bool) -> None:
        if self in flight.parts:  # a later run that has planned the check hides this result
            bits &= self.attempts.get(flight, 0) | self.current.get(flight, 0)
        self._forget_attempts(flight, bits)
        self._clear(bits)
        self.without_result = None if bits else self.without_result
        self.current[flight] = self.current.get(flight, 0) | bits
        self.built |= bits
        self.updated |= bits
        self.passed |= bits if passed else 0
        self.rejected |= 0 if passed else bits

    def outdate(self, flight: Flight[DagsterRecord], bits: int) -> None:
        """`flight` has materialized the asset."""
        self._clear(bits & ~self.running & ~self.current.get(flight, 0))
        self._resolve(flight)

    def end(self, flight: Flight[DagsterRecord]) -> bool:
        self.current.pop(flight, None)
        bits = self.attempts.pop(flight, 0)
        self.running &= ~bits
        if self.space.partitioned:
            self.failed |= bits if flight.failed else 0
        elif bits:
            self.without_result = flight.created, flight.failed
            self._resolve(self.target.last_run)
        return bool(bits)

    def _resolve(self, materializing: Flight[DagsterRecord] | None) -> None:
        """A run with no result counts unless the asset's latest run was created after it."""
        if self.without_result:
            created, failed = self.without_result
            self.built = int(not materializing or materializing.created <= created)
            self.failed = self.built & failed

    def _clear(self, bits: int) -> None:
        self.built &= ~bits
        self.failed &= ~bits
        self.passed &= ~bits
        self.rejected &= ~bits
        self.current = {flight: left for flight, own in self.current.items() if (left := own & ~bits)}
