"""What each engine calls a node. `replace` and `without` match on these names."""

from rivers_dagster.conditions.tree import DEP_OPS, FRESHNESS_OPS, TAG_OPS, Condition, Op

_SHARED = (
    Op.MISSING,
    Op.BACKFILL_IN_PROGRESS,
    Op.EXECUTION_FAILED,
    Op.NEWLY_UPDATED,
    Op.NEWLY_REQUESTED,
    Op.WILL_BE_REQUESTED,
    Op.CODE_VERSION_CHANGED,
    Op.DATA_VERSION_CHANGED,
    Op.INITIAL_EVALUATION,
    Op.CRON_TICK_PASSED,
    Op.IN_LATEST_TIME_WINDOW,
    Op.NEWLY_TRUE,
    Op.SINCE,
)
_SHARED_METHODS = {op: op.value for op in _SHARED} | {
    Op.ANY_DEPS: "any_deps_match",
    Op.ALL_DEPS: "all_deps_match",
}

DAGSTER_METHODS = _SHARED_METHODS | {
    Op.ON_ASSETS: "asset_matches",
    Op.ANY_DOWNSTREAM: "any_downstream_conditions",
    Op.ANY_CHECKS: "any_checks_match",
    Op.ALL_CHECKS: "all_checks_match",
    **{op: op.value for op in (Op.CHECK_PASSED, Op.CHECK_FAILED, *FRESHNESS_OPS)},
    Op.RUN_IN_PROGRESS: "run_in_progress",
    Op.RAN_WITH_ROOT: "executed_with_root_target",
    Op.LAST_RUN_HAS_TAGS: "executed_with_tags",
    Op.ANY_NEW_RUN_HAS_TAGS: "any_new_update_has_run_tags",
    Op.ALL_NEW_RUNS_HAVE_TAGS: "all_new_updates_have_run_tags",
}
RIVERS_METHODS = _SHARED_METHODS | {
    Op.ON_ASSETS: "on_selected",
    Op.SINCE_LAST_HANDLED: "since_last_handled",
    Op.RUN_IN_PROGRESS: "in_progress",
    Op.RAN_WITH_ROOT: "last_run_includes_target",
    Op.LAST_RUN_HAS_TAGS: "last_executed_with_tags",
    Op.ANY_NEW_RUN_HAS_TAGS: "has_run_with_tags",
    Op.ALL_NEW_RUNS_HAVE_TAGS: "all_runs_have_tags",
}
FRESHNESS_STATES = {Op.FRESHNESS_PASSED: "PASS", Op.FRESHNESS_WARNED: "WARN", Op.FRESHNESS_FAILED: "FAIL"}
_RIVERS_JUNCTIONS = {Op.AND: "All of", Op.OR: "Any of", Op.NOT: "Not"}


def dagster_name(node: Condition) -> str:
    """Dagster's `name`, without the selections of a dep operator."""
    method = DAGSTER_METHODS.get(node.op, node.op.value)
    if node.op is Op.OPAQUE:
        return node.name or method
    if node.op is Op.ON_ASSETS:
        return ", ".join(node.keys)
    if node.op is Op.CRON_TICK_PASSED:
        return f"{method}(cron_schedule={node.cron}, cron_timezone={node.timezone})"
    if node.op in FRESHNESS_OPS:
        return f"freshness_result(state=FreshnessState.{FRESHNESS_STATES[node.op]})"
    if node.blocking_only:
        return f"{method.upper()}(blocking_only=True)"
    if node.lookback:
        return f"{method}(lookback_timedelta={node.lookback})"
    if node.tag_keys or node.tag_values:
        keys = ",".join(node.tag_keys)
        values = ",".join(f"{key}:{value}" for key, value in node.tag_values)
        parts = [f"{name}={{{text}}}" for name, text in (("tag_keys", keys), ("tag_values", values)) if text]
        return f"{method}({', '.join(parts)})"
    return method.upper() if node.children or node.op in (Op.AND, Op.OR, Op.ANY_DOWNSTREAM) else method


def rivers_name(node: Condition) -> str:
    """rivers' label for one node, without its children."""
    method = _RIVERS_JUNCTIONS.get(node.op) or RIVERS_METHODS.get(node.op) or node.name or node.op.value
    if node.op is Op.CRON_TICK_PASSED:
        return f"{method}('{node.cron}'" + (f", tz='{node.timezone}')" if node.timezone else ")")
    if node.lookback:
        return f"{method}(lookback={str(node.lookback.total_seconds()).removesuffix('.0')})"
    if node.op in TAG_OPS:
        return f"{method}({', '.join([*node.tag_keys, *map('='.join, node.tag_values)])})"
    return node.label if node.op in DEP_OPS and node.label else method


def rivers_description(node: Condition) -> str:
    """rivers' `description` of a whole tree."""
    parts = [rivers_description(child) for child in node.children]
    match node.op:
        case Op.AND | Op.OR:
            return f"({(' & ' if node.op is Op.AND else ' | ').join(parts)})"
        case Op.NOT:
            return f"~{parts[0]}"
        case Op.NEWLY_TRUE | Op.SINCE | Op.SINCE_LAST_HANDLED:
            return f"{parts[0]}.{rivers_name(node)}({''.join(parts[1:])})"
        case Op.ANY_DEPS | Op.ALL_DEPS:
            return node.label or f"{rivers_name(node)}({parts[0]})"
        case Op.ON_ASSETS:
            keys = ", ".join(f"'{key}'" for key in node.keys)
            return f"asset_matches({keys if len(node.keys) == 1 else f'[{keys}]'}, {parts[0]})"
    return rivers_name(node)
