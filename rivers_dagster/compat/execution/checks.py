"""A step whose events wait until it ends, so that the results of its checks can join them."""

import asyncio
import inspect
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import rivers as rs

from rivers_dagster.compat.definitions.checks import Check, Checked, CheckResult, Verdicts, as_metadata
from rivers_dagster.compat.definitions.nodes import CONTEXT_NAMES, Edge, Node, hints_of, input_edge
from rivers_dagster.compat.execution.context import AssetContext, Slice
from rivers_dagster.compat.execution.failures import FinalFailure
from rivers_dagster.compat.execution.steps import Execution, Result, each_of
from rivers_dagster.compat.execution.type_checks import check_type
from rivers_dagster.host.instance import Halt
from rivers_dagster.host.resources import ContextResources, Opening


class CheckedExecution(Execution):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._entries: dict[str, dict[str, Any]] = defaultdict(dict)
        self._verdicts = Verdicts({})
        self._is_returned = False

    def results(self) -> Iterator[Result]:
        held: dict[str, Result] = {}
        try:
            for result in super().results():
                held[result.output_name or self.own.asset] = result
            self._run_checks(held)
        finally:
            # A result may come for an asset that is never produced.
            held |= {key: self._unchanged(key) for key in self._entries if key not in held}
            yield from (_with_metadata(result, self._entries[key]) for key, result in held.items())

    def _attempt(self, number: int) -> Iterator[Result]:
        owed = {(node.key, spec.name): spec for node in self.step.nodes for spec in node.check_specs}
        self._verdicts = Verdicts(owed)
        yield from super()._attempt(number)
        if not (self.step.body.options.can_subset or self._is_returned):
            self._verdicts.require_all()
        self._verdicts.raise_if_blocked()

    def _items(self, returned: Any) -> Iterator[tuple[str | None, Any]]:
        """In what is returned, Dagster wants a place for each check that no result holds, and ignores it."""
        returned = asyncio.run(returned) if inspect.iscoroutine(returned) else returned
        self._is_returned = not (each_of(returned) or isinstance(returned, CheckResult))
        if self._is_returned and self._verdicts.owed:
            parts, outputs = returned if type(returned) is tuple else (returned,), len(self.step.nodes)
            held = sum(len(one.check_results or ()) for one in parts if isinstance(one, Checked))
            if len(parts) < outputs + len(self._verdicts.owed) - held:
                raise FinalFailure(
                    f"{self.step.body.name} did not return a result for each of its assets and checks."
                )
            returned = parts[0] if outputs == 1 else parts[:outputs]
        return super()._items(returned)

    def _result(self, context: AssetContext, name: str | None, item: Any, resources: Opening) -> Any:
        if isinstance(item, CheckResult):
            return self._record(self._verdicts, item)
        if isinstance(item, Checked):
            for result in item.check_results or ():
                self._record(self._verdicts, result)
            item = item.result
        return super()._result(context, name, item, resources)

    def _record(self, verdicts: Verdicts, result: CheckResult) -> None:
        key, name = verdicts.take(result)
        if not self.rivers.output_selection or key in self.rivers.output_selection:
            self._entries[key] |= as_metadata(name, result)
        if not result.passed:
            self.rivers.log.warning("The check %s of %s did not pass.", name, key)

    def _run_checks(self, held: dict[str, Result]) -> None:
        """Each runs whatever became of the others. Only a blocking one holds back the assets below."""
        errors = []
        for node in self.step.nodes:
            is_produced = isinstance(held.get(node.key), rs.Output | rs.Materialization)
            for check in node.checks if is_produced else ():
                try:
                    self._run_check(check, node, held[node.key])
                except (Exception, FinalFailure) as error:
                    self.rivers.log.exception("The check %s of %s failed.", check.spec.name, node.key)
                    errors.append(f"{check.spec.name}: {error}")
                    if check.spec.blocking:
                        self.host.halt(self.run_id, {node.key: Halt.FAILED})
        if errors:
            raise FinalFailure("\n".join(errors))

    def _run_check(self, check: Check, node: Node, produced: Result) -> None:
        names, hints = list(inspect.signature(check.function).parameters), hints_of(check.function)
        takes_context = bool(names) and names[0] in CONTEXT_NAMES
        verdicts = Verdicts({(node.key, check.spec.name): check.spec})
        with self._context(0, ()) as (context, resources):
            used = [
                name
                for name in names[takes_context:]
                if name in context.pool.definitions and name not in check.ins
            ]
            opened = {key: resources.by_key(key) for key in (*used, *check.resources)}
            arguments = {name: opened[name] for name in used}
            step = replace(context, op_config=None)
            for name in (name for name in names[takes_context:] if name not in used):
                stored, hint = Slice(node.key, node.partitions, self.own.keys), hints.get(name, Any)
                if given := check.ins.get(name):
                    edge = input_edge(name, given)
                    arguments[name] = self.store.load(edge, self._slice(edge), stored, hint, resources, step)
                elif isinstance(produced, rs.Output):  # a rivers handler has not been given it yet
                    arguments[name] = produced.value
                else:
                    edge = Edge(node.key, parameter=name)
                    arguments[name] = self.store.load(edge, stored, stored, hint, resources, step)
                check_type(arguments[name], hint, f"The input {name!r} of {check.spec.name}")
            own = replace(context, resources=ContextResources(opened))
            returned = check.function(*[own] * takes_context, **arguments)
            returned = asyncio.run(returned) if inspect.iscoroutine(returned) else returned
            if (generator := each_of(returned)) is None and not isinstance(returned, CheckResult):
                self.rivers.log.warning("The check %s of %s gave no result.", check.spec.name, node.key)
                return
            for result in generator or [returned]:
                if not isinstance(result, CheckResult):
                    raise FinalFailure(f"A check must yield a CheckResult, not {result!r:.80}.")
                self._record(verdicts, result)
        verdicts.require_all()
        verdicts.raise_if_blocked()


def _with_metadata(result: Result, entries: dict[str, Any]) -> Result:
    details = {name: getattr(result, name) for name in ("output_name", "data_version")}
    details["metadata"] = {**(result.metadata or {}), **entries}
    if isinstance(result, rs.Observation):
        return rs.Observation(**details)
    details["tags"] = result.tags
    return (
        rs.Output(result.value, **details) if isinstance(result, rs.Output) else rs.Materialization(**details)
    )
