"""When assets are updated by something other than a condition: from outside, or by a schedule."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from rivers_dagster.conditions.pruning import can_request
from rivers_dagster.cron import CronError
from rivers_dagster.cron.ticks import timetable
from rivers_dagster.engine import Engine
from rivers_dagster.graph import Asset, AssetKind, Graph, Schedule
from rivers_dagster.simulation.scenario import Scenario

HOURLY = "30 * * * *"
_HOUR = timedelta(hours=1)


class Times(NamedTuple):
    entries: tuple[str | datetime, ...]
    """Crons and moments."""
    timezone: str = "UTC"
    engine: Engine = Engine.DAGSTER
    """Whose reading of the crons counts. The world outside is the same for both engines."""

    def within(self, start: float, end: float) -> list[float]:
        """From `start` and before `end`."""
        found: set[float] = set()
        for entry in self.entries:
            if isinstance(entry, datetime):
                found.add(entry.timestamp())
            else:
                found.update(timetable(entry, self.timezone, self.engine).between(start - 1, end))
        return sorted(moment for moment in found if start <= moment < end)


def unknown_arrivals(graph: Graph, scenario: Scenario) -> dict[str, str]:
    """The cron assumed for each asset that a condition looks at and that nothing is known to update.

    An external asset is among them only if a sensor could report it, or another location could run it.
    """
    intervals = _sensor_intervals(graph)
    return {
        asset.key: _guess(None if asset.defined_elsewhere else intervals.get(asset.key))
        for asset in untriggered(graph, scenario)
        if asset.kind is not AssetKind.EXTERNAL or asset.defined_elsewhere or asset.key in intervals
    }


def untriggered(graph: Graph, scenario: Scenario) -> Iterator[Asset]:
    automated = {key for key, asset in graph.assets.items() if can_request(asset.condition)}
    trees = {graph.assets[key].condition for key in automated}
    watched = {key for tree in trees if tree for node in tree.walk() for key in node.keys}
    watched.update(parent for key in automated for parent in graph.parents[key])
    scheduled = {key for schedule in graph.schedules for key in schedule.assets}
    wholes = {asset.siblings for key in automated if not (asset := graph.assets[key]).can_subset}
    for key, asset in graph.assets.items():
        runs_with_sibling = asset.siblings and asset.siblings in wholes
        is_known = key in automated or key in scheduled or scenario.of(key).arrives is not None
        if key in watched and not is_known and not runs_with_sibling:
            yield asset


def _sensor_intervals(graph: Graph) -> Mapping[str, timedelta]:
    """A Dagster sensor with no target can report on any external asset. In rivers nothing can."""
    sensors = [sensor for sensor in graph.sensors if not sensor.evaluates_conditions]
    externals = [key for key, asset in graph.assets.items() if asset.kind is AssetKind.EXTERNAL]
    slowest_first = sorted(sensors, key=lambda sensor: (bool(sensor.assets), -sensor.interval))
    reportable = externals if graph.engine is Engine.DAGSTER else ()
    return {key: sensor.interval for sensor in slowest_first for key in sensor.assets or reportable}


def _guess(interval: timedelta | None) -> str:
    """Half past the hour, as often as a sensor of that interval could find something, but at most hourly."""
    hours = interval // _HOUR if interval else 1
    return HOURLY if hours < 2 else f"30 */{hours} * * *" if hours < 24 else "30 0 * * *"


def arrivals(graph: Graph, scenario: Scenario) -> Mapping[Times, Sequence[str]]:
    """The assets that are updated at the same times, parents first."""
    assumed, found = unknown_arrivals(graph, scenario), defaultdict(list)
    for key in graph.order:
        if entries := (assumed[key],) if key in assumed else scenario.of(key).arrives:
            found[Times(entries, "UTC" if key in assumed else scenario.of(key).timezone)].append(key)
    return found


def schedules(graph: Graph, scenario: Scenario) -> Iterator[tuple[Schedule, Times | None]]:
    """Each schedule without the assets whose arrivals are given. No times if the engine refuses its crons."""
    for schedule in graph.schedules:
        runnable = [key for key in schedule.assets if graph.assets[key].kind is not AssetKind.EXTERNAL]
        if assets := tuple(key for key in runnable if scenario.of(key).arrives is None):
            times: Times | None = Times(schedule.crons, schedule.timezone, graph.engine)
            try:
                for cron in schedule.crons:
                    timetable(cron, schedule.timezone, graph.engine)
            except CronError:
                times = None
            yield replace(schedule, assets=assets), times
