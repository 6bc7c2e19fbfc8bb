"""One `Definitions` for a project that is part Dagster code and part rivers code. It needs both engines."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import dagster as dg
import rivers as rs
from pydantic import BaseModel

from rivers_dagster.dagster_compat.automation import automated
from rivers_dagster.dagster_compat.pydantic_models import Resource, overridable
from rivers_dagster.dagster_compat.pydantic_models import resources as dagster_resources
from rivers_dagster.dagster_compat.stub_assets import DAGSTER_ASSET_TYPES, StubAssets, partitions
from rivers_dagster.engines.dagster.private_api import is_worker
from rivers_dagster.engines.rivers.repository import describe
from rivers_dagster.engines.rivers.resources import opened
from rivers_dagster.engines.rivers.slices import shared_storage
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.in_dagster.definitions import definitions as adapted
from rivers_dagster.lowering import Mode

__all__ = ["Job", "definitions", "partitions", "storage"]

_DAGSTER_RESOURCE_TYPES = (
    Resource,
    dg.IOManager,
    dg.ResourceDefinition,
    dg.ConfigurableResource,
    dg.ConfigurableIOManagerFactory,
)
_repositories: dict[int, tuple[dg.Definitions, rs.CodeRepository]] = {}


class Job(NamedTuple):
    """As `rivers.Job`, for assets of either engine."""

    name: str
    assets: Sequence[Any]
    executor: rs.Executor | None = None
    allow_incomplete_deps: bool = False


def definitions(
    assets: Iterable[Any],
    tasks: Iterable[Any] | None = None,
    jobs: Iterable[Any] | None = None,
    schedules: Iterable[Any] | None = None,
    sensors: Iterable[Any] | None = None,
    default_executor: rs.Executor | None = None,
    resources: Mapping[str, Any] | None = None,
    partition_defs: Mapping[str, Any] | None = None,
    retries: Mapping[str, Any] | None = None,
    *settings: Any,
    conditions: Mode | str = Mode.EXACT,
    **named_settings: Any,
) -> dg.Definitions:
    """Takes the arguments of `rivers.CodeRepository`. Each definition or resource may be of either engine."""
    own_assets, assets = _split(assets, DAGSTER_ASSET_TYPES)
    own_tasks, tasks = _split(tasks, (dg.AssetsDefinition, dg.OpDefinition))
    own_assets += (each for each in own_tasks if isinstance(each, dg.AssetsDefinition))
    jobs, own_jobs = _split(jobs, (rs.Job, Job))
    schedules, own_schedules = _split(schedules, rs.Schedule)
    sensors, own_sensors = _split(sensors, rs.Sensor)
    resources = resources or {}
    # Named outright, or a run in this process would keep values in a memory that the bridge cannot reach.
    own_resources = {"io_manager": dg.FilesystemIOManager(), **_for_dagster(resources)}
    stubs = StubAssets(own_assets, own_resources, lambda: repo.storage.instance())  # type: ignore[attr-defined]
    repo: rs.CodeRepository = rs.CodeRepository(
        [*assets, *stubs.by_name.values()],
        tasks,
        [_for_rivers(job, stubs) for job in jobs] + list(stubs.jobs(own_jobs)),
        schedules,
        sensors,
        default_executor,
        {key: each for key, each in resources.items() if not isinstance(each, _DAGSTER_RESOURCE_TYPES)},
        _only(partition_defs, rs.PartitionsDefinition),
        _only(retries, rs.RetryPolicy),
        *settings,
        **named_settings,
    )
    own = dg.Definitions(own_assets, own_schedules, own_sensors, own_jobs, own_resources)
    whole = automated(adapted(describe(repo, is_worker()), Mode(conditions), beside=own))
    _repositories[id(whole)] = whole, repo
    return whole


def storage(defs: dg.Definitions) -> rs.Storage:
    """Replaces `repo.storage` in rivers code, while that code runs."""
    if id(defs) not in _repositories:
        raise RiversDagsterError("bridge.storage takes the very object that bridge.definitions returned.")
    return _repositories[id(defs)][1].storage


def _split(items: Iterable[Any] | None, kinds: Any) -> tuple[list[Any], list[Any]]:
    items = list(items or ())
    return [each for each in items if isinstance(each, kinds)], [
        each for each in items if not isinstance(each, kinds)
    ]


def _only(registry: Mapping[str, Any] | None, kind: type) -> dict[str, Any]:
    return {name: each for name, each in (registry or {}).items() if isinstance(each, kind)}


def _for_rivers(job: rs.Job | Job, stubs: StubAssets) -> rs.Job:
    if isinstance(job, rs.Job):
        return job
    members = [each for member in job.assets for each in stubs.of(member)]
    return rs.Job(job.name, members, job.executor, job.allow_incomplete_deps)


def _for_dagster(resources: Mapping[str, Any]) -> dict[str, Any]:
    """Dagster's form of the resources. One that both engines use in a process is set up once."""
    shared = {
        key: overridable(each, partial(_opened, key))
        for key, each in resources.items()
        if isinstance(each, BaseModel) and not isinstance(each, (rs.BaseIOHandler, *_DAGSTER_RESOURCE_TYPES))
    }
    return dagster_resources(resources) | shared


def _opened(key: str, resource: object) -> Any:
    return opened(key, resource, shared_storage())
