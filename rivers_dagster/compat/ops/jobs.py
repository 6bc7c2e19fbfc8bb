"""A graph of ops as the function of an asset, and as a job."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial, wraps
from typing import Any

import rivers as rs

from rivers_dagster.compat.definitions.declarations import step
from rivers_dagster.compat.execution.context import AssetContext
from rivers_dagster.compat.execution.hooks import ported_hooks
from rivers_dagster.compat.ops.graph_config import NodeConfig, graph_model
from rivers_dagster.compat.ops.graph_execution import GraphRun
from rivers_dagster.compat.ops.graphs import Graph, Invocation, compose, is_composing
from rivers_dagster.compat.resources.lifecycle import ProjectResources
from rivers_dagster.host.metadata import static_metadata
from rivers_dagster.host.runs.jobs import AssetJob, JobPlan, text_tags
from rivers_dagster.host.selection import Catalog, Selection


def graph(
    function: Callable[..., object] | None = None,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
) -> Any:
    """Goes on a function that calls ops. The result is for another graph, `rs.Asset` or `.to_job()`."""
    if function is None:
        return partial(graph, name=name, description=description)
    composed = compose(function, name or function.__name__)

    @wraps(function)
    def run(*arguments: Any, **inputs: Any) -> Any:
        if is_composing():
            return Invocation(composed)(*arguments, **inputs)
        (context,) = arguments
        entry = NodeConfig(context.run.run_config).of(context.op_name).entry
        return GraphRun(context, context.pool, hooks=context.hooks, is_asset=True).run(
            composed, NodeConfig(entry, context.config), inputs
        )

    signature = inspect.signature(function)
    context = inspect.Parameter("context", inspect.Parameter.POSITIONAL_ONLY)
    vars(run).update(
        __signature__=signature.replace(parameters=[context, *signature.parameters.values()]),
        alias=partial(Invocation, composed),
        with_hooks=Invocation(composed).with_hooks,
        to_job=partial(_job, composed),
    )
    return step(required=False, is_graph=True)(_configured(run, composed))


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
        return JobPlan((self.asset.name,), self.tags, self.config)


def op_job(function: Callable[..., object] | None = None, /, **options: Any) -> Any:
    if function is None:
        return partial(op_job, **options)
    return _job(compose(function, function.__name__), **{"description": function.__doc__, **options})


def _job(
    composed: Graph,
    name: str | None = None,
    description: str | None = None,
    resource_defs: Mapping[str, object] | None = None,
    config: Mapping[str, object] | None = None,
    tags: Mapping[str, object] | None = None,
    *,
    run_tags: Mapping[str, object] | None = None,
    hooks: Collection[rs.Hook] | None = None,
    op_retry_policy: rs.RetryPolicy | None = None,
    metadata: Mapping[str, object] | None = None,
    executor_def: rs.Executor | None = None,
) -> OpJob:
    """The ops run one after another, which keeps within any limit of `executor_def`."""

    def run(context: AssetContext) -> rs.Materialization:
        pool = ProjectResources({**context.pool.definitions, **(resource_defs or {})})
        ops = GraphRun(context, pool, op_retry_policy, ported_hooks(hooks))
        ops.run(composed, NodeConfig(context.run.run_config, context.config), {})
        return rs.Materialization(metadata=ops.metadata)

    run.__doc__ = description
    define = rs.Asset(name=name or composed.name, metadata=static_metadata(metadata))
    asset = define(step(is_job=True)(_configured(run, composed)))
    launched_with = text_tags(tags if run_tags is None else run_tags)
    options = {"run_tags": run_tags, "hooks": hooks, "op_retry_policy": op_retry_policy, "metadata": metadata}
    rebuild = partial(_job, composed, name, description, config=config, tags=tags, **options)  # type: ignore[arg-type]
    own = {"asset": asset, "rebuild": rebuild, "resources": resource_defs or {}}
    return OpJob(asset.name, Selection.assets(asset), launched_with, config, **own)
