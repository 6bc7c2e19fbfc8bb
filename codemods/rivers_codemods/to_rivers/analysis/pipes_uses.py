"""Calls of a Pipes client. It takes an asset's context and gives results, so it serves one engine."""

import ast
from collections.abc import Iterable, Iterator

from rivers_codemods.index import Index
from rivers_codemods.integrations import BY_SPELLING, Equivalent
from rivers_codemods.to_rivers.analysis.site import DagsterProject, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import name_of

_CLIENTS = {spelling: equivalent for spelling, equivalent in BY_SPELLING.items() if equivalent.run_keywords}
_RESULTS = {"get_materialize_result": 0, "get_results": 1}
"""Each with how many containers deep its results are."""


def is_given_to_client(index: Index, sink: ast.AST) -> bool:
    """Whether this is the `context=` of a client's `run`."""
    call = index.parent(sink)
    return getattr(sink, "arg", "") == "context" and isinstance(call, ast.Call) and bool(_client(index, call))


def _client(index: Index, call: ast.Call) -> Equivalent | None:
    if not (isinstance(call.func, ast.Attribute) and call.func.attr == "run"):
        return None
    values = index.values(call.func.value)
    found = {_CLIENTS.get(name_of(index, getattr(one, "annotation", one)) or "") for one in values}
    return found.pop() if len(found) == 1 else None


def problems(project: DagsterProject, equivalent: Equivalent) -> Iterator[Unsupported]:
    index = project.index
    for call in _runs(project):
        if _client(index, call) is equivalent:
            yield from _check_run(project, equivalent, call)
        elif any("resources" in ast.unparse(one) for one in _receivers(index, call)):
            yield Unsupported(
                f"{equivalent.name} may be taken from the context, and not as a parameter", call
            )
    for module in index.modules.values():
        if module.mentions("dagster_pipes") and module.mentions(".provenance"):
            yield Unsupported(
                "rivers cannot tell a Pipes process its assets' provenance", module.tree.body[0]
            )


def _runs(project: DagsterProject) -> Iterator[ast.Call]:
    index = project.index
    for scopes in index.scopes.values():
        for call in (
            index.parent(keyword) for keyword in scopes.keywords if keyword.arg in ("context", None)
        ):
            is_run = isinstance(call, ast.Call) and getattr(call.func, "attr", "") == "run"
            if isinstance(call, ast.Call) and is_run and project.units.of(call) not in project.outside:
                yield call


def _receivers(index: Index, call: ast.Call) -> Iterable[ast.AST]:
    return index.values(call.func.value) if isinstance(call.func, ast.Attribute) else ()


def _check_run(project: DagsterProject, equivalent: Equivalent, call: ast.Call) -> Iterator[Unsupported]:
    index = project.index
    function = index.function_around(call)
    if not (
        function and any(name_of(index, one) in ("asset", "multi_asset") for one in function.decorator_list)
    ):
        yield Unsupported(f"{equivalent.name} is run outside an asset's own function", call)
    for keyword in call.keywords:
        if keyword.arg not in equivalent.run_keywords.split():
            yield Unsupported(
                f"{equivalent.name}.run({keyword.arg or '**'}) has no equivalent in rivers", keyword
            )
    try:
        result_calls(project, equivalent.name, call)
    except Unsupported as problem:
        yield problem


def result_calls(project: DagsterProject, client: str, run: ast.Call) -> list[ast.AST]:
    """Those that take the results from what `run` gives. They may only be the step's own."""
    found = []
    for sink in project.sinks.of(run):
        method, called = getattr(sink, "attr", None), project.index.parent(sink)
        if method in _RESULTS and called:
            found.append(called)
            for use in project.sinks.of(called, _RESULTS[method]):
                if not isinstance(use, ast.Yield | ast.YieldFrom):
                    raise Unsupported("a result of Pipes is used as more than the asset's result", use)
        elif method != "get_custom_messages":
            raise Unsupported(f"this use of what {client}.run gives has no equivalent in rivers", sink)
    return found
