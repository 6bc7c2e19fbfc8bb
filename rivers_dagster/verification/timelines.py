"""Comparing when the conditions of two graphs ask for runs, and for which partitions."""

from collections.abc import Callable, Collection, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from rivers_dagster.conditions import Condition, Op
from rivers_dagster.cron import CronError
from rivers_dagster.cron.ticks import timetable
from rivers_dagster.findings import Finding, Rule, Severity
from rivers_dagster.graph import Graph
from rivers_dagster.simulation import Scenario, Timeline
from rivers_dagster.simulation.parts import upstream_of, without_others
from rivers_dagster.simulation.plan import default_start
from rivers_dagster.verification.causes import KNOWN_CAUSES, known_differences
from rivers_dagster.verification.trial import USUAL_TICK, Request, RequestDifference, Trial
from rivers_dagster.verification.wording import moment, some

TIMELINE_DIFFERS = Rule("timeline-differs", Severity.ERROR, "A condition asks for a run on one side only.")
NOT_COMPARED = Rule("timeline-not-compared", Severity.WARNING, "An asset's condition cannot be simulated.")
INTERVAL_DIFFERS = Rule(
    "evaluation-interval-differs",
    Severity.WARNING,
    "Conditions are evaluated more or less often than before.",
)


TIMELINE_KEPT = Rule("timeline-kept", Severity.INFO, "A native condition asks for the same runs as before.")
CONDITION_DIFFERS = Rule("condition-differs", Severity.ERROR, "An exact condition is not the original's.")


@dataclass
class Timelines:
    findings: list[Finding]
    unchanged: int = 0
    """How many assets have the same condition under the same evaluator, with nothing changed above them."""
    requests: int = 0
    """How many simulated requests were compared."""


def compare_timelines(
    before: Graph,
    after: Graph,
    scenario: Scenario | None,
    native: Collection[str],
    progress: Callable[[str], None],
) -> Timelines:
    """`native` are the assets whose conditions rivers itself evaluates afterwards."""
    result = Timelines(list(_intervals(before, after)))
    shared = [key for key in before.order if key in after.assets]
    automated = [key for key in shared if before.assets[key].condition or after.assets[key].condition]
    changed = _changed(before, after, shared)
    # A condition class of the project's own is known only by its name.
    opaque = (key for key in automated if _is_opaque(before.assets[key].condition))
    affected = _with_descendants(before, changed.union(native, opaque))
    simulated = [key for key in automated if key in affected]
    result.unchanged = len(automated) - len(simulated)
    if not simulated:
        return result
    old, new = upstream_of(before, simulated), upstream_of(after, simulated)
    differing: dict[str, Finding] = {}
    effects: set[str] = set()
    for source, given in _trials(old, scenario and without_others(scenario, before, old)):
        progress(f"Simulating {len(simulated):,} conditions from a {given.history} start")
        trial = _explained(Trial(source, new, given), source, new, given, result.findings)
        result.requests += trial.compared
        effects |= trial.skipped
        for each in trial.differences:
            is_own = each.asset in native or each is trial.differences[0]
            if is_own and each.asset not in differing and each.asset not in effects:
                causes = known_differences(trial) if each is trial.differences[0] else ()
                differing[each.asset] = _report(
                    TIMELINE_DIFFERS, trial, each, *causes, _ADVICE[each.asset in native]
                )
        effects.update(each.asset for each in trial.differences)
        if effects.issuperset(simulated):
            break
    result.findings += differing.values()
    kept = [key for key in simulated if key not in effects]
    for key in simulated if before.engine is after.engine else ():
        was, now = before.assets[key], after.assets[key]
        is_unseen = key not in differing and key not in native and was.condition and now.condition
        if is_unseen and was.condition != now.condition:
            message = f"{key} has another condition afterwards.\n{_ADVICE[False]}"
            result.findings.append(CONDITION_DIFFERS.finding(message, was.location, key))
    if same := [key for key in kept if key in native]:
        message = f"These native conditions keep their simulated timelines: {', '.join(same)}."
        result.findings.append(TIMELINE_KEPT.finding(message, before.assets[same[0]].location, same[0]))
    return result


_ADVICE = {
    True: "To keep the original's timeline, give the asset Dagster's condition in exact mode.",
    False: "Give the port's asset the original's condition.",
}


def _changed(before: Graph, after: Graph, keys: Sequence[str]) -> set[str]:
    """Many assets share one set of partitions, which may have many keys. So each pair is compared once."""
    pairs = {key: (before.assets[key].partitions, after.assets[key].partitions) for key in keys}
    distinct = {(id(old), id(new)): (old, new) for old, new in pairs.values()}
    unlike = {ids for ids, (old, new) in distinct.items() if old != new}
    return {
        key
        for key, (old, new) in pairs.items()
        if (id(old), id(new)) in unlike or _automation(before, key) != _automation(after, key)
    }


def _automation(graph: Graph, key: str) -> object:
    """All that the asset adds to when it, or an asset below it, is requested."""
    asset = graph.assets[key]
    deps = {(dep.key, dep.mapping) for dep in asset.deps} if asset.condition else None
    checks = {(check.name, check.blocking, check.condition) for check in asset.checks}
    evaluator = graph.engine if asset.condition else None
    return evaluator, asset.condition, deps, checks, asset.freshness, asset.virtual


@cache
def _is_opaque(condition: Condition | None) -> bool:
    return bool(condition and any(node.op is Op.OPAQUE for node in condition.walk()))


def _with_descendants(graph: Graph, keys: Set[str]) -> set[str]:
    found = set(keys)
    for key in graph.order:
        if not found.isdisjoint(graph.parents[key]):
            found.add(key)
    return found


def _explained(
    trial: Trial, before: Graph, after: Graph, scenario: Scenario, findings: list[Finding]
) -> Trial:
    """The trial without the differences that no port can avoid, which are added to `findings`."""
    findings += [finding for finding in _not_compared(trial.old, trial.new) if finding not in findings]
    explained = []
    for rule, applies, avoided, cause in KNOWN_CAUSES if before.engine is not after.engine else ():
        if trial.differences and applies(trial):
            explained.append(_report(rule, trial, trial.differences[0], cause))
            trial = Trial(before, after, scenario := avoided(scenario, before))
    if not trial.differences:
        findings += [each for each in explained if each.rule not in {one.rule for one in findings}]
    return trial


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


def _report(rule: Rule, trial: Trial, first: RequestDifference, *cause: str) -> Finding:
    old, others = trial.old, trial.differences[1:] if first is trial.differences[0] else ()
    counts = [len(side.requests.get(first.asset, ())) for side in (old, trial.new)]
    lines = [
        f"The first request that differs is for {first.asset}, at {moment(first.at)}.",
        f"Before: {_describe(first.before)}. Afterwards: {_describe(first.after)}.",
    ]
    if counts[0] != counts[1]:
        lines.append(
            f"In all, it is requested {counts[0]:,} times before, and {counts[1]:,} times afterwards."
        )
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
