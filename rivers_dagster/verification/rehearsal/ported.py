"""Reading what a port's assets, ops and jobs declare, and binding their functions' parameters."""

import inspect
from collections.abc import Iterable, Iterator
from types import FunctionType
from typing import Any

import rivers as rs

from rivers_dagster.engines.rivers.model import Step
from rivers_dagster.host.selection import kinds_of
from rivers_dagster.rivers_internals.assets import hook_function, retry_waits
from rivers_dagster.verification.rehearsal.facts import (
    backfill_policy,
    config_value,
    metadata_of,
    model_defaults,
    tags_of,
)
from rivers_dagster.verification.rehearsal.guard import closure_of, names_of
from rivers_dagster.verification.rehearsal.model import FUNCTIONS_BOUND, Aspect, Facts, Rehearsal, Subject

# The port may run on a vendored copy of the runtime, whose classes are not this package's. Hence `Any`.


def read_step(
    definitions: Any, declared: Any, step: Step, batch_size: int | None, rehearsal: Rehearsal
) -> None:
    """`declared` is the source's definition, and `step` what rivers was given for it."""
    body, first = declared.body, declared.nodes[0]
    if body.options.is_job:
        rehearsal.note(Subject("job", first.key), _op_job(body.function, rehearsal))
        return
    hooks = [
        *_ported_hooks(definitions.hooks_by_asset.get(first.key, ())),
        *rivers_hooks(step.definition.hooks),
    ]
    shared: dict[Aspect, object] = {Aspect.HOOKS: sorted(each for each in hooks if "job_hooks" not in each)}
    if body.options.is_graph:
        shared |= _graph(_composed(body.function), rehearsal)
    else:
        taken = {name: f"the resource {name}" for name in body.resources}
        taken |= {name: f"the asset {edge.key}" for name, edge in declared.inputs.items()}
        checks_pools = {check.pool for node in declared.nodes for check in node.checks} - {body.options.pool}
        managers = {node.manager or "io_manager" for node in declared.nodes}
        shared |= {
            Aspect.PARAMETERS: taken,
            Aspect.RESOURCES: sorted({*body.options.resources} - {*body.resources} - managers),
            Aspect.DEFAULTS: model_defaults(body.config, bool(body.options.config_schema)),
            Aspect.POOLS: sorted({name for name, _ in step.outputs[0].pools} - checks_pools),
            **retries(declared.retry),
        }
        rehearsal.step_defaults[str(body.op_name)] = shared[Aspect.DEFAULTS]
        _bind(body, list(taken), Subject("asset", first.key), rehearsal)
    for node in declared.nodes:
        backfill = (
            {Aspect.BACKFILL: backfill_policy(batch_size is None)}
            if node.partitions and (batch_size or not node.siblings)
            else {}
        )
        rehearsal.note(Subject("asset", node.key), {**_labels(node), **backfill, **shared})


def _bind(body: Any, names: list[str], subject: Subject, rehearsal: Rehearsal) -> None:
    """With the arguments that its step passes."""
    signature = inspect.signature(body.function)
    names += ["config"] if "config" in signature.parameters and "config" not in names else []
    try:
        signature.bind(*[None] * bool(body.context), **dict.fromkeys(names))
    except TypeError as error:
        rehearsal.failures[subject] = f"Its function cannot be called: {error}."
    rehearsal.done[FUNCTIONS_BOUND] += 1


def _labels(node: Any) -> Facts:
    facts = {
        Aspect.GROUP: node.group or "default",
        Aspect.TAGS: tags_of(node.tags),
        Aspect.KINDS: sorted(kinds_of(node)),
        Aspect.OWNERS: sorted(node.owners),
        Aspect.METADATA: metadata_of(node.io_metadata),
        Aspect.CODE_VERSION: node.code_version,
    }
    is_keyed = node.io is None or isinstance(node.io, str)
    return facts | ({Aspect.IO_MANAGER: str(node.io or "io_manager")} if is_keyed else {})


def checks_of(node: Any) -> dict[str, bool]:
    """Whether each is blocking."""
    specs = (*node.check_specs, *(spec for check in node.checks for spec in check.specs))
    return {str(spec.name): spec.blocking for spec in specs}


def retries(policy: rs.RetryPolicy | None) -> Facts:
    waits = [round(wait, 3) for wait in retry_waits(policy)] if policy else []
    return {Aspect.RETRIES: len(waits), Aspect.RETRY_WAITS: config_value(waits)}


def rivers_hooks(hooks: Iterable[rs.Hook] | None) -> Iterator[str]:
    for each in hooks or ():
        yield _hook(isinstance(each, rs.Hook.Success), hook_function(each))


def _ported_hooks(hooks: Iterable[Any]) -> Iterator[str]:
    return (_hook(each.is_for_success, each.hook) for each in hooks)


def _hook(is_for_success: bool, function: Any) -> str:
    return f"on {'success' if is_for_success else 'failure'} {names_of([function])[0]}"


def job_hooks(definitions: Any, job: str) -> list[str]:
    return sorted(_ported_hooks(definitions.hooks_by_job.get(job, ())))


def _composed(function: FunctionType) -> Any:
    return closure_of(function)["composed"]


def _op_job(function: FunctionType, rehearsal: Rehearsal) -> Facts:
    given: Any = closure_of(function)
    hooks = sorted(rivers_hooks(given["hooks"]))
    return {**_graph(given["composed"], rehearsal), **retries(given["op_retry_policy"]), Aspect.HOOKS: hooks}


def _graph(graph: Any, rehearsal: Rehearsal) -> Facts:
    """Each call, with the calls whose values it takes."""
    calls = {}
    for call in graph.calls:
        sources = (*call.positional, *call.named.values())
        wires = (wire for each in sources for wire in (each if isinstance(each, list) else [each]))
        calls[call.name] = sorted({wire.call for wire in wires if wire.call})
        if hasattr(call.part, "calls"):
            _graph(call.part, rehearsal)
        else:
            facts = {
                Aspect.DEFAULTS: model_defaults(call.part.config_model, bool(call.part.config_schema)),
                **retries(call.part.retry_policy),
            }
            rehearsal.note(Subject("op", call.part.name), facts)
    return {Aspect.OPS: calls}
