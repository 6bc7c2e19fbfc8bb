"""Running the ported checks that are functions of their own."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from rivers_dagster.compat.definitions.checks import Check, CheckResult, CheckResults
from rivers_dagster.compat.definitions.nodes import CONTEXT_NAMES, PortedNode, hints_of, input_edge
from rivers_dagster.compat.execution.functions import awaited
from rivers_dagster.compat.execution.hooks import PortedHook, call_hooks
from rivers_dagster.compat.execution.output_capture import capture_error
from rivers_dagster.compat.execution.retries import retried
from rivers_dagster.compat.execution.scope import StepScope
from rivers_dagster.compat.execution.store import ValueStore
from rivers_dagster.compat.utilities import get_logger
from rivers_dagster.host.assets.nodes import AssetEdge
from rivers_dagster.host.history import fresh_events
from rivers_dagster.host.instance import Host
from rivers_dagster.host.partitions.mappings import AllPartitionMapping
from rivers_dagster.host.steps.errors import FinalFailure, failures_of
from rivers_dagster.host.steps.model import Output, StepCall, StepEvent
from rivers_dagster.host.steps.records import CheckRecord, CheckStatus
from rivers_dagster.rivers_internals.assets import retry_waits


def run_checks(
    keys: Sequence[str],
    produced: Mapping[str, Output],
    store: ValueStore,
    call: StepCall,
    host: Host,
    hooks: Sequence[PortedHook] = (),
) -> Iterator[StepEvent]:
    """Each runs whatever became of the others. `hooks` are those of the job."""
    for node in (node for node in map(store.node, keys) if node.checks):
        if node.key in produced:  # a worker's outputs reach the host by another way than its questions
            host.ask(fresh_events.note, call.run_id, produced[node.key], call.event_partitions)
        scope = StepScope([node], store, call, host)
        for check in node.checks:
            if any(scope.is_chosen(node.key, spec.name) for spec in check.specs):
                yield from _run_check(check, node, scope, store, hooks)


def _run_check(
    check: Check, node: PortedNode, scope: StepScope, store: ValueStore, hooks: Sequence[PortedHook]
) -> Iterator[StepEvent]:
    results, error = CheckResults({(node.key, spec.name): spec for spec in check.specs}), None
    waits = retry_waits(check.retry_policy) if check.retry_policy else []
    try:
        yield from retried(partial(_attempt, check, node, scope, store, results), waits, get_logger("steps"))
    except (Exception, FinalFailure) as raised:
        capture_error(error := raised)
        failure = replace(failures_of(raised)[0], step_key=check.op_name, assets=(node.key,))
        yield replace(failure, blocked=(node.key,) if any(spec.blocking for spec in check.specs) else ())
        for spec in (spec for spec in check.specs if (node.key, spec.name) not in results.given):
            outcome = CheckStatus.EXECUTION_FAILED, "ERROR", spec.blocking, str(failure)
            yield CheckRecord(node.key, spec.name, *outcome, {}, spec.description)
    call_hooks(hooks, scope.hook_context, check.op_name, error, {})


def _attempt(
    check: Check, node: PortedNode, scope: StepScope, store: ValueStore, results: CheckResults, number: int
) -> Iterator[CheckRecord]:
    results.given.clear()
    names, hints = list(inspect.signature(check.function).parameters), hints_of(check.function)
    takes_context = bool(names) and names[0] in CONTEXT_NAMES
    used = [
        name for name in names[takes_context:] if name in store.pool.definitions and name not in check.ins
    ]
    mapping = AllPartitionMapping() if check.specs[0].partitions_def is None else None
    inputs = {
        name: input_edge(name, check.ins[name]) if name in check.ins else AssetEdge(node.key, mapping, name)
        for name in names[takes_context:]
        if name not in used
    }
    with scope.context([*used, *check.resources], inputs, number) as (context, resources):
        arguments = {name: resources.by_key(name) for name in used}
        for name, edge in inputs.items():
            arguments[name] = scope.load(edge, check.op_name, context, resources, hints.get(name, Any))
        returned = awaited(check.function(*[context] * takes_context, **arguments))
        if not (inspect.isgenerator(returned) or isinstance(returned, CheckResult)):
            context.log.warning("The check %s of %s gave no result.", check.op_name, node.key)
            return
        for result in returned if inspect.isgenerator(returned) else [returned]:
            if not isinstance(result, CheckResult):
                raise FinalFailure(f"A check must yield a CheckResult, not {result!r:.80}.")
            yield results.take(result)
    results.require_all()
    results.raise_if_blocked()
