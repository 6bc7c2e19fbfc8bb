"""How many steps Dagster would run at once."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import dagster as dg

from rivers_dagster.host.runs.settings import TagLimit

_EITHER = "multi_or_in_process_executor"


@dataclass(frozen=True)
class ExecutorSettings:
    workers: int | None = None
    """None if the machine decides."""
    tag_limits: tuple[TagLimit, ...] = ()
    foreign: str | None = None
    """The executor's name, if it is not one of Dagster's local ones."""
    is_in_process: bool = False


def execution(executor: object, run_config: Mapping[str, Any]) -> ExecutorSettings:
    executor = executor or dg.multi_or_in_process_executor
    name = getattr(executor, "name", type(executor).__name__)
    if not isinstance(executor, dg.ExecutorDefinition) or name not in ("in_process", "multiprocess", _EITHER):
        return ExecutorSettings(foreign=name)
    given = (run_config.get("execution") or {}).get("config") or {}
    resolved: Any = executor.apply_config_mapping({"config": given})
    options = resolved.value["config"] if resolved.success else {}
    if name == "in_process" or "in_process" in options:
        return ExecutorSettings(1, is_in_process=True)
    options = (options.get("multiprocess") or {}) if name == _EITHER else options
    limit = options.get("max_concurrent")
    workers = limit if isinstance(limit, int) and limit > 0 else None
    return ExecutorSettings(workers, tuple(map(_tag_limit, options.get("tag_concurrency_limits") or ())))


def _tag_limit(entry: Mapping[str, Any]) -> TagLimit:
    if isinstance(value := entry.get("value"), Mapping):
        return TagLimit(entry["key"], entry["limit"], per_unique_value=value["applyLimitPerUniqueValue"])
    return TagLimit(entry["key"], entry["limit"], value)


def pools(node: dg.OpDefinition | dg.GraphDefinition | Any) -> list[str]:
    """An op that names no pool may still have the older tag."""
    found = (op.pool or op.tags.get("dagster/concurrency_key") for op in node.iterate_op_defs())
    return sorted(set(filter(None, found)))
