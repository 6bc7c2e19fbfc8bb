"""Simulating two graphs in one world, and finding where their requests part."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import zip_longest
from typing import NamedTuple

from rivers_dagster.cron import CronError, rewrite
from rivers_dagster.engine import Engine
from rivers_dagster.graph import Graph, Schedule
from rivers_dagster.simulation import Cause, Scenario, Timeline, simulate, unknown_arrivals
from rivers_dagster.simulation.arrivals import HOURLY, untriggered
from rivers_dagster.simulation.plan import default_start

USUAL_TICK = timedelta(seconds=30)


class Request(NamedTuple):
    at: datetime
    partitions: Sequence[str]


class RequestDifference(NamedTuple):
    at: datetime
    asset: str
    before: Request | None
    after: Request | None


class Trial:
    """Both graphs, simulated in one world."""

    def __init__(self, before: Graph, after: Graph, scenario: Scenario) -> None:
        after = replace(after, schedules=tuple(_same_schedules(before, after)))
        shared = _same_world(scenario, before, after)
        self.old, self.new = simulate(before, shared), simulate(after, _only_for(after, shared))
        self.skipped = skipped = _skipped(self.old, self.new)
        keys = [key for key in before.order if key in after.assets and key not in skipped]
        self.compared = sum(len(self.old.requests.get(key, ())) for key in keys)
        found = (_first_difference(key, self.old, self.new) for key in keys)
        self.differences = sorted(filter(None, found), key=lambda each: each.at)
        """The earliest first, and of those the one furthest upstream. Later ones may only be its effects."""


def _same_schedules(before: Graph, after: Graph) -> Iterator[Schedule]:
    """Schedules have their own comparison. Here they drive both sides alike, however they were ported."""
    for schedule in before.schedules:
        with suppress(CronError):
            crons = tuple(rewrite(cron, before.engine, after.engine) for cron in schedule.crons)
            yield replace(
                schedule, crons=crons, assets=tuple(key for key in schedule.assets if key in after.assets)
            )


def _same_world(scenario: Scenario, before: Graph, after: Graph) -> Scenario:
    """The scenario, with everything that the simulator would guess from a graph guessed from the original."""
    arrivals: dict[str, tuple[str, ...]] = dict.fromkeys(
        unknown_arrivals(after, _only_for(after, scenario)), ()
    )
    if before.engine is Engine.DAGSTER:
        # Anything can report an external asset to Dagster, so one with no sensor is updated too.
        arrivals |= {asset.key: (HOURLY,) for asset in untriggered(before, scenario)}
    arrivals |= {key: (cron,) for key, cron in unknown_arrivals(before, scenario).items()}
    arrivals = {key: crons for key, crons in arrivals.items() if key in before.assets}
    assets = {key: scenario.of(key).model_copy(update={"arrives": crons}) for key, crons in arrivals.items()}
    pinned = {"start": scenario.start or default_start(), "tick": scenario.tick or USUAL_TICK}
    return scenario.model_copy(update={**pinned, "assets": {**scenario.assets, **assets}})


def _only_for(graph: Graph, scenario: Scenario) -> Scenario:
    assets = {key: each for key, each in scenario.assets.items() if key in graph.assets}
    return scenario.model_copy(update={"assets": assets})


def _skipped(old: Timeline, new: Timeline) -> set[str]:
    return {key for side in (old, new) for each in side.unsimulated for key in (each.asset, *each.dependants)}


def _requests(timeline: Timeline, key: str) -> list[Request]:
    runs = (run for run in timeline.runs(key) if run.cause is Cause.CONDITION)
    by_tick: dict[datetime, list[Sequence[str]]] = {}
    for run in runs:
        by_tick.setdefault(run.requested, []).append(run.partitions)
    return [Request(at, sorted({key for each in lists for key in each})) for at, lists in by_tick.items()]


def _first_difference(key: str, old: Timeline, new: Timeline) -> RequestDifference | None:
    is_partitioned = old.graph.assets[key].partitions or new.graph.assets[key].partitions
    if not is_partitioned and old.seconds(key)[0] == new.seconds(key)[0]:
        return None
    for was, now in zip_longest(_requests(old, key), _requests(new, key)):
        if was != now:
            at = min(each.at for each in (was, now) if each)
            return RequestDifference(
                at, key, *(each if each and each.at == at else None for each in (was, now))
            )
    return None
