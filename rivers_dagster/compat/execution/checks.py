"""Running the ported checks that are functions of their own."""

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from rivers_dagster.compat.definitions.checks import Check, CheckResult, CheckResults
from rivers_dagster.compat.definitions.nodes import CONTEXT_NAMES, PortedNode, hints_of, input_edge
from rivers_dagster.compat.execution.functions import awaited
from rivers_dagster.compat.execution.scope import StepScope
from rivers_dagster.compat.execution.store import Store
from rivers_dagster.host.asset_keys import AssetKey
from rivers_dagster.host.assets.nodes import AssetEdge
from rivers_dagster.host.instance import Host
from rivers_dagster.host.steps.errors import FinalFailure, failure_of
from rivers_dagster.host.steps.model import StepCall, StepEvent
from rivers_dagster.host.steps.records import CheckRecord, CheckStatus


def run_checks(keys: Sequence[str], store: Store, call: StepCall, host: Host) -> Iterator[StepEvent]:
    """Each runs whatever became of the others."""
    for node in (node for node in map(store.node, keys) if node.checks):
        scope = StepScope([node], store, call, host)
        for check in (check for check in node.checks if scope.is_chosen(node.key, check.spec.name)):
            spec = check.spec
            results = CheckResults({(node.key, spec.name): spec})
            try:
                yield from _run(check, node, scope, store, results)
            except (Exception, FinalFailure) as error:
                failure = failure_of(
                    error, f"{AssetKey(node.key).to_python_identifier()}_{spec.name}", [node.key]
                )
                yield replace(failure, blocked=(node.key,) if spec.blocking else ())
                if not results.given:
                    status = CheckStatus.EXECUTION_FAILED
                    yield CheckRecord(
                        node.key,
                        spec.name,
                        status,
                        "ERROR",
                        spec.blocking,
                        str(failure),
                        {},
                        spec.description,
                    )


def _run(
    check: Check, node: PortedNode, scope: StepScope, store: Store, results: CheckResults
) -> Iterator[CheckRecord]:
    names, hints = list(inspect.signature(check.function).parameters), hints_of(check.function)
    takes_context = bool(names) and names[0] in CONTEXT_NAMES
    used = [
        name for name in names[takes_context:] if name in store.pool.definitions and name not in check.ins
    ]
    inputs = {
        name: input_edge(name, check.ins[name]) if name in check.ins else AssetEdge(node.key, parameter=name)
        for name in names[takes_context:]
        if name not in used
    }
    with scope.context([*used, *check.resources], inputs) as (context, resources):
        arguments = {name: resources.by_key(name) for name in used}
        for name, edge in inputs.items():
            arguments[name] = scope.load(edge, hints.get(name, Any), check.spec.name, context, resources)
        returned = awaited(check.function(*[context] * takes_context, **arguments))
        if not (inspect.isgenerator(returned) or isinstance(returned, CheckResult)):
            context.log.warning("The check %s of %s gave no result.", check.spec.name, node.key)
            return
        for result in returned if inspect.isgenerator(returned) else [returned]:
            if not isinstance(result, CheckResult):
                raise FinalFailure(f"A check must yield a CheckResult, not {result!r:.80}.")
            yield results.take(result)
    results.require_all()
    results.raise_if_blocked()
