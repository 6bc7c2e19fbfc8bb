"""The result of a simulation."""

from array import array
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from enum import StrEnum, auto
from functools import cached_property
from itertools import repeat
from typing import NamedTuple, overload

from rivers_dagster.cron import zone
from rivers_dagster.errors import RiversDagsterError, did_you_mean
from rivers_dagster.partitions.packed import PackedSets
from rivers_dagster.partitions.spaces import Space
from rivers_dagster.simulation.assumptions import assumptions
from rivers_dagster.simulation.plan import Plan


class Cause(StrEnum):
    CONDITION = auto()
    SCHEDULE = auto()
    ARRIVAL = auto()


class PartitionKeys(Sequence[str]):
    """Oldest first. The keys are written out only when asked for, and compare equal to a list of them."""

    def __init__(self, space: Space, bits: int) -> None:
        self._space, self._bits = space, bits if space.partitioned else 0

    @cached_property
    def _keys(self) -> list[str]:
        return self._space.keys(self._bits)

    def __len__(self) -> int:
        return self._bits.bit_count()

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        return self._keys[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | tuple | PartitionKeys) and self._keys == list(other)

    def __hash__(self) -> int:
        return hash(tuple(self._keys))

    def __repr__(self) -> str:
        return repr(self._keys) if len(self) < 6 else f"[{self[0]!r}, ... {len(self):,} in all, {self[-1]!r}]"


class Run(NamedTuple):
    """One asset's part in a run, or in the runs that one request makes for several partitions."""

    asset: str
    requested: datetime
    started: datetime
    """Later than `requested` if parents in the same run went first."""
    finished: datetime
    cause: Cause
    failed: bool
    partitions: PartitionKeys


class Execution(NamedTuple):
    """One step of an asset, in POSIX seconds, with its partitions as bits. A backfill has several."""

    requested: float
    started: float
    finished: float
    cause: Cause
    failed: bool
    changed: bool
    """False if it failed, or kept the data version."""
    bits: int


_OUTCOMES = [(cause, *flags) for cause in Cause for flags in ((False, True), (False, False), (True, False))]
_CODES = {outcome: code for code, outcome in enumerate(_OUTCOMES)}
_UPDATES = bytes(code for (_, _, changed), code in _CODES.items() if changed)


class RunLog:
    """One asset's runs, packed, since a month of a large project has millions."""

    __slots__ = ("batches", "initial", "outcomes", "partitions", "space", "times")

    def __init__(self, space: Space) -> None:
        self.space = space
        self.initial = 0
        """The partitions that were materialized at the start."""
        self.times = array("d")
        self.outcomes = bytearray()
        self.partitions = PackedSets()
        self.batches: dict[int, list[Execution]] = {}
        """The runs of each backfill, by its place in the log."""

    def add(
        self, times: tuple[float, float, float], cause: Cause, failed: bool, bits: int, changed: bool = True
    ) -> None:
        self.times.extend(times)
        self.outcomes.append(_CODES[cause, failed, changed and not failed])
        if self.space.partitioned:
            self.partitions.append(bits)

    def add_backfill(self, at: float, bits: int) -> int:
        """Log the request for a backfill, whose runs follow by `add_batch`. Returns its number."""
        self.add((at, at, at), Cause.CONDITION, False, bits)
        self.batches[len(self.outcomes) - 1] = []
        return len(self.outcomes) - 1

    def add_batch(self, number: int, batch: Execution) -> None:
        if not self.batches[number]:
            self.times[3 * number + 1] = batch.started
        self.batches[number].append(batch)
        self.times[3 * number + 2] = max(self.times[3 * number + 2], batch.finished)
        if batch.failed:
            self.outcomes[number] = _CODES[batch.cause, True, False]

    def requested(self, cause: Cause) -> list[float]:
        pairs = zip(self.times[::3], self.outcomes, strict=True)
        return list(dict.fromkeys(moment for moment, code in pairs if _OUTCOMES[code][0] is cause))

    def failed(self, number: int) -> bool:
        return _OUTCOMES[self.outcomes[number]][1]

    @property
    def always_updates(self) -> bool:
        """Whether every run succeeded, with a new data version."""
        return not self.outcomes.translate(None, _UPDATES)

    def entries(self) -> Iterator[Execution]:
        """One for each request, with a backfill as a whole."""
        bits = self.partitions.starting(0) if self.partitions else repeat(1)
        times = self.times
        for number, (code, own) in enumerate(zip(self.outcomes, bits, strict=False)):
            yield Execution(
                times[3 * number], times[3 * number + 1], times[3 * number + 2], *_OUTCOMES[code], own
            )

    def executions(self) -> list[Execution]:
        return [
            each for number, whole in enumerate(self.entries()) for each in self.batches.get(number, [whole])
        ]


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


class _Requests(Mapping[str, list[datetime]]):
    def __init__(self, logs: Mapping[str, RunLog]) -> None:
        self._logs = logs

    def __getitem__(self, asset: str) -> list[datetime]:
        return list(map(moment, self._logs[asset].requested(Cause.CONDITION)))

    def __iter__(self) -> Iterator[str]:
        return iter(self._logs)

    def __len__(self) -> int:
        return len(self._logs)

    def __repr__(self) -> str:
        return repr(dict(self))


class Timeline:
    """When each asset ran. All times are aware, in UTC."""

    def __init__(self, plan: Plan, logs: Mapping[str, RunLog], evaluated_ticks: int) -> None:
        self.plan, self._logs = plan, logs
        self.engine = plan.engine
        self.graph = plan.graph
        """In the terms of `engine`."""
        self.scenario = plan.scenario
        """With `start` and `tick` filled in."""
        self.start, self.end = moment(plan.start), moment(plan.end)
        self.unsimulated = plan.unsimulated
        self.evaluated_ticks = evaluated_ticks
        """The ticks on which anything could happen. The others were passed over."""

    @cached_property
    def assumptions(self) -> tuple[str, ...]:
        """A word in brackets is the scenario's key that replaces the assumption."""
        return assumptions(self.plan)

    @cached_property
    def requests(self) -> Mapping[str, list[datetime]]:
        """The ticks on which conditions asked for each asset. One that cannot be simulated has no entry."""
        assets, code = self.plan.loadable.assets, _CODES[Cause.CONDITION, False, True]
        logs = sorted(self._logs.items())
        return _Requests({key: log for key, log in logs if assets[key].condition or code in log.outcomes})

    def runs(self, asset: str) -> list[Run]:
        """Whatever their cause, in the order of their requests."""
        log = self.log(asset)
        return [
            Run(
                asset,
                moment(requested),
                moment(started),
                moment(finished),
                cause,
                failed,
                PartitionKeys(log.space, bits),
            )
            for requested, started, finished, cause, failed, _, bits in log.entries()
        ]

    def seconds(self, asset: str) -> tuple[Sequence[float], Sequence[float], Sequence[float]]:
        """When the runs were requested, started and finished, as POSIX seconds. Far cheaper than `runs`."""
        times = self.log(asset).times
        return times[0::3], times[1::3], times[2::3]

    def times(self, asset: str, timezone: str = "UTC", *, from_day: int = 1) -> list[str]:
        """The distinct times of day at which runs were requested, such as `["03:00", "15:00"]`."""
        for each in self.unsimulated:
            if each.asset == asset:
                raise RiversDagsterError(f"{asset} cannot be simulated: it {each.reason}.")
        first, local = self.plan.start + (from_day - 1) * 86400, zone(timezone)
        requested = (each for each in self.seconds(asset)[0] if each >= first)
        return sorted({f"{datetime.fromtimestamp(each, local):%H:%M}" for each in requested})

    def log(self, asset: str) -> RunLog:
        if asset not in self._logs:
            raise RiversDagsterError(f"There is no asset {asset!r}.{did_you_mean(asset, self._logs)}")
        return self._logs[asset]

    def __repr__(self) -> str:
        runs = sum(len(log.outcomes) for log in self._logs.values())
        span = f"{self.start:%Y-%m-%d %H:%M} to {self.end:%Y-%m-%d %H:%M} UTC"
        return f"<Timeline on {self.engine.display}, {span}: {runs:,} runs of {len(self._logs):,} assets>"
