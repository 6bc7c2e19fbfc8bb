"""Ported definitions with the methods that tests call on Dagster's. rivers' own classes cannot gain any."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from graphlib import TopologicalSorter
from types import SimpleNamespace
from typing import Any

import rivers as rs

from rivers_dagster.compat.definitions.bundle import Bundle, lazy
from rivers_dagster.compat.definitions.checks import Check, CheckKey
from rivers_dagster.compat.definitions.declarations import Spec
from rivers_dagster.compat.definitions.definition_view import DefinitionView, resource_parameters
from rivers_dagster.compat.definitions.loading import LoadedAsset
from rivers_dagster.compat.definitions.nodes import PortedAsset, function_of
from rivers_dagster.compat.definitions.repository import PortedProject, parts_of, read_placed
from rivers_dagster.compat.ops.definitions import Op
from rivers_dagster.compat.ops.graphs import is_composing
from rivers_dagster.compat.ops.jobs import OpJob
from rivers_dagster.compat.testing.contexts import DirectAssetContext, DirectTickContext
from rivers_dagster.compat.testing.instance import Instance
from rivers_dagster.compat.testing.invocation import invoke
from rivers_dagster.compat.testing.results import result
from rivers_dagster.compat.testing.runs import ExecuteInProcessResult, execute
from rivers_dagster.errors import RiversDagsterError, did_you_mean
from rivers_dagster.host import asset_keys
from rivers_dagster.host.partitions.definitions import partition_tags
from rivers_dagster.host.runs.job_references import plain_name, referenced_job
from rivers_dagster.host.runs.jobs import AssetJob, asset_job
from rivers_dagster.host.selection import Catalog, Selection
from rivers_dagster.host.triggers.requests import RunRequest
from rivers_dagster.host.triggers.schedules import partitioned_schedule
from rivers_dagster.host.triggers.ticks import Tick
from rivers_dagster.rivers_internals.durations import sensor_interval
from rivers_dagster.rivers_internals.recorder import records


class _View:
    def __init__(self, definition: Any, home: Bundle | None = None) -> None:
        self._definition, self._home = definition, home

    def __wrapped_definition__(self) -> Any:
        return self._definition

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_definition"), name)

    def __eq__(self, other: object) -> bool:
        return unwrapped(other) is self._definition

    def __hash__(self) -> int:
        return id(self._definition)


def _op(name: str, function: Any) -> SimpleNamespace:
    def decorated(*arguments: object, **keywords: object) -> object:
        return result(function(*arguments, **keywords))

    return SimpleNamespace(name=name, compute_fn=SimpleNamespace(decorated_fn=decorated))


class _AssetView(_View):
    @cached_property
    def _declared(self) -> PortedAsset:
        asset = self._definition.asset if isinstance(self._definition, LoadedAsset) else self._definition
        keys = self._home.resources if self._home else resource_parameters(function_of(asset))
        return read_placed(self._definition, keys)

    def __getattr__(self, name: str) -> Any:
        return (
            getattr(DefinitionView(self._declared.nodes), name)
            if name[0] != "_"
            else super().__getattr__(name)
        )

    @property
    def op(self) -> SimpleNamespace:
        assert self._declared.body
        return _op(self._declared.body.op_name, self._declared.body.function)

    node_def = op

    @property
    def check_keys(self) -> set[CheckKey]:
        return {spec.key for spec in self.check_specs}

    def __call__(self, *arguments: object, **keywords: object) -> Any:
        nodes, body = self._declared.nodes, self._declared.body
        assert body
        for context in (
            one for one in (*arguments, *keywords.values()) if isinstance(one, DirectAssetContext)
        ):
            context.bind(nodes, body.op_name)
        is_single = len(nodes) == 1 and not nodes[0].check_specs
        return invoke(body.function, arguments, keywords, body.options.config_schema, is_single)


class _CheckView(_View):
    @property
    def check_specs(self) -> list[Any]:
        return list(self._definition.specs)

    @property
    def check_keys(self) -> set[CheckKey]:
        return {spec.key for spec in self.check_specs}

    @property
    def check_key(self) -> CheckKey:
        (key,) = self.check_keys
        return key

    @property
    def op(self) -> SimpleNamespace:
        return _op(self._definition.op_name, self._definition.function)

    node_def = op

    def __call__(self, *arguments: object, **keywords: object) -> Any:
        return invoke(self._definition.function, arguments, keywords)


class _OpView(_View):
    @property
    def compute_fn(self) -> Any:
        return _op(self.name, self.function).compute_fn

    def __call__(self, *arguments: object, **keywords: object) -> Any:
        if is_composing():
            return self._definition(*arguments, **keywords)
        return invoke(self.function, arguments, keywords, self.config_schema, len(self.outputs) == 1)


class _JobView(_View):
    @cached_property
    def _job(self) -> AssetJob:
        if isinstance(self._definition, AssetJob):
            return self._definition
        return asset_job(self.name, list(records[id(self._definition)].arguments["assets"]))

    @property
    def selection(self) -> object:
        return self._job.selection

    @property
    def tags(self) -> Mapping[str, str]:
        return self._job.tags

    @property
    def config(self) -> object:
        return self._job.config

    def execute_in_process(
        self, run_config: Any = None, resources: Mapping[str, object] | None = None, **options: Any
    ) -> ExecuteInProcessResult:
        home, job = self._home or Bundle(), self._job
        if isinstance(job, OpJob):
            job = job.with_resources(resources or {})
        if (selected := options.pop("asset_selection", None)) is not None:
            job = replace(job, selection=asset_job(job.name, list(selected)).selection)
        own = [each.asset for each in home.jobs if isinstance(each, OpJob)]
        assets = [each for each in home.assets if not any(each is one for one in own)]
        used = Bundle(
            assets=assets, asset_checks=home.asset_checks, resources=home.resources | dict(resources or {})
        )
        return execute(used, job, run_config, **options)


class _TriggerView(_View):
    @property
    def _tick(self) -> Tick:
        function = self._definition.evaluation_fn or (lambda: RunRequest())
        return function if isinstance(function, Tick) else Tick(function)

    @property
    def job_name(self) -> str:
        return plain_name(self._definition.job_name)

    @property
    def job(self) -> Any:
        return view(referenced_job(self._definition.job_name), self._home) or SimpleNamespace(
            name=self.job_name
        )

    @property
    def asset_selection(self) -> Selection | None:
        listed = self._definition.asset_selection
        return Selection.assets(*listed) if listed else self._tick.selection

    @property
    def jobs(self) -> list[Any]:
        return view(list(self._tick.jobs), self._home) or [self.job]

    @property
    def execution_timezone(self) -> str | None:
        return self._definition.timezone  # type: ignore[no-any-return]

    @property
    def minimum_interval_seconds(self) -> float:
        return sensor_interval(self.name, self._definition.minimum_interval).total_seconds()

    def _raw_fn(self, *arguments: object, **keywords: object) -> Any:
        return result(self._tick.function(*arguments, **keywords))

    def __call__(self, *arguments: object, **keywords: object) -> Any:
        return invoke(self._tick.function, arguments, keywords)

    def evaluate_tick(self, context: DirectTickContext) -> SimpleNamespace:
        is_schedule = isinstance(self._definition, rs.Schedule)
        context.schedule_tags = self._definition.tags if is_schedule else None
        evaluated = result(self._tick.evaluate(context))
        requests = evaluated.run_requests or []
        for request in requests:
            own = {f"dagster/{'schedule' if is_schedule else 'sensor'}_name": self.name}
            own |= partition_tags(request.partition_key) if request.partition_key else {}
            request.tags = {**request.tags, **own}
        return SimpleNamespace(
            run_requests=requests,
            skip_message=evaluated.skip_reason and evaluated.skip_reason.skip_message,
            cursor=evaluated.cursor or context.cursor,
            dynamic_partitions_requests=evaluated.dynamic_partitions_requests,
            asset_events=evaluated.asset_events,
        )


class _DefinitionsView(_View):
    def __init__(self, definition: Bundle | rs.CodeRepository) -> None:
        super().__init__(definition)
        self._bundle = definition if isinstance(definition, Bundle) else parts_of(definition)[1]

    def __getattr__(self, name: str) -> Any:
        if name not in ("assets", "asset_checks", "jobs", "schedules", "sensors", "resources"):
            return super().__getattr__(name)
        listed = getattr(self._bundle, name)
        if name == "assets":
            own = [job.asset for job in self._bundle.jobs if isinstance(job, OpJob)]
            listed = [each for each in listed if not any(each is one for one in own)]
        return listed if name == "resources" else view(listed, self._bundle)

    @cached_property
    def _project(self) -> PortedProject:
        project = PortedProject(self._bundle)
        project.resolve()
        return project

    def _named(self, kind: str, name: str) -> Any:
        found = {each.name: each for each in getattr(self, f"{kind}s")}
        if name not in found:
            raise RiversDagsterError(f"There is no {kind} {name!r}.{did_you_mean(name, found)}")
        return found[name]

    def get_job_def(self, name: str) -> Any:
        return self._named("job", name)

    def get_schedule_def(self, name: str) -> Any:
        for schedule in (each for each in self._bundle.schedules if isinstance(each, partitioned_schedule)):
            if name == (schedule.name or f"{schedule.job.name}_schedule"):
                return view(Instance().load(self._bundle).triggers["schedule", name].declared, self._bundle)
        return self._named("schedule", name)

    def get_sensor_def(self, name: str) -> Any:
        return self._named("sensor", name)

    def get_all_jobs(self) -> list[Any]:
        return list(self.jobs)

    @property
    def schedule_defs(self) -> list[Any]:
        names = (
            each.schedule_name if isinstance(each, partitioned_schedule) else each.name
            for each in self._bundle.schedules
        )
        return list(map(self.get_schedule_def, names))

    @property
    def sensor_defs(self) -> list[Any]:
        return list(self.sensors)

    @property
    def assets_defs_by_key(self) -> dict[asset_keys.AssetKey, Any]:
        return {key: each for each in self.assets for key in asset_keys.keys(each)}

    def load_all_definitions(self) -> None:
        validate_loadable(self)

    def get_assets_def(self, key: object) -> Any:
        wanted = asset_keys.key(key)
        for asset in (each for each in self.assets if wanted in asset_keys.keys(each)):
            return asset
        raise RiversDagsterError(f"There is no asset {wanted}.{did_you_mean(wanted, self._project.nodes)}")

    def resolve_all_asset_specs(self) -> list[Spec]:
        op_jobs = {job.name for job in self._bundle.jobs if isinstance(job, OpJob)}
        return DefinitionView([node for key, node in self._project.nodes.items() if key not in op_jobs]).specs

    def resolve_all_asset_keys(self) -> list[asset_keys.AssetKey]:
        return [spec.key for spec in self.resolve_all_asset_specs()]

    def resolve_asset_graph(self) -> SimpleNamespace:
        catalog, specs = (
            Catalog(self._project.nodes),
            {spec.key: spec for spec in self.resolve_all_asset_specs()},
        )

        def get(key: asset_keys.AssetKey) -> SimpleNamespace:
            parents, children = (
                set(map(asset_keys.AssetKey, each[key])) for each in (catalog.parents, catalog.children)
            )
            edges = {"parent_keys": parents, "child_keys": children}
            return SimpleNamespace(**vars(specs[key]), **edges, is_materializable=key in made)

        made = {
            key for key in specs if not (catalog.nodes[key].external or self._project.nodes[key].is_observed)
        }
        order = (key for key in TopologicalSorter(catalog.parents).static_order() if key in specs)
        methods = {"get": get, "has": specs.__contains__, "get_all_asset_keys": lambda: set(specs)}
        return SimpleNamespace(
            **methods,
            toposorted_asset_keys=list(map(asset_keys.AssetKey, order)),
            materializable_asset_keys=made,
            external_asset_keys=specs.keys() - made,
        )

    def get_implicit_global_asset_job_def(self) -> Any:
        validate_loadable(self)
        return view(asset_job("all_assets"), self._bundle)

    def has_implicit_global_asset_job_def(self) -> bool:
        return bool(self.assets)

    def get_repository_def(self) -> "_DefinitionsView":
        validate_loadable(self)
        return self

    resolve_implicit_global_asset_job_def = get_implicit_global_asset_job_def
    resolve_job_def = get_job = get_job_def
    resolve_schedule_def, resolve_sensor_def = get_schedule_def, get_sensor_def
    resolve_assets_def, get_all_asset_specs = get_assets_def, resolve_all_asset_specs
    get_asset_graph, asset_graph = resolve_asset_graph, property(resolve_asset_graph)


def view(definition: Any, home: Bundle | None = None) -> Any:
    """A definition, or a list or dictionary of them, as a test saw it in Dagster. All else stays as it is."""
    match definition:
        case rs.Asset() | LoadedAsset(asset=rs.Asset()):
            return _AssetView(definition, home)
        case Check():
            return _CheckView(definition)
        case Op():
            return _OpView(definition)
        case AssetJob() | rs.Job():
            return _JobView(definition, home)
        case rs.Sensor() | rs.Schedule():
            return _TriggerView(definition, home)
        case Bundle() | rs.CodeRepository():
            return _DefinitionsView(definition)
        case lazy():
            return lambda: view(definition())
        case dict():
            return {key: view(each, home) for key, each in definition.items()}
    return (
        type(definition)(view(each, home) for each in definition)
        if type(definition) in (list, tuple)
        else definition
    )


def unwrapped(value: Any) -> Any:
    if isinstance(value, _DefinitionsView):
        return value._bundle
    if type(value) in (list, tuple):
        return list(map(unwrapped, value))
    return value._definition if isinstance(value, _View) else value


def definitions(*parts: object, **lists: object) -> Any:
    """`Definitions(...)` in a test."""
    return view(Bundle(*map(unwrapped, parts), **{name: unwrapped(each) for name, each in lists.items()}))


merge = definitions


def validate_loadable(defs: Any) -> None:
    Instance().load(unwrapped(view(defs)))
