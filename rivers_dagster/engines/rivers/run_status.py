"""The context of a run-status sensor, which has no public constructor."""

import json
from collections.abc import Mapping
from typing import Any

import rivers as rs
from rivers import _core


def stored_key(key: rs.PartitionKey | None) -> object:
    """A partition key as rivers' storage spells it."""
    if isinstance(key, rs.PartitionKey.Multi):
        return {"Multi": {"dims": sorted(key.keys.items())}}
    if isinstance(key, rs.PartitionKey.Set):
        return {"Set": {"keys": list(map(stored_key, key.keys))}}
    return {"Single": {"keys": key.key}} if isinstance(key, rs.PartitionKey.Single) else None


def run_status_context(sensor_name: str, config: type | None, event: Mapping[str, Any]) -> Any:
    """`event` holds `run`, `step_failures` and `launch_error`, with the fields of rivers' classes."""
    contexts: list[Any] = []

    def receive(context: Any) -> None:
        contexts.append(context)

    kind: Any = rs.RunStatusSensorContext
    receive.__annotations__ = {"context": kind[config] if config else kind}
    _core.eval_run_status_sensor_in_subprocess(receive, sensor_name, [json.dumps(event)], [])  # type: ignore[attr-defined]
    return contexts[0]
