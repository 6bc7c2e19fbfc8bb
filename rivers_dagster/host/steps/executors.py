"""Which executor a run has: that of its launch, its run config, its job or the repository."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from rivers_dagster.host.instance import Host


class ExecutorChoice(NamedTuple):
    is_in_process: bool = False
    max_workers: int | None = None


@lru_cache(maxsize=256)
def chosen_executor(host: Host, run_id: str) -> ExecutorChoice | None:
    """None for the repository's default."""
    run, record = host.run(run_id), host.storage.get_run(run_id)
    plan = host.jobs.get(run.job_name or "")
    of_job = plan and plan.execution
    launched = (record and (record.config or {}).get("execution")) or of_job
    if launched == of_job and (requested := _of_run_config(run.run_config.get("execution"))):
        return requested
    if not launched:
        return None
    return ExecutorChoice(launched.get("executor") == "in_process", _count(launched.get("max_workers")))


def _of_run_config(section: object) -> ExecutorChoice | None:
    options = section.get("config") if isinstance(section, Mapping) else None
    if not isinstance(options, Mapping):
        return None
    if "in_process" in options:
        return ExecutorChoice(is_in_process=True)
    limit = _count((options.get("multiprocess") or options).get("max_concurrent"))
    return ExecutorChoice(max_workers=limit) if limit else None


def _count(value: object) -> int | None:
    return value if isinstance(value, int) and value > 0 else None
