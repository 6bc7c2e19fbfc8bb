"""A graph of ops as the function of an asset, and as a job."""

import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial, wraps
from typing import Any

import rivers as rs

from rivers_dagster.compat.definitions.declarations import GraphOutput, step
from rivers_dagster.compat.execution.context import AssetContext
from rivers_dagster.compat.execution.hooks import ported_hooks
from rivers_dagster.compat.ops.graph_config import NodeConfig, graph_model
from rivers_dagster.compat.ops.graph_execution import GraphRun
from rivers_dagster.compat.ops.graphs import Graph, Invocation, compose, is_composing
from rivers_dagster.compat.ops.partitioned_config import PartitionedConfig
from rivers_dagster.compat.resources.lifecycle import ProjectResources
from rivers_dagster.host.metadata import static_metadata
from rivers_dagster.host.runs.jobs import AssetJob, JobPlan, text_tags
from rivers_dagster.host.selection import Catalog, Selection


def graph(
    function: Callable[..., object] | None = None,
    /,
    *,
    name: str | None = None,
    out: Mapping[str, object] | None = None,
    tags: Mapping[str, object] | None = None,
    **labels: object,
) -> Any:
    """Goes on a function that calls ops. The result is for another graph, `rs.Asset` or `.to_job()`.

    Of `out`, only the names count. `tags` go to its jobs. `labels` are its `description` and `ins`.
    """
    if function is None:
        return partial(graph, name=name, out=out, tags=tags)
    composed = compose(function, name or function.__name__, out or ())

    @wraps(function)
    def run(*arguments: Any, **inputs: Any) -> Any:
        if is_composing():
            return Invocation(composed)(*arguments, **inputs)
        (context,) = arguments
        entry = NodeConfig(context.run.run_config).of(context.op_name).entry
        outputs = GraphRun(context, context.pool, hooks=context.hooks, is_asset=True).run(
            composed, NodeConfig(entry, context.config), inputs
        )
        if context.nodes[0].siblings:
            return (_named(context, name, output) for name, output in outputs)
        return next(iter(dict(outputs).values()), None)

    signature = inspect.signature(function)
    context = inspect.Parameter("context", inspect.Parameter.POSITIONAL_ONLY)
    vars(run).update(
        __signature__=signature.replace(parameters=[context, *signature.parameters.values()]),
        alias=partial(Invocation, composed),
        with_hooks=Invocation(composed).with_hooks,
        to_job=partial(_job, composed, graph_tags=tags),
    )
    options = {"op_pools": composed.pools, "graph_outputs": dict(_graph_outputs(composed))}
    return step(required=False, is_graph=True, **options)(_configured(run, composed))


def _graph_outputs(composed: Graph) -> Iterator[tuple[str, GraphOutput]]:
    for output in composed.outputs:
        if source := composed.source(output):
            op, name = source
            out, hint = op.outputs[name], op.output_type(name)
            yield output, GraphOutput(out.io_manager_key, out.metadata or {}, hint, op.code_version)


def _named(context: AssetContext, name: str, output: rs.Output) -> rs.Output:
    """The value of one output of a multi-asset."""
    name = context.nodes[int(name)].output_name if name.isdecimal() else name
    details = {one: getattr(output, one) for one in ("metadata", "data_version", "tags")}
    return rs.Output(output.value, output_name=name, **details)


def _configured(function: Any, composed: Graph) -> Any:
    """rivers learns what a launch may set from the annotation of the context."""
    model: Any = graph_model(composed)
    hint = {"context": rs.AssetExecutionContext[model]} if model else {}
    function.__annotations__ = {**function.__annotations__, **hint}
    return function


@dataclass(frozen=True)
class OpJob(AssetJob):
    """Runs one asset of its own name, which no selection of the project's assets includes."""

    asset: Any = None
    rebuild: Callable[..., "OpJob"] | None = None
    resources: Mapping[str, object] = field(default_factory=dict)

    def with_resources(self, resources: Mapping[str, object]) -> "OpJob":
        """With these in the place of its own `resource_defs` of the same keys."""
        return (
            self.rebuild(resource_defs={**self.resources, **resources})
            if self.rebuild and resources
            else self
        )

    def plan(self, catalog: Catalog) -> JobPlan:
        return JobPlan((self.asset.name,), self.tags, self.config, configure=self.configure)


def op_job(function: Callable[..., object] | None = None, /, **options: Any) -> Any:
    if function is None:
        return partial(op_job, **options)
    return _job(compose(function, function.__name__), **{"description": function.__doc__, **options})


def _job(
    composed: Graph,
    name: str | None = None,
    description: str | None = None,
    resource_defs: Mapping[str, object] | None = None,
    config: Mapping[str, object] | PartitionedConfig | None = None,
    tags: Mapping[str, object] | None = None,
    *,
    run_tags: Mapping[str, object] | None = None,
    graph_tags: Mapping[str, object] | None = None,
    hooks: Collection[rs.Hook] | None = None,
    op_retry_policy: rs.RetryPolicy | None = None,
    metadata: Mapping[str, object] | None = None,
    executor_def: rs.Executor | None = None,
    partitions_def: rs.PartitionsDefinition | None = None,
    input_values: Mapping[str, object] | None = None,
) -> OpJob:
    """The ops run one after another, which keeps within any limit of `executor_def`."""
    rebuild = partial(_job, **locals())

    def run(context: AssetContext) -> rs.Materialization:
        pool = ProjectResources({**context.pool.definitions, **(resource_defs or {})})
        ops = GraphRun(context, pool, op_retry_policy, ported_hooks(hooks))
        list(ops.run(composed, NodeConfig(context.run.run_config, context.config), input_values or {}))
        return rs.Materialization(metadata=ops.metadata)

    run.__doc__, configure = description, None
    if isinstance(config, PartitionedConfig):
        partitions_def, configure, config = config.partitions_def, config.configure, None
    define = rs.Asset(
        name=name or composed.name, metadata=static_metadata(metadata), partitions_def=partitions_def
    )
    asset = define(step(is_job=True, op_pools=composed.pools)(_configured(run, composed)))
    launched_with = text_tags({**(graph_tags or {}), **((tags if run_tags is None else run_tags) or {})})
    own = {"asset": asset, "rebuild": rebuild, "resources": resource_defs or {}}
    return OpJob(
        asset.name,
        Selection.assets(asset),
        launched_with,
        config,
        configure=configure,
        partitions_def=partitions_def,
        **own,
    )
