"""Explain one evaluation of a condition: each node's value, and the parents that block the asset."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple

from rivers_dagster.cadence.study import Study
from rivers_dagster.cadence.wording import count, listed, moment
from rivers_dagster.conditions import Op
from rivers_dagster.conditions.legacy import is_policy
from rivers_dagster.conditions.spelling import describe, preset_of
from rivers_dagster.conditions.tree import CHECK_OPS, DEP_OPS
from rivers_dagster.engine import Engine
from rivers_dagster.errors import RiversDagsterError, did_you_mean
from rivers_dagster.findings.formats import printable
from rivers_dagster.graph import Graph
from rivers_dagster.lowering.origin import marker_value
from rivers_dagster.simulation import Scenario, Value, explain
from rivers_dagster.simulation.parts import upstream_of, without_others
from rivers_dagster.simulation.plan import default_start
from rivers_dagster.simulation.scenario import MAX_DAYS, read_moment

_WITH_SECONDS = "%H:%M:%S"
_DEPS_SHOWN = 6
_MAX_NAME_LENGTH = 90
_MAX_SPELLED_NODES = 40
_OVER_ASSETS = (*DEP_OPS, *CHECK_OPS, Op.ON_ASSETS)
_OPERATORS = {
    Op.AND: "all of",
    Op.OR: "any of",
    Op.NOT: "not",
    Op.NEWLY_TRUE: "newly true",
    Op.SINCE: "the first, since the second",
    Op.SINCE_LAST_HANDLED: "since last handled",
    Op.ANY_DEPS: "any dep",
    Op.ALL_DEPS: "every dep",
    Op.ANY_CHECKS: "any check",
    Op.ALL_CHECKS: "every check",
    Op.ON_ASSETS: "any of these assets",
}


@dataclass(frozen=True)
class ExplainedNode:
    name: str
    value: bool
    asset: str
    """The asset or check that the node was evaluated on."""
    partitions: int
    children: list["ExplainedNode"]


@dataclass(frozen=True)
class Explanation:
    asset: str
    engine: Engine
    at: datetime
    requested: bool
    blocked_by: list[str]
    """The parents that keep the condition false."""
    reasons: list[str]
    tree: ExplainedNode
    assumptions: list[str]


class _Blocker(NamedTuple):
    sentence: str
    parents: list[str]
    each_blocks: bool
    """True if each of `parents` blocks the asset alone. If false, an update of any one unblocks it."""


def explain_simulated(graph: Graph, key: str, when: str, scenario: Scenario, engine: Engine) -> Explanation:
    """Simulate the graph, and explain the first evaluation of `key` at or after `when`."""
    if key not in graph.assets:
        raise RiversDagsterError(f"There is no asset {key!r}.{did_you_mean(key, graph.assets)}")
    requested_time = parse_time(when)
    # On Dagster, unrelated assets matter only if a run can fail. On rivers they can delay any step.
    if engine is Engine.DAGSTER and not any(own.fails for own in scenario.assets.values()):
        part = upstream_of(graph, [key])
        graph, scenario = part, without_others(scenario, graph, part)
    study = Study(graph, _extended_to(scenario, requested_time), engine)
    if study.condition(key) is None:
        how = f" It {study.describe(key)}." if study.slotted(key) else ""
        raise RiversDagsterError(f"{key} has no automation condition to explain.{how}")
    at = requested_time if isinstance(requested_time, datetime) else _on_second_day(study, requested_time)
    ticks = -((study.start - at.timestamp()) // study.tick)
    result = explain(
        graph, key, study.timeline.start + timedelta(seconds=ticks * study.tick), study.scenario, engine
    )
    now = result.at.timestamp()
    explanation = build_explanation(
        key, engine, result.at, result.root, lambda each: _run_status(study, each, now)
    )
    if not result.evaluated:
        explanation.reasons.insert(0, "rivers skips this tick, as nothing has changed since the last.")
    assumptions = list(study.timeline.assumptions)
    return replace(explanation, requested=explanation.requested and result.evaluated, assumptions=assumptions)


def build_explanation(
    key: str, engine: Engine, at: datetime, root: Value, status: Callable[[str], str]
) -> Explanation:
    """`status` returns a sentence on the runs of the asset, or of a parent that blocks it."""
    root = _without_marker(root)
    blockers = [] if root.true else list(_blockers(root, engine))
    decisive = [blocker for blocker in blockers if blocker.each_blocks] or blockers
    parents = list(dict.fromkeys(parent for blocker in decisive for parent in blocker.parents))
    reasons = [*(blocker.sentence for blocker in blockers), *map(status, (*parents[:_DEPS_SHOWN], key))]
    return Explanation(key, engine, at, root.true, parents, reasons, _explained_node(root, engine), [])


def false_parts(study: Study, key: str, at: float) -> list[str]:
    """A sentence for each part of the condition that is false on the first evaluation from `at`."""
    tick = datetime.fromtimestamp(study.start - (study.start - at) // study.tick * study.tick, UTC)
    root = _without_marker(explain(study.source, key, tick, study.scenario, study.engine).root)
    if root.true:
        return ["its condition is true only for other partitions."]
    return list(dict.fromkeys(blocker.sentence for blocker in _blockers(root, study.engine)))[:_DEPS_SHOWN]


def parse_time(text: str) -> datetime | time:
    cleaned = re.sub(r"^(\d:)", r"0\1", text.strip().upper().replace(" UTC", "Z"))
    try:
        parsed = time.fromisoformat(cleaned) if cleaned[2:3] == ":" else read_moment(cleaned)
    except ValueError:
        raise RiversDagsterError(
            f"{text!r} is not a time that can be simulated. "
            "Write it as 04:00, 2026-01-06T04:00 or 2026-01-06T04:00+01:00."
        ) from None
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def _on_second_day(study: Study, clock: time) -> datetime:
    """That time on the second simulated day. The first is untypical, as nothing has run yet."""
    return datetime.combine(study.timeline.start.date() + timedelta(days=1), clock)


def _extended_to(scenario: Scenario, requested_time: datetime | time) -> Scenario:
    """Lengthen the scenario so that it covers the runs before and after `requested_time`."""
    if not isinstance(requested_time, datetime):
        return scenario.model_copy(update={"days": max(scenario.days, 3)})
    start = scenario.start or default_start(requested_time - timedelta(days=2))
    if not start - timedelta(minutes=1) <= requested_time < start + timedelta(days=MAX_DAYS - 1):
        raise RiversDagsterError(
            f"Give a time in the year from the scenario's start, {moment(start.timestamp())}."
        )
    days = max(scenario.days, (requested_time - start).days + 3)
    return scenario.model_copy(update={"start": start, "days": days})


def _without_marker(root: Value) -> Value:
    """Drop the marker branch of a translated condition, which only stores its source."""
    is_translation = root.condition.op is Op.OR and marker_value(root.condition.children[-1])
    return root.children[0] if is_translation else root


def _node_name(value: Value, engine: Engine) -> str:
    """The node's source if that is short, and else its label and operator."""
    condition = value.condition
    if is_policy(condition):  # its children are only the nearest condition
        is_rule = condition.arguments is not None
        return str(condition.label) if is_rule else _OPERATORS.get(condition.op, condition.op.value)
    if condition.size <= _MAX_SPELLED_NODES or preset_of(condition, engine):
        text = describe(condition, engine)
        if len(text) <= _MAX_NAME_LENGTH or not condition.children:
            return text
    operator = _OPERATORS.get(condition.op, condition.name or condition.op.value)
    return f"{condition.label} ({operator})" if condition.label else operator


def _explained_node(value: Value, engine: Engine) -> ExplainedNode:
    children = [_explained_node(child, engine) for child in value.children]
    return ExplainedNode(_node_name(value, engine), value.true, value.asset, len(value.partitions), children)


def _blockers(value: Value, engine: Engine) -> Iterator[_Blocker]:
    """The smallest false parts of a false condition, each with the parents that make it false."""
    condition = value.condition
    if condition.arguments is not None:
        yield _Blocker(f"{condition.label} is false.", [], False)
        return
    if condition.op in (Op.AND, Op.OR) and (false := [child for child in value.children if not child.true]):
        for child in false:
            yield from _blockers(child, engine)
        return
    if condition.op is Op.NOT and is_policy(condition):
        rules = value.children[0].children or value.children
        yield from (_Blocker(f"{each.condition.label} is true.", [], False) for each in rules if each.true)
        return
    text = _node_name(value, engine)
    negated = condition.op is Op.NOT
    inner = value.children[0] if negated else value
    while inner.condition.op in (Op.SINCE, Op.SINCE_LAST_HANDLED) and not negated:
        inner = inner.children[0]
    if inner.condition.op is Op.OR and not negated:
        inner = next((each for each in inner.children if each.condition.op in _OVER_ASSETS), inner)
    parents = [
        each.asset for each in inner.children if inner.condition.op in _OVER_ASSETS and each.true == negated
    ]
    each_blocks = bool(parents) and (negated or inner.condition.op is Op.ALL_DEPS)
    because = (
        f", because of {listed(parents)}" if each_blocks else f" for {listed(parents)}" if parents else ""
    )
    yield _Blocker(f"{text} is false{because}.", parents, each_blocks)


def _run_status(study: Study, key: str, now: float) -> str:
    runs = study.runs(key)
    done = bisect_right(runs.finished, now)
    last = (
        f"last updated at {moment(runs.finished[done - 1], clock=_WITH_SECONDS)}"
        if done
        else "has not updated yet"
    )
    if done == len(runs.finished):
        return f"{key} {last}, and does not again by {moment(study.end)}."
    if runs.requested[done] <= now:
        return f"{key} {last}, and is running until {moment(runs.finished[done], clock=_WITH_SECONDS)}."
    return f"{key} {last}, and next runs at {moment(runs.requested[done], clock=_WITH_SECONDS)}."


def format_text(explanation: Explanation) -> str:
    verdict = "is requested" if explanation.requested else "is not requested"
    when = moment(explanation.at.timestamp(), clock=_WITH_SECONDS)
    lines = [
        f"At {when}, on {explanation.engine.display}, {explanation.asset} {verdict}.",
        "",
        *_tree_lines(explanation.tree, explanation.asset, ""),
        "",
        *([f"Blocked by: {listed(explanation.blocked_by)}"] if explanation.blocked_by else []),
        *explanation.reasons,
        *(["", "Assumed:"] if explanation.assumptions else []),
        *(f"  {each}" for each in explanation.assumptions),
    ]
    return "".join(f"{printable(line)}\n" for line in lines)


def _tree_lines(node: ExplainedNode, parent_asset: str, indent: str) -> Iterator[str]:
    prefix = f"{node.asset}: " if node.asset != parent_asset else ""
    partitions = f"  [{count(node.partitions, 'partition')}]" if node.partitions else ""
    yield f"{'true ' if node.value else 'false'}  {indent}{prefix}{node.name}{partitions}"
    children = node.children
    if len(children) > _DEPS_SHOWN and children[0].asset != node.asset:
        # The deps that agree with the operator are those that decide it.
        children = sorted(children, key=lambda child: child.value != node.value)[:_DEPS_SHOWN]
    for child in children:
        yield from _tree_lines(child, node.asset, f"{indent}  ")
    if hidden := len(node.children) - len(children):
        yield f"       {indent}  and {count(hidden, 'more dep')}"
