"""Comparing when the conditions of two graphs ask for runs, and for which partitions."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import zip_longest
from typing import NamedTuple

from rivers_dagster.cron import CronError, rewrite
from rivers_dagster.cron.ticks import timetable
from rivers_dagster.engine import Engine
from rivers_dagster.findings import Finding, Rule, Severity
from rivers_dagster.graph import Graph, Schedule
from rivers_dagster.graph.partitions import time_dimension
from rivers_dagster.lowering import lower_graph
from rivers_dagster.simulation import Cause, Scenario, Timeline, simulate, unknown_arrivals
from rivers_dagster.simulation.arrivals import HOURLY, untriggered
from rivers_dagster.simulation.plan import default_start
from rivers_dagster.verification.wording import moment, some

TIMELINE_DIFFERS = Rule("timeline-differs", Severity.ERROR, "A condition asks for a run on one side only.")
WAITS_FOR_RUN = Rule(
    "timeline-shifts", Severity.WARNING, "Requests differ only while a run of several steps is under way."
)
STARTS_APART = Rule(
    "timeline-starts-apart",
    Severity.WARNING,
    "Requests differ only if the daemon first starts at some hours.",
)
NOT_COMPARED = Rule("timeline-not-compared", Severity.WARNING, "An asset's condition cannot be simulated.")
INTERVAL_DIFFERS = Rule(
    "evaluation-interval-differs",
    Severity.WARNING,
    "Conditions are evaluated more or less often than before.",
)

_USUAL_TICK = timedelta(seconds=30)
_INSTANT = timedelta(milliseconds=1)
_MID_RUN = (
    "Dagster sees an asset as done when its step ends, and rivers when its whole run does. "
    "With runs that end between two evaluations, every request is the same."
)
_BETWEEN_ZONES = (
    "Started between midnight on its own clock and midnight in the partitions' time zone, rivers takes the "
    "wrong window for the latest until both have passed. Started 12 hours later, every request is the same."
)


class _Request(NamedTuple):
    at: datetime
    partitions: Sequence[str]


class _Difference(NamedTuple):
    at: datetime
    asset: str
    before: _Request | None
    after: _Request | None


class _Trial:
    """Both graphs, simulated in one world."""

    def __init__(self, before: Graph, after: Graph, scenario: Scenario) -> None:
        after = replace(after, schedules=tuple(_same_schedules(before, after)))
        shared = _same_world(scenario, before, after)
        self.old, self.new = simulate(before, shared), simulate(after, _only_for(after, shared))
        skipped = _skipped(self.old, self.new)
        keys = [key for key in before.order if key in after.assets and key not in skipped]
        self.compared = sum(len(self.old.requests.get(key, ())) for key in keys)
        found = (_first_difference(key, self.old, self.new) for key in keys)
        self.differences = sorted(filter(None, found), key=lambda each: each.at)
        """The earliest first, and of those the one furthest upstream. Later ones may only be its effects."""


def compare_timelines(before: Graph, after: Graph, scenario: Scenario | None) -> tuple[list[Finding], int]:
    """The findings, and how many requests were compared."""
    findings, compared = list(_intervals(before, after)), 0
    for source, given in _trials(before, scenario):
        trial = _Trial(source, after, given)
        findings += [finding for finding in _not_compared(trial.old, trial.new) if finding not in findings]
        explained = []
        for rule, applies, avoided, cause in _KNOWN_CAUSES if source.engine is not after.engine else ():
            if trial.differences and applies(trial):
                explained.append(_report(rule, trial, cause))
                trial = _Trial(source, after, given := avoided(given))
        compared += trial.compared
        if trial.differences:
            return [*findings, _report(TIMELINE_DIFFERS, trial, *_known_differences(trial))], compared
        findings += [each for each in explained if each.rule not in {one.rule for one in findings}]
    return findings, compared


def _is_mid_run(trial: _Trial) -> bool:
    """Whether the first difference falls between the end of a dep's step and the end of that step's run."""
    first, graph = trial.differences[0], trial.old.graph
    for timeline in (trial.old, trial.new):
        tick = timeline.scenario.tick or _USUAL_TICK
        steps = (
            run
            for key in (first.asset, *graph.parents[first.asset])
            if key in timeline.graph.assets
            for run in timeline.runs(key)
        )
        done = {
            run.requested: run.finished
            for run in steps
            if run.finished <= first.at and run.cause is not Cause.ARRIVAL
        }
        for key in timeline.graph.assets:
            if any(
                done.get(run.requested, run.finished) < run.finished > first.at - tick
                for run in timeline.runs(key)
            ):
                return True
    return False


def _instant(scenario: Scenario) -> Scenario:
    """Runs so short that no evaluation falls inside one."""
    assets = {key: each.model_copy(update={"takes": None}) for key, each in scenario.assets.items()}
    return scenario.model_copy(update={"takes": _INSTANT, "assets": assets})


def _starts_between_zones(trial: _Trial) -> bool:
    """Whether the first difference is on the first day, in windows that follow another zone than UTC."""
    first = trial.differences[0]
    windows = time_dimension(trial.old.graph.assets[first.asset].partitions)
    return bool(windows and windows.timezone != "UTC" and first.at - trial.old.start < timedelta(days=1))


def _half_a_day_later(scenario: Scenario) -> Scenario:
    return scenario.model_copy(update={"start": (scenario.start or default_start()) + timedelta(hours=12)})


_KNOWN_CAUSES = (
    (STARTS_APART, _starts_between_zones, _half_a_day_later, _BETWEEN_ZONES),
    (WAITS_FOR_RUN, _is_mid_run, _instant, _MID_RUN),
)
"""Each with its test, and the scenario that avoids it. It explains a difference only if that has none."""


def _trials(graph: Graph, scenario: Scenario | None) -> Iterator[tuple[Graph, Scenario]]:
    """A warm and a cold week. Then one without schedules, whose runs may leave conditions nothing to do."""
    if scenario:
        yield graph, scenario
        return
    yield graph, Scenario(days=_days_for(graph))
    yield graph, Scenario(history="cold")
    if graph.schedules:
        yield replace(graph, schedules=()), Scenario()


def _days_for(graph: Graph) -> int:
    """A week, or two months if a condition has a cron that would not fire twice in it."""
    start = default_start().timestamp()
    trees = {asset.condition for asset in graph.assets.values() if asset.condition}
    for cron, zone in {(node.cron, node.timezone) for tree in trees for node in tree.walk() if node.cron}:
        with suppress(CronError):
            if len(timetable(cron, zone, graph.engine).between(start, start + 7 * 86400)) < 2:
                return 63
    return 7


def _intervals(before: Graph, after: Graph) -> Iterator[Finding]:
    was, now = (
        min((sensor.interval for sensor in graph.sensors if sensor.evaluates_conditions), default=_USUAL_TICK)
        for graph in (before, after)
    )
    if was != now and any(asset.condition for asset in before.assets.values()):
        yield INTERVAL_DIFFERS.finding(
            f"Conditions were evaluated every {was.total_seconds():g} s, and are every "
            f"{now.total_seconds():g} s afterwards. The timelines use one interval for both."
        )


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
    pinned = {"start": scenario.start or default_start(), "tick": scenario.tick or _USUAL_TICK}
    return scenario.model_copy(update={**pinned, "assets": {**scenario.assets, **assets}})


def _only_for(graph: Graph, scenario: Scenario) -> Scenario:
    assets = {key: each for key, each in scenario.assets.items() if key in graph.assets}
    return scenario.model_copy(update={"assets": assets})


def _skipped(old: Timeline, new: Timeline) -> set[str]:
    return {key for side in (old, new) for each in side.unsimulated for key in (each.asset, *each.dependants)}


def _not_compared(old: Timeline, new: Timeline) -> Iterator[Finding]:
    by_reason: dict[str, list[str]] = {}
    for each in {each.asset: each for side in (new, old) for each in side.unsimulated}.values():
        by_reason.setdefault(each.reason, []).append(each.asset)
    for reason, keys in by_reason.items():
        message = (
            f"The timelines of {some(keys)}, and of the automated assets downstream, were not compared. "
            f"{keys[0]} {reason.partition('. ')[0]}."
        )
        asset = old.graph.assets.get(keys[0])
        yield NOT_COMPARED.finding(message, asset.location if asset else None, keys[0])


def _requests(timeline: Timeline, key: str) -> list[_Request]:
    runs = (run for run in timeline.runs(key) if run.cause is Cause.CONDITION)
    by_tick: dict[datetime, list[Sequence[str]]] = {}
    for run in runs:
        by_tick.setdefault(run.requested, []).append(run.partitions)
    return [_Request(at, sorted({key for each in lists for key in each})) for at, lists in by_tick.items()]


def _first_difference(key: str, old: Timeline, new: Timeline) -> _Difference | None:
    is_partitioned = old.graph.assets[key].partitions or new.graph.assets[key].partitions
    if not is_partitioned and old.seconds(key)[0] == new.seconds(key)[0]:
        return None
    for was, now in zip_longest(_requests(old, key), _requests(new, key)):
        if was != now:
            at = min(each.at for each in (was, now) if each)
            return _Difference(at, key, *(each if each and each.at == at else None for each in (was, now)))
    return None


def _known_differences(trial: _Trial) -> Iterator[str]:
    """What the translation of the first asset that differs warns of."""
    graph = trial.old.graph
    if graph.engine is not trial.new.graph.engine:
        lowered = lower_graph(graph).get(trial.differences[0].asset)
        for rule in lowered.situations if lowered else ():
            if rule.severity is Severity.WARNING:
                yield f"A possible cause is {rule.id}: {rule.summary}"


def _report(rule: Rule, trial: _Trial, *cause: str) -> Finding:
    (first, *others), old = trial.differences, trial.old
    lines = [
        f"The first request that differs is for {first.asset}, at {moment(first.at)}.",
        f"Before: {_describe(first.before)}. Afterwards: {_describe(first.after)}.",
    ]
    if others:
        lines.append(f"The requests for {some(each.asset for each in others)} differ too.")
    state = "every asset up to date" if old.scenario.history == "warm" else "nothing materialized"
    lines.append(f"Simulated from {moment(old.start)}, starting with {state}.")
    lines += [
        f"Updates to {key} arrive at {', '.join(map(str, arrives))}."
        for key in old.graph.parents[first.asset][:3]
        if (arrives := old.scenario.of(key).arrives)
    ]
    return rule.finding("\n".join([*lines, *cause]), old.graph.assets[first.asset].location, first.asset)


def _describe(request: _Request | None) -> str:
    if request is None:
        return "not requested"
    return f"requested for {some(request.partitions)}" if request.partitions else "requested"
