"""Part of a project's definitions, to be merged with the rest before anything is resolved."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, Generic, TypeVar, cast

import rivers as rs

from rivers_dagster.compat.definitions.checks import Check
from rivers_dagster.compat.definitions.declarations import Spec, step
from rivers_dagster.compat.definitions.triggers import with_every_cron
from rivers_dagster.compat.ops.jobs import OpJob
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.asset_keys import keys
from rivers_dagster.host.runs.job_references import NamedJob, referenced_job
from rivers_dagster.host.runs.jobs import AssetJob
from rivers_dagster.host.selection import Selection
from rivers_dagster.host.triggers.ticks import Tick

T = TypeVar("T")

_FIELDS = (
    "assets",
    "asset_checks",
    "jobs",
    "schedules",
    "sensors",
    "resources",
    "executor",
    "loggers",
    "metadata",
)


def is_dagster(thing: object) -> bool:
    """Whether something is an object of Dagster's, or of a class built on one."""
    return any(kind.__module__.partition(".")[0] == "dagster" for kind in type(thing).__mro__)


def with_jobs(jobs: Iterable[AssetJob | rs.Job]) -> Callable[[Tick], Tick]:
    """Brings in the jobs of a sensor whose requests choose among several. Goes above `@tick`."""

    def decorate(tick: Tick) -> Tick:
        tick.jobs = list(jobs)
        return tick

    return decorate


def seconds(count: float | None) -> str | None:
    """A sensor's `minimum_interval`."""
    return None if count is None else f"{round(count)}s"


class Bundle:
    def __init__(
        self,
        *parts: object,
        assets: Iterable[object] | None = None,
        jobs: Iterable[object] | None = None,
        schedules: Iterable[object] | None = None,
        sensors: Iterable[object] | None = None,
        resources: Mapping[str, object] | None = None,
        asset_checks: Iterable[object] | None = None,
        **extra: Any,
    ) -> None:
        given = list(assets or ())  # `with_resources` gives a bundle
        assets = [one for one in given if not isinstance(one, Bundle)]
        parts = (*map(_opened, parts), *(one for one in given if isinstance(one, Bundle)))
        bundles = [part for part in parts if isinstance(part, Bundle)]

        def joined(name: str, own: Iterable[object] | None) -> list[Any]:
            every = [*(one for bundle in bundles for one in getattr(bundle, name)), *(own or ())]
            return list({id(one): one for one in every}.values())

        self.parts: list[object] = joined("parts", [part for part in parts if not isinstance(part, Bundle)])
        """The parts that are Dagster's, and that only it can look into."""
        listed = joined("assets", assets)
        self.assets: list[object] = [one for one in listed if not isinstance(one, Check)]
        self.asset_checks: list[Any] = joined(
            "asset_checks", [*(asset_checks or ()), *(one for one in listed if isinstance(one, Check))]
        )
        self.schedules: list[Any] = joined("schedules", schedules)
        self.sensors: list[Any] = joined("sensors", sensors)
        self.jobs: list[Any] = joined("jobs", jobs)
        triggers = [
            one for one in (*self.schedules, *self.sensors) if isinstance(one, rs.Schedule | rs.Sensor)
        ]
        implied = {job.name: job for trigger in triggers for job in _jobs_of(trigger)}
        self.jobs += [implied[name] for name in sorted(implied.keys() - {job.name for job in self.jobs})]
        self.assets += [
            job.asset for job in self.jobs if isinstance(job, OpJob) and job.asset not in self.assets
        ]
        self.resources: dict[str, object] = _merged([*(one.resources for one in bundles), resources or {}])
        self.extra: dict[str, Any] = {}
        for options in (*(one.extra for one in bundles), extra):
            for name in ("metadata", "loggers"):
                options = {**options, name: {**self.extra.get(name, {}), **(options.get(name) or {})} or None}
            # Only for the queue does None differ from the default: it means that there is none.
            self.extra |= {k: value for k, value in options.items() if value is not None or k == "run_queue"}
        if left_over := list(filter(is_dagster, self.asset_checks)):
            self.extra["asset_checks"] = left_over
        if isinstance(self.extra.get("executor"), rs.Executor):
            self.extra["default_executor"] = self.extra.pop("executor")
        self.executor = self.extra.get("executor") or self.extra.get("default_executor")
        self.loggers, self.metadata = self.extra.get("loggers"), self.extra.get("metadata", {})

    def settle(self, more_targets: Iterable[object] = ()) -> None:
        """Once all parts are merged, do as Dagster: drop a repeated spec, and add the triggers' targets."""
        self.assets = list({_identity(one): one for one in self.assets}.values())
        self.schedules = list(with_every_cron(self.schedules))
        checking = (job for job in self.jobs if isinstance(job, AssetJob) and job.selection.adds_checks)
        known = {one.name for one in self.assets if isinstance(one, rs.Asset)}
        self.assets += (_checks_asset(job) for job in checking if job.checks_asset not in known)
        ticks = (sensor.evaluation_fn for sensor in self.sensors if isinstance(sensor, rs.Sensor))
        selections = (getattr(one, "selection", None) for one in (*self.jobs, *ticks))
        given = [one for each in selections if isinstance(each, Selection) for one in each.given]
        targets = [
            one for one in (*given, *more_targets) if isinstance(one, rs.Asset) or _is_dagsters_asset(one)
        ]
        listed = {key for one in self.assets if targets for key in keys(one)}
        self.assets += {id(one): one for one in targets if listed.isdisjoint(keys(one))}.values()


def _checks_asset(job: AssetJob) -> rs.Asset:
    def checks() -> rs.Materialization:
        return rs.Materialization()

    define = rs.Asset(name=job.checks_asset, group="jobs", kinds=["job"])
    asset: rs.Asset = define(step(is_job=True, runs_checks=True)(checks))
    return asset


def _identity(asset: object) -> object:
    spec = getattr(asset, "asset", asset)  # a loader may have placed it
    if isinstance(spec, Spec) or (is_dagster(spec) and type(spec).__name__ == "AssetSpec"):
        return *keys(asset), cast(Spec, spec).group_name, cast(Spec, spec).description
    return id(asset)


def _is_dagsters_asset(thing: object) -> bool:
    return is_dagster(thing) and hasattr(type(thing), "node_def")


def _opened(part: object) -> object:
    """Dagster's `Definitions` as a bundle, so that the lists of one that takes it in are whole."""
    if not (is_dagster(part) and type(part).__name__ == "Definitions"):
        return part
    return Bundle(**{name: getattr(part, name) for name in _FIELDS})


def _jobs_of(trigger: rs.Schedule | rs.Sensor) -> list[NamedJob]:
    named = referenced_job(trigger.job_name or "")
    return [named] if named else list(getattr(trigger.evaluation_fn, "jobs", ()))


def _merged(mappings: Iterable[Mapping[str, object]]) -> dict[str, object]:
    merged: dict[str, object] = {}
    for mapping in mappings:
        for key, value in mapping.items():
            if merged.setdefault(key, value) is not value:
                raise RiversDagsterError(f"Two different resources have the key {key!r}. Keep one of them.")
    return merged


class lazy(Generic[T]):
    """Marks a function that returns definitions, for `load_folder` to call."""

    def __init__(self, function: Callable[[], T]) -> None:
        self._function = cache(function)

    def __call__(self) -> T:
        return self._function()
