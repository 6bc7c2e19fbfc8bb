"""Describing a rivers repository without resolving it, so that no resource is set up."""

import inspect
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from types import ModuleType
from typing import Any

import rivers as rs
from rivers._core.assets import desugar, is_asset_class, node_names

from rivers_dagster.engines.importing import describe as describe_error
from rivers_dagster.engines.importing import is_user_file
from rivers_dagster.engines.rivers.model import (
    Action,
    Edge,
    Function,
    InnerTask,
    Job,
    Node,
    Repository,
    Step,
    StepKind,
)
from rivers_dagster.engines.rivers.reimport import record_of
from rivers_dagster.engines.rivers.validation import is_surely_valid
from rivers_dagster.errors import RiversDagsterError, did_you_mean
from rivers_dagster.findings import Location
from rivers_dagster.host.automation.sensor import AUTOMATION_TAG
from rivers_dagster.host.runs.monitor import MONITOR
from rivers_dagster.rivers_internals.recorder import Invocation, record_from_now_on, records


def describe(repo: rs.CodeRepository, is_checked: bool = False) -> Repository:
    """It is an error if rivers refuses the repository. `is_checked` if it has accepted it already."""
    record_from_now_on()
    try:
        repository = _read(repo)
    except Exception:
        _validate(repo)
        raise
    if not (is_checked or is_surely_valid(repository)):
        _validate(repo)
    return repository


def _validate(repo: rs.CodeRepository) -> None:
    try:
        repo.validate()
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in rivers, as at an asset with no function, is no Exception.
        raise RiversDagsterError(f"rivers refuses this repository.\n{describe_error(error)}") from error


def _read(repo: rs.CodeRepository) -> Repository:
    given = record_of(repo).arguments
    reader = _Reader(given)
    internal = {MONITOR, *(each.name for each in repo.sensors if AUTOMATION_TAG in (each.tags or {}))}
    return Repository(
        source=repo,
        steps=reader.steps(),
        jobs={job.name: reader.job(job) for job in given.get("jobs") or ()},
        schedules=tuple(sorted(repo.schedules, key=lambda schedule: schedule.name)),
        sensors=tuple(
            sorted((each for each in repo.sensors if each.name not in internal), key=lambda s: s.name)
        ),
        resources=reader.resources,
        executor=given.get("default_executor"),
        partition_defs=reader.partition_defs,
        retries=reader.retries,
        default_retry=given.get("default_retry_policy"),
        pool_limits=given.get("pool_limits") or {},
        run_queue=given.get("run_queue"),
        run_backend=given.get("run_backend"),
    )


def parameters(function: Function | None) -> list[str]:
    """Those that rivers fills with an upstream value or a resource."""
    return [
        parameter.name
        for parameter in (inspect.signature(function).parameters.values() if function else ())
        if parameter.default is parameter.empty
        and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        and parameter.name not in ("context", "self")
        and getattr(parameter.annotation, "__origin__", parameter.annotation)
        not in (rs.AssetExecutionContext, rs.TaskExecutionContext)
    ]


def location(definition: object, function: Function | None = None) -> Location | None:
    """Where the user wrote the function or, failing that, built the definition."""
    code = getattr(inspect.unwrap(function), "__code__", None) if function else None
    if code and is_user_file(code.co_filename):
        return Location(code.co_filename, code.co_firstlineno)
    record = records.get(id(definition))
    return Location(record.file, record.line) if record and is_user_file(record.file) else None


def variable_of(repo: rs.CodeRepository) -> tuple[str, ...]:
    """The user's module that holds the repository, and its name there. Nothing if there is none."""
    home = records[id(repo)].file
    modules = {name: vars(each) for name, each in list(sys.modules.items()) if type(each) is ModuleType}
    found = (
        (module["__file__"] != home, module_name, name)
        for module_name, module in modules.items()
        if module.get("__file__") == home or is_user_file(module.get("__file__") or "<")
        for name, value in list(module.items())
        if value is repo
    )
    return min(found, default=())[1:]


def _names(definition: Any) -> list[str]:
    if is_asset_class(definition):
        return node_names(definition)
    if isinstance(definition, rs.MultiAsset):
        return [str(output.name) for output in definition.output_defs]
    return [definition.name]


def _function(definition: Any) -> Function | None:
    if isinstance(definition, rs.BashTask):
        return None
    if isinstance(definition, rs.ExternalAsset):
        return definition.observe_fn
    function: Function = getattr(definition, "_task_fn" if isinstance(definition, rs.Task) else "_asset_fn")
    return function


def _mappings(written: Mapping[Any, rs.PartitionMapping] | None) -> dict[str, rs.PartitionMapping]:
    return {getattr(dep, "name", dep): mapping for dep, mapping in (written or {}).items()}


def _input_handler(dep: rs.DepDef) -> object:
    return dep.__reduce__()[1][1]


class _Reader:
    def __init__(self, given: Mapping[str, Any]) -> None:
        self.resources: dict[str, Any] = given.get("resources") or {}
        self.partition_defs: dict[str, rs.PartitionsDefinition] = given.get("partition_defs") or {}
        self.retries: dict[str, rs.RetryPolicy] = given.get("retries") or {}
        # As in rivers, the last definition of a name is the one that counts.
        assets = (desugar(asset) if is_asset_class(asset) else asset for asset in given["assets"])
        self.assets = list({tuple(_names(asset)): asset for asset in assets}.values())
        self.tasks = {task.name: task for task in given.get("tasks") or ()}
        calls = [
            (asset, call)
            for asset in self.assets
            for call in record_of(asset).invocations
            if not isinstance(call.callee, rs.Asset)
        ]
        inner = {call.callee.name for _, call in calls}
        self.graph_of: dict[str, str] = {call.node: asset.name for asset, call in calls}
        self.standalone = [task for name, task in self.tasks.items() if name not in inner]
        self.names = {name for each in (*self.assets, *self.standalone) for name in _names(each)}

    def steps(self) -> tuple[Step, ...]:
        for definition in (*self.assets, *self.tasks.values()):
            retry = record_of(definition).arguments.get("retry")
            if isinstance(retry, str) and retry not in self.retries:
                raise RiversDagsterError(
                    f"{definition.name} has retry={retry!r}, which names no policy. "
                    f"Add one to CodeRepository(retries=...).{did_you_mean(retry, self.retries)}"
                )
        return (*map(self.asset, self.assets), *map(self.task, self.standalone))

    def job(self, job: rs.Job) -> Job:
        given = record_of(job).arguments
        nodes = (name for member in given["assets"] for name in _names(member) if name in self.names)
        return Job(
            job.name,
            tuple(dict.fromkeys(nodes)),
            given.get("executor"),
            given.get("retry"),
            job.action,
            location(job),
        )

    def task(self, task: rs.Task | rs.BashTask) -> Step:
        given, function = record_of(task).arguments, _function(task)
        taken = parameters(function)
        node = Node(
            str(task.name),
            self.edges(taken, (), _mappings(given.get("partition_mapping"))),
            self.partitions(given.get("partitions_def")),
            self.handler(given.get("io_handler")),
            tags=tuple(task.tags or ()),
        )
        return Step(
            node.name,
            StepKind.TASK if function else StepKind.BASH,
            task,
            function,
            (node,),
            self.resource_keys([*taken, given.get("io_handler")]),
            location=location(task, function),
        )

    def asset(self, asset: Any) -> Step:
        record, function = record_of(asset), _function(asset)
        given = record.arguments
        taken, deps = parameters(function), list(given.get("deps") or ())
        handlers = [given.get("io_handler"), given.get("node_io_handler"), *map(_input_handler, deps)]
        tasks = {}
        for call in record.invocations:
            if not isinstance(call.callee, rs.Asset):
                task = self.tasks[call.callee.name]
                tasks[call.node] = InnerTask(task, _function(task))
                handlers.append(record_of(task).arguments.get("io_handler"))
            taken += self.unbound(call)
        if asset.is_multi:
            outputs = []
            for output, written in zip(asset.output_defs, given["output_defs"], strict=True):
                handler = output.__getnewargs_ex__()[1]["io_handler"]
                handlers += [handler, *map(_input_handler, written.deps)]
                mappings = _mappings(asset.partition_mapping) | _mappings(output.partition_mapping)
                edges = self.edges(taken, [*deps, *written.deps], mappings)
                outputs.append(self.node(output, edges, handler))
        else:
            edges = () if asset.is_external else self.edges(taken, deps, _mappings(asset.partition_mapping))
            outputs = [self.node(asset, edges, given.get("io_handler"))]
        for handler in handlers:
            self.handler(handler)
        return Step(
            asset.name,
            next(kind for kind in StepKind if getattr(asset, f"is_{kind}")),
            asset,
            function,
            tuple(outputs),
            self.resource_keys([*taken, *handlers]),
            tasks,
            asset.automation_condition,
            asset.backfill_strategy,
            location(asset, function),
        )

    def unbound(self, call: Invocation) -> list[str]:
        """What a call in a graph takes from outside it: an inner task's spare parameters go by name."""
        if isinstance(call.callee, rs.Asset):
            return [call.node]
        names = parameters(_function(self.tasks[call.callee.name]))
        values = [name for name in names if name not in call.keywords and name not in self.resources]
        return [*values[call.positional :], *(name for name in names if name in self.resources)]

    def node(self, source: Any, edges: tuple[Edge, ...], handler: object) -> Node:
        return Node(
            source.name,
            edges,
            self.partitions(source.partitions_def),
            self.handler(handler),
            source.metadata or {},
            tuple(source.tags or ()),
            tuple(source.kinds),
            source.group,
            source.code_version,
            tuple(source.pool),
            {action.name: self.action(action) for action in source.actions or ()},
        )

    def action(self, action: rs.AssetAction) -> Action:
        state: Any = action.__reduce__()[1]
        ordering, function = state[3], state[7]
        return Action(action, function, ordering, self.resource_keys(parameters(function)))

    def edges(
        self, taken: Iterable[str], deps: Iterable[rs.DepDef], mappings: dict[str, rs.PartitionMapping]
    ) -> tuple[Edge, ...]:
        loads = {name: True for name in taken if name in self.names and name not in self.resources}
        for dep in deps:
            if not dep.is_input:
                loads.setdefault(dep.name, False)
            if dep.partition_mapping is not None:
                mappings.setdefault(dep.name, dep.partition_mapping)
        edges = {name: Edge(name, loads[name], mappings.get(name)) for name in loads if name in self.names}
        for task in filter(self.graph_of.__contains__, loads):
            edge = edges.get(self.graph_of[task], Edge(self.graph_of[task], False, mappings.get(task)))
            edges[edge.name] = replace(edge, tasks=(*edge.tasks, task))
        return tuple(edges.values())

    def partitions(self, written: rs.PartitionsDefinition | str | None) -> rs.PartitionsDefinition | None:
        return self.partition_defs[written] if isinstance(written, str) else written

    def handler(self, written: object) -> object:
        if not isinstance(written, str):
            return written
        if not isinstance(self.resources.get(written), rs.BaseIOHandler):
            raise RiversDagsterError(
                f"io_handler={written!r} names no IO handler. Add one to CodeRepository(resources=...)."
            )
        return self.resources[written]

    def resource_keys(self, names: Iterable[object]) -> frozenset[str]:
        return frozenset(name for name in names if isinstance(name, str) and name in self.resources)
