"""Everything that one simulation needs, with the defaults filled in."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from rivers_dagster.engine import Engine
from rivers_dagster.errors import RiversDagsterError, did_you_mean
from rivers_dagster.graph import AssetKind, DynamicKeys, Graph, MultiKeys
from rivers_dagster.partitions.catalog import Catalog
from rivers_dagster.simulation.arrivals import arrivals, schedules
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
        self.dynamic_keys = self._dynamic_keys()
        self.catalog = Catalog(engine, self.start, self.end, self.dynamic_keys)
        self.loadable, self.unsimulated = simulable(_as_arrivals_see_it(self.graph), self.catalog)

    def _dynamic_keys(self) -> Mapping[str, list[str]]:
        """Each arrival of an asset with dynamic partitions brings a key."""
        moments: dict[str, set[float]] = defaultdict(set)
        for times, keys in self.arrivals:
            for each in {self.graph.assets[key].partitions for key in keys}:
                if isinstance(each, DynamicKeys):
                    moments[each.name].update(times)
        names = {
            each.name
            for asset in self.graph.assets.values()
            if (own := asset.partitions)
            for each in (dict(own.dimensions).values() if isinstance(own, MultiKeys) else [own])
            if isinstance(each, DynamicKeys)
        }
        is_cold = self.scenario.history == "cold"
        return {
            name: [EARLIER] * (not is_cold or not moments[name])
            + list(dict.fromkeys(map(dynamic_key, sorted(moments[name]))))
            for name in names
        }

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
    for key in scenario.assets:
        if key not in graph.assets:
            raise RiversDagsterError(
                f"The scenario names the asset {key!r}, which the definitions lack."
                + did_you_mean(key, graph.assets)
            )
