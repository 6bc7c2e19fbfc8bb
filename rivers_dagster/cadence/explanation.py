"""One evaluation of an asset's condition, in words: each node's value, and what holds the asset back."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple

from rivers_dagster.cadence.study import Study
from rivers_dagster.cadence.wording import count, listed, moment
from rivers_dagster.conditions import Op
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

_EXACT = "%H:%M:%S"
_DEPS_SHOWN = 6
_LINE = 90
_NODES_IN_A_LINE = 40
_PER_ASSET = (*DEP_OPS, *CHECK_OPS, Op.ON_ASSETS)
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
class Node:
    name: str
    value: bool
    asset: str
    """Whom it was evaluated on."""
    partitions: int
    children: list["Node"]


@dataclass(frozen=True)
class Account:
    asset: str
    engine: Engine
    at: datetime
    requested: bool
    blocked_by: list[str]
    """The parents that keep the condition false."""
    reasons: list[str]
    tree: Node
    assumptions: list[str]


class _Block(NamedTuple):
    sentence: str
    parents: list[str]
    needs_each: bool
    """Each of `parents` is enough to hold the asset back, where otherwise any one could release it."""


def account(graph: Graph, key: str, when: str, scenario: Scenario, engine: Engine) -> Account:
    """Explain the first evaluation at or after `when`."""
    if key not in graph.assets:
        raise RiversDagsterError(f"There is no asset {key!r}.{did_you_mean(key, graph.assets)}")
    wanted = read_time(when)
    # Unrelated assets can hold up a step on rivers, and on Dagster only the end of a failed run.
    if engine is Engine.DAGSTER and not any(own.fails for own in scenario.assets.values()):
        part = upstream_of(graph, [key])
        graph, scenario = part, without_others(scenario, graph, part)
    study = Study(graph, _reaching(scenario, wanted), engine)
    if study.condition(key) is None:
        how = f" It {study.describe(key)}." if study.slotted(key) else ""
        raise RiversDagsterError(f"{key} has no automation condition to explain.{how}")
    at = wanted if isinstance(wanted, datetime) else _on_second_day(study, wanted)
    ticks = -((study.start - at.timestamp()) // study.tick)
    result = explain(
        graph, key, study.timeline.start + timedelta(seconds=ticks * study.tick), study.scenario, engine
    )
    now = result.at.timestamp()
    told = account_of(key, engine, result.at, result.root, lambda each: _runs_around(study, each, now))
    if not result.evaluated:
        told.reasons.insert(0, "rivers skips this tick, as nothing has changed since the last.")
    assumptions = list(study.timeline.assumptions)
    return replace(told, requested=told.requested and result.evaluated, assumptions=assumptions)


def account_of(key: str, engine: Engine, at: datetime, root: Value, status: Callable[[str], str]) -> Account:
    """`status` gives a sentence on the runs of the asset, or of a parent that holds it back."""
    root = _without_marker(root)
    blocks = [] if root.true else list(_blocks(root, engine))
    decisive = [block for block in blocks if block.needs_each] or blocks
    parents = list(dict.fromkeys(parent for block in decisive for parent in block.parents))
    reasons = [*(block.sentence for block in blocks), *map(status, (*parents[:_DEPS_SHOWN], key))]
    return Account(key, engine, at, root.true, parents, reasons, _node(root, engine), [])


def false_terms(study: Study, key: str, at: float) -> list[str]:
    """A sentence for each part of the condition that is false on the first evaluation from `at`."""
    tick = datetime.fromtimestamp(study.start - (study.start - at) // study.tick * study.tick, UTC)
    root = _without_marker(explain(study.source, key, tick, study.scenario, study.engine).root)
    if root.true:
        return ["its condition is true only for other partitions."]
    return list(dict.fromkeys(block.sentence for block in _blocks(root, study.engine)))[:_DEPS_SHOWN]


def read_time(text: str) -> datetime | time:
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
    """The first day is often unlike the rest, as nothing has run yet."""
    return datetime.combine(study.timeline.start.date() + timedelta(days=1), clock)


def _reaching(scenario: Scenario, wanted: datetime | time) -> Scenario:
    """The scenario, long enough to show the runs on either side of `wanted`."""
    if not isinstance(wanted, datetime):
        return scenario.model_copy(update={"days": max(scenario.days, 3)})
    start = scenario.start or default_start(wanted - timedelta(days=2))
    if not start - timedelta(minutes=1) <= wanted < start + timedelta(days=MAX_DAYS - 1):
        raise RiversDagsterError(
            f"Give a time in the year from the scenario's start, {moment(start.timestamp())}."
        )
    days = max(scenario.days, (wanted - start).days + 3)
    return scenario.model_copy(update={"start": start, "days": days})


def _without_marker(root: Value) -> Value:
    """A translated condition carries a branch that is never true, and says nothing."""
    is_translation = root.condition.op is Op.OR and marker_value(root.condition.children[-1])
    return root.children[0] if is_translation else root


def _name(value: Value, engine: Engine) -> str:
    """The node as it is written, if that is short."""
    condition = value.condition
    if condition.size <= _NODES_IN_A_LINE or preset_of(condition, engine):
        text = describe(condition, engine)
        if len(text) <= _LINE or not condition.children:
            return text
    operator = _OPERATORS.get(condition.op, condition.name or condition.op.value)
    return f"{condition.label} ({operator})" if condition.label else operator


def _node(value: Value, engine: Engine) -> Node:
    children = [_node(child, engine) for child in value.children]
    return Node(_name(value, engine), value.true, value.asset, len(value.partitions), children)


def _blocks(value: Value, engine: Engine) -> Iterator[_Block]:
    """The smallest parts that make a false condition false, each with the parents at fault."""
    condition = value.condition
    if condition.op in (Op.AND, Op.OR) and (false := [child for child in value.children if not child.true]):
        for child in false:
            yield from _blocks(child, engine)
        return
    text = _name(value, engine)
    negated = condition.op is Op.NOT
    inner = value.children[0] if negated else value
    while inner.condition.op in (Op.SINCE, Op.SINCE_LAST_HANDLED) and not negated:
        inner = inner.children[0]
    if inner.condition.op is Op.OR and not negated:
        inner = next((each for each in inner.children if each.condition.op in _PER_ASSET), inner)
    parents = [
        each.asset for each in inner.children if inner.condition.op in _PER_ASSET and each.true == negated
    ]
    needs_each = bool(parents) and (negated or inner.condition.op is Op.ALL_DEPS)
    because = (
        f", because of {listed(parents)}" if needs_each else f" for {listed(parents)}" if parents else ""
    )
    yield _Block(f"{text} is false{because}.", parents, needs_each)


def _runs_around(study: Study, key: str, now: float) -> str:
    runs = study.runs(key)
    done = bisect_right(runs.finished, now)
    last = (
        f"last updated at {moment(runs.finished[done - 1], clock=_EXACT)}" if done else "has not updated yet"
    )
    if done == len(runs.finished):
        return f"{key} {last}, and does not again by {moment(study.end)}."
    if runs.requested[done] <= now:
        return f"{key} {last}, and is running until {moment(runs.finished[done], clock=_EXACT)}."
    return f"{key} {last}, and next runs at {moment(runs.requested[done], clock=_EXACT)}."


def as_text(told: Account) -> str:
    verdict = "is requested" if told.requested else "is not requested"
    when = moment(told.at.timestamp(), clock=_EXACT)
    lines = [
        f"At {when}, on {told.engine.display}, {told.asset} {verdict}.",
        "",
        *_lines(told.tree, told.asset, ""),
        "",
        *([f"Blocked by: {listed(told.blocked_by)}"] if told.blocked_by else []),
        *told.reasons,
        *(["", "Assumed:"] if told.assumptions else []),
        *(f"  {each}" for each in told.assumptions),
    ]
    return "".join(f"{printable(line)}\n" for line in lines)


def _lines(node: Node, owner: str, indent: str) -> Iterator[str]:
    whose = f"{node.asset}: " if node.asset != owner else ""
    partitions = f"  [{count(node.partitions, 'partition')}]" if node.partitions else ""
    yield f"{'true ' if node.value else 'false'}  {indent}{whose}{node.name}{partitions}"
    children = node.children
    if len(children) > _DEPS_SHOWN and children[0].asset != node.asset:
        # The deps that agree with the operator are those that decide it.
        children = sorted(children, key=lambda child: child.value != node.value)[:_DEPS_SHOWN]
    for child in children:
        yield from _lines(child, node.asset, f"{indent}  ")
    if hidden := len(node.children) - len(children):
        yield f"       {indent}  and {count(hidden, 'more dep')}"
