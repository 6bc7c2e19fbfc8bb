"""The concurrency limits in the `dagster.yaml` of `$DAGSTER_HOME`."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rivers_dagster.engines.dagster.hosted.instance import instance_ref
from rivers_dagster.engines.importing import describe
from rivers_dagster.errors import RiversDagsterError


@dataclass(frozen=True)
class Limits:
    runs: int | None = None
    """Negative for no limit."""
    per_pool: int | None = None
    left_out: tuple[str, ...] = ()
    """The settings that change what runs, and that rivers does not follow."""


def instance_limits() -> Limits:
    if not (home := os.environ.get("DAGSTER_HOME")):
        return Limits()
    try:
        reference = instance_ref(home)
    except Exception as error:
        raise RiversDagsterError(f"Dagster cannot read the settings in {home}.\n{describe(error)}") from error
    settings: Mapping[str, Any] = reference.settings
    concurrency = settings.get("concurrency", {})
    coordinator = reference.run_coordinator_data.config_dict if reference.run_coordinator_data else {}
    runs, pools = {**coordinator, **concurrency.get("runs", {})}, concurrency.get("pools", {})
    left_out = {
        "tag_concurrency_limits": runs.get("tag_concurrency_limits"),
        "run_retries": settings.get("run_retries", {}).get("max_retries"),
        "run_monitoring": settings.get("run_monitoring", {}).get("max_runtime_seconds"),
    }
    return Limits(
        _number(runs.get("max_concurrent_runs")),
        _number(pools.get("default_limit", concurrency.get("default_op_concurrency_limit"))),
        tuple(name for name, value in left_out.items() if value),
    )


def _number(setting: Any) -> int | None:
    value = os.environ.get(setting["env"]) if isinstance(setting, Mapping) else setting
    return None if value is None else int(value)
