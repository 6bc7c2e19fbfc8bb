"""rivers' conditions to the neutral tree and back, through the JSON that they pickle to."""

import json
from datetime import timedelta
from functools import lru_cache
from typing import Any

import rivers as rs

from rivers_dagster.conditions import Condition, ConditionError, Op
from rivers_dagster.conditions.builder import tag_leaf
from rivers_dagster.conditions.names import rivers_name
from rivers_dagster.conditions.tree import DEP_OPS, RIVERS_MAX_DEPTH, TAG_OPS, check_depth

_OPS = {
    "And": Op.AND,
    "Or": Op.OR,
    "Not": Op.NOT,
    "NewlyTrue": Op.NEWLY_TRUE,
    "Since": Op.SINCE,
    "SinceLastHandled": Op.SINCE_LAST_HANDLED,
    "AnyDepsMatch": Op.ANY_DEPS,
    "AllDepsMatch": Op.ALL_DEPS,
    "AssetMatches": Op.ON_ASSETS,
    "Missing": Op.MISSING,
    "InProgress": Op.RUN_IN_PROGRESS,
    "BackfillInProgress": Op.BACKFILL_IN_PROGRESS,
    "ExecutionFailed": Op.EXECUTION_FAILED,
    "NewlyUpdated": Op.NEWLY_UPDATED,
    "NewlyRequested": Op.NEWLY_REQUESTED,
    "WillBeRequested": Op.WILL_BE_REQUESTED,
    "CodeVersionChanged": Op.CODE_VERSION_CHANGED,
    "DataVersionChanged": Op.DATA_VERSION_CHANGED,
    "InitialEvaluation": Op.INITIAL_EVALUATION,
    "CronTickPassed": Op.CRON_TICK_PASSED,
    "InLatestTimeWindow": Op.IN_LATEST_TIME_WINDOW,
    "LastRunIncludesTarget": Op.RAN_WITH_ROOT,
    "LastExecutedWithTags": Op.LAST_RUN_HAS_TAGS,
    "HasRunWithTags": Op.ANY_NEW_RUN_HAS_TAGS,
    "AllRunsHaveTags": Op.ALL_NEW_RUNS_HAVE_TAGS,
}
_VARIANTS = {op: variant for variant, op in _OPS.items()}
_WRAPPERS = (Op.NOT, Op.NEWLY_TRUE, Op.SINCE_LAST_HANDLED)


def read(condition: rs.AutomationCondition) -> Condition:
    text, label = _pickled(condition)[1]
    # rivers labels a leaf with its own description, which says nothing more.
    return _read_json(text, None if label is None or label == condition.description else label)


@lru_cache(maxsize=4096)
def write(tree: Condition) -> rs.AutomationCondition:
    """Only the root and the dep operators keep their labels, as rivers stores no others."""
    check_depth(tree.depth, RIVERS_MAX_DEPTH)
    rebuild = _pickled(rs.AutomationCondition.missing())[0]
    condition: rs.AutomationCondition = rebuild(json.dumps(_encode(tree)), tree.label)
    return condition


def _pickled(condition: rs.AutomationCondition) -> Any:
    return condition.__reduce__()


@lru_cache(maxsize=4096)
def _read_json(text: str, label: str | None) -> Condition:
    try:
        document = json.loads(text)
    except RecursionError:
        check_depth(len(text))
        raise
    tree = _decode(document, 1)
    return tree.with_label(label) if label else tree


def _decode(document: Any, depth: int) -> Condition:
    check_depth(depth)
    fields: dict[str, Any] = {document: {}} if isinstance(document, str) else document
    ((variant, body),) = fields.items()
    op = _OPS.get(variant)
    if op is None:
        return Condition(Op.OPAQUE, name=variant)

    def below(*documents: Any) -> tuple[Condition, ...]:
        return tuple(_decode(child, depth + 1) for child in documents)

    if op in (Op.AND, Op.OR):
        return Condition(op, below(*body))
    if op in _WRAPPERS:
        return Condition(op, below(body))
    if op is Op.SINCE:
        return Condition(op, below(body["trigger"], body["reset"]))
    if op in DEP_OPS or op is Op.ON_ASSETS:
        return Condition(op, below(body["condition"]), body.get("label"), keys=tuple(body.get("keys", ())))
    if op in TAG_OPS:
        return tag_leaf(op, body["tag_keys"], body["tag_values"])
    if op is Op.CRON_TICK_PASSED:
        return Condition(op, cron=body["cron_schedule"], timezone=body["timezone"])
    if op is Op.IN_LATEST_TIME_WINDOW and body["lookback_delta"]:
        return Condition(op, lookback=timedelta(seconds=min(body["lookback_delta"], 1e10)))
    return Condition(op)


def _encode(node: Condition) -> object:
    if node.op not in _VARIANTS or node.allow is not None or node.ignore or node.pending:
        raise ConditionError(
            f"rivers cannot express {rivers_name(node)} as it stands. Lower the condition first."
        )
    children = [_encode(child) for child in node.children]
    body: object
    if node.op in (Op.AND, Op.OR):
        body = children
    elif node.op in _WRAPPERS:
        body = children[0]
    elif node.op is Op.SINCE:
        body = {"trigger": children[0], "reset": children[1]}
    elif node.op in DEP_OPS:
        body = {"condition": children[0], "label": node.label}
    elif node.op is Op.ON_ASSETS:
        body = {"condition": children[0], "keys": node.keys}
    elif node.op in TAG_OPS:
        body = {"tag_keys": node.tag_keys, "tag_values": node.tag_values}
    elif node.op is Op.CRON_TICK_PASSED:
        body = {"cron_schedule": node.cron, "timezone": node.timezone}
    elif node.op is Op.IN_LATEST_TIME_WINDOW:
        body = {"lookback_delta": node.lookback and node.lookback.total_seconds()}
    else:
        return _VARIANTS[node.op]
    return {_VARIANTS[node.op]: body}
