"""Comparing when the conditions of two graphs ask for runs, and for which partitions."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from rivers_dagster.cron import CronError
from rivers_dagster.cron.ticks import timetable
from rivers_dagster.findings import Finding, Rule, Severity
from rivers_dagster.graph import Graph
from rivers_dagster.simulation import Scenario, Timeline
from rivers_dagster.simulation.plan import default_start
from rivers_dagster.verification.causes import KNOWN_CAUSES, known_differences
from rivers_dagster.verification.trial import USUAL_TICK, Request, Trial
from rivers_dagster.verification.wording import moment, some

TIMELINE_DIFFERS = Rule("timeline-differs", Severity.ERROR, "A condition asks for a run on one side only.")
NOT_COMPARED = Rule("timeline-not-compared", Severity.WARNING, "An asset's condition cannot be simulated.")
INTERVAL_DIFFERS = Rule(
    "evaluation-interval-differs",
    Severity.WARNING,
    "Conditions are evaluated more or less often than before.",
)


def compare_timelines(before: Graph, after: Graph, scenario: Scenario | None) -> tuple[list[Finding], int]:
    """The findings, and how many requests were compared."""
    findings, compared = list(_intervals(before, after)), 0
    for source, given in _trials(before, scenario):
        trial = Trial(source, after, given)
        findings += [finding for finding in _not_compared(trial.old, trial.new) if finding not in findings]
        explained = []
        for rule, applies, avoided, cause in KNOWN_CAUSES if source.engine is not after.engine else ():
            if trial.differences and applies(trial):
                explained.append(_report(rule, trial, cause))
                trial = Trial(source, after, given := avoided(given, source))
        compared += trial.compared
        if trial.differences:
            return [*findings, _report(TIMELINE_DIFFERS, trial, *known_differences(trial))], compared
        findings += [each for each in explained if each.rule not in {one.rule for one in findings}]
    return findings, compared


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
        min((sensor.interval for sensor in graph.sensors if sensor.evaluates_conditions), default=USUAL_TICK)
        for graph in (before, after)
    )
    if was != now and any(asset.condition for asset in before.assets.values()):
        yield INTERVAL_DIFFERS.finding(
            f"Conditions were evaluated every {was.total_seconds():g} s, and are every "
            f"{now.total_seconds():g} s afterwards. The timelines use one interval for both."
        )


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


def _report(rule: Rule, trial: Trial, *cause: str) -> Finding:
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


def _describe(request: Request | None) -> str:
    if request is None:
        return "not requested"
    return f"requested for {some(request.partitions)}" if request.partitions else "requested"
