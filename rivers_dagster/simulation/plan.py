"""The inputs of one simulation: the graph and the scenario, with defaults filled in."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from math import inf

from rivers_dagster.engine import Engine
from rivers_dagster.errors import RiversDagsterError, did_you_mean
from rivers_dagster.graph import AssetKind, DynamicKeys, Graph, MultiKeys, Partitions
from rivers_dagster.partitions.catalog import Catalog
from rivers_dagster.simulation.arrivals import Times, arrivals, schedules
from rivers_dagster.simulation.replay import Replay
from rivers_dagster.simulation.respelling import is_translation, respelled, without_open_window
from rivers_dagster.simulation.scenario import Scenario
from rivers_dagster.simulation.support import simulable

MAX_TICKS = 3_000_000
EARLIER = "earlier"
"""The one key that a dynamic definition starts with."""
_USUAL_TICK = timedelta(seconds=30)


def default_start(day: datetime | None = None) -> datetime:
    """Just after midnight, as Dagster counts a cron's tick twice if an evaluation falls exactly on it."""
    return (day or datetime.now(UTC)).replace(hour=0, minute=0, second=10, microsecond=0)


def dynamic_key(arrival: float) -> str:
    return f"{datetime.fromtimestamp(arrival, UTC):%Y-%m-%dT%H:%M:%S}Z"


class Plan:
    """Times are POSIX seconds."""

    def __init__(self, source: Graph, given: Scenario, engine: Engine) -> None:
        _check_assets(source, given)
        self.source, self.given, self.engine = source, given, engine
        intervals = [sensor.interval for sensor in source.sensors if sensor.evaluates_conditions]
        start, tick = given.start or default_start(), given.tick or min(intervals, default=_USUAL_TICK)
        self.scenario = given.model_copy(update={"start": start, "tick": tick})
        self.start, self.tick = start.timestamp(), tick.total_seconds()
        self.end = self.start + given.days * 86400
        if (self.end - self.start) / self.tick > MAX_TICKS:
            raise RiversDagsterError(
                f"The scenario has more than {MAX_TICKS:,} ticks. Give it fewer days or a longer tick."
            )
        self.graph = source if engine is source.engine else respelled(source)
        """The graph in the engine's terms."""
        self.arrivals = [
            (times.within(self.start, self.end), keys) for times, keys in arrivals(source, given).items()
        ]
        self.schedules = list(schedules(self.graph, given))
        self.runs = [(Times(run.at).within(self.start, self.end), run) for run in given.runs]
        self.replay = given if isinstance(given, Replay) else Replay()
        self.dynamic_keys = self._dynamic_keys()
        """For each dynamic definition, when each key is added, oldest first."""
        keys = {name: list(added) for name, added in self.dynamic_keys.items()}
        self.catalog = Catalog(engine, self.start, self.end, keys)
        self.loadable, self.unsimulated = simulable(_as_arrivals_see_it(self.graph), self.catalog)

    def _dynamic_keys(self) -> Mapping[str, Mapping[str, float]]:
        """Each arrival of an asset with dynamic partitions brings a key, as does a run that names one."""
        added: dict[str, list[tuple[float, str]]] = {
            each.name: []
            for asset in self.graph.assets.values()
            for each in _dimensions(asset.partitions)
            if isinstance(each, DynamicKeys)
        }
        for times, keys in self.arrivals:
            for each in {self.graph.assets[key].partitions for key in keys}:
                if isinstance(each, DynamicKeys):
                    added[each.name] += ((at, dynamic_key(at)) for at in times)
        for key, partition, at in self._named_partitions():
            dimensions = _dimensions(self.graph.assets[key].partitions)
            parts = partition.split("|") if len(dimensions) > 1 else [partition]
            for each, part in zip(dimensions, parts, strict=False):
                if isinstance(each, DynamicKeys):
                    added[each.name].append((at, part))
        found: dict[str, dict[str, float]] = {}
        for name, entries in added.items():
            has_earlier = self.scenario.history != "cold" or not entries
            found[name] = {EARLIER: -inf} if has_earlier and not isinstance(self.given, Replay) else {}
            for at, part in sorted(entries):
                found[name].setdefault(part, at)
        return found

    def _named_partitions(self) -> Iterator[tuple[str, str, float]]:
        for times, run in self.runs:
            yield from ((key, each, at) for at in times[:1] for key in run.assets for each in run.partitions)
        for key, partitions in self.replay.built.items():
            yield from ((key, each, -inf) for each in partitions)
        for key, seen in self.replay.first_seen.items():
            yield from ((key, each, at - self.tick / 2) for each, at in seen.items())

    def moments(self, key: str, entries: tuple[str | datetime, ...]) -> list[float]:
        """The times in one of the asset's scenario keys. One just before the start counts too."""
        return Times(entries, self.scenario.of(key).timezone).within(self.start - self.tick, self.end)

    def starts_built(self, key: str) -> bool:
        own = self.scenario.of(key)
        # In rivers' own code, an external asset without a function can have no events.
        asset = self.source.assets.get(key)  # a check has none
        is_eventless = self.source.engine is Engine.RIVERS and asset and asset.kind is AssetKind.EXTERNAL
        return (
            own.history or ("cold" if is_eventless and not own.arrives else self.scenario.history)
        ) == "warm"

    def takes(self, key: str) -> float:
        own = self.scenario.of(key).takes
        return (self.scenario.takes if own is None else own).total_seconds()


def _dimensions(partitions: Partitions | None) -> list[Partitions | None]:
    return [each for _, each in partitions.dimensions] if isinstance(partitions, MultiKeys) else [partitions]


def _as_arrivals_see_it(graph: Graph) -> Graph:
    """A ported project still fills the last closed window, although rivers lists the open one."""
    trees = {asset.condition for asset in graph.assets.values()}
    if graph.engine is not Engine.RIVERS or not any(map(is_translation, trees)):
        return graph
    assets = graph.assets.items()
    return replace(
        graph,
        assets={key: replace(each, partitions=without_open_window(each.partitions)) for key, each in assets},
    )


def _check_assets(graph: Graph, scenario: Scenario) -> None:
    for key in (*scenario.assets, *(key for run in scenario.runs for key in run.assets)):
        if key not in graph.assets:
            raise RiversDagsterError(
                f"The scenario names the asset {key!r}, which the definitions lack."
                + did_you_mean(key, graph.assets)
            )
    for key, own in scenario.assets.items():
        checks = [check.name for check in graph.assets[key].checks]
        for name in own.check_fails.keys() - checks:
            raise RiversDagsterError(
                f"{key} has no check {name!r} that could fail.{did_you_mean(name, checks)}"
            )
        if own.code_changes and graph.assets[key].code_version is None:
            raise RiversDagsterError(f"The scenario changes the code of {key}, which has no code_version.")
    for run in scenario.runs:
        if run.partitions and run.late_by:
            raise RiversDagsterError(
                f"A run of {run.assets[0]} has both partitions and late_by. Give one of them."
            )
        if run.partitions and not any(graph.assets[key].partitions for key in run.assets):
            raise RiversDagsterError(f"The scenario names partitions of {run.assets[0]}, which has none.")
