"""Tasks become assets or ops, and a graph that only wires them together becomes `dg.graph_asset`."""

import ast
from collections.abc import Iterator

from rivers_codemods.index import Function
from rivers_codemods.index.flow import default_of
from rivers_codemods.index.scopes import parameters
from rivers_codemods.to_dagster import asset_options
from rivers_codemods.to_dagster.calls import Call
from rivers_codemods.to_dagster.porter import ContextKind, ContextParameter, Porter, Rewrite, dg
from rivers_codemods.to_dagster.rules.assets import port_asset, port_name
from rivers_codemods.to_dagster.rules.conditions import attach
from rivers_codemods.to_dagster.signatures import is_context, is_resource, port_parameters
from rivers_codemods.to_dagster.valid_names import is_name

_TASK = ("wraps", "name", "tags", "partitions_def", "partition_mapping", "io_handler", "retry")
_NOT_FOR_OPS = ("partitions_def", "partition_mapping", "io_handler")
_NOT_FOR_GRAPHS = ("io_handler", "node_io_handler", "deps", "hooks", "retry", "actions")


def run(porter: Porter) -> None:
    for reference in porter.take("rivers.BashTask"):
        call = Call(porter, reference, ("name",))
        _leave(call, "task", "Dagster has no Bash tasks.")
    for reference in porter.take("rivers.Task"):
        _task(Call(porter, reference, _TASK, kept=1))
    for reference in porter.take("rivers.Asset.from_graph"):
        _graph(Call(porter, reference, ("wraps",), kept=1))


def _leave(call: Call, kind: str, reason: str) -> None:
    if call.call or call.function:
        call.define(kind)
    call.porter.leave(call.whole, reason)


def _task(call: Call) -> None:
    porter, function = call.porter, call.whole
    binding = porter.index.binding(function)
    if not isinstance(function, Function) or binding is None:
        return _leave(call, "task", "Only a task that decorates its function is ported.")
    holders = [porter.index.parent(use) for use in porter.index.uses(binding)]
    if all(isinstance(each, ast.List | ast.Tuple) for each in holders) and not call.get("partition_mapping"):
        with call:
            call.remove("partition_mapping")
            port_asset(call, "task")
    elif obstacle := _op_obstacle(call, function, holders):
        _leave(call, "task", obstacle)
    else:
        porter.facts.ops.add(function)
        with call:
            _op(call)
    return None


def _op_obstacle(call: Call, function: Function, holders: list[ast.AST | None]) -> str | None:
    porter = call.porter
    if given := [name for name in _NOT_FOR_OPS if call.get(name)]:
        return f"A Dagster op has nothing like a task's `{given[0]}`."
    if any(is_context(porter, each) for each in parameters(function.args)):
        return "The context of a Dagster op does not say what that of a task does."
    if call.title() in porter.facts.assets or not is_name(call.title()):
        return f"A Dagster op cannot be named {call.title()!r}."
    for holder in holders:
        is_listed = isinstance(holder, ast.List) and holder in porter.facts.task_lists
        is_called = isinstance(holder, ast.Call) and porter.index.binding(holder.func) is not None
        if not is_listed and not (
            holder and is_called and _is_graph(porter, porter.index.function_around(holder))
        ):
            return "It is mapped over, or used in some way that is not a call in a graph."
    return None


def _is_graph(porter: Porter, function: Function | None) -> bool:
    decorators = function.decorator_list if function else ()
    return any(
        porter.name_of(getattr(each, "func", each)) == "rivers.Asset.from_graph" for each in decorators
    )


def _op(call: Call) -> None:
    call.become(*dg("op"))
    call.define("task")
    for name in _NOT_FOR_OPS:
        call.remove(name)
    asset_options.tags(call.porter, call.get("tags"))
    asset_options.retry(call)
    port_parameters(call, ContextParameter(ContextKind.ASSET))


def _graph(call: Call) -> None:
    porter, function = call.porter, call.whole
    if given := [name for name in _NOT_FOR_GRAPHS if call.get(name)]:
        return _leave(call, "asset", f"A Dagster graph asset has nothing like rivers' `{given[0]}`.")
    if not (isinstance(function, ast.FunctionDef) and _is_plain_wiring(porter, function)):
        reason = (
            "A graph is ported if it only calls ported tasks, each once, and gives them all their inputs."
        )
        return _leave(call, "asset", reason)
    with call:
        call.become(*dg("graph_asset"))
        call.define("asset")
        for name in _NOT_FOR_GRAPHS:
            call.remove(name)
        port_name(call)
        asset_options.labels(call)
        asset_options.partitions(call)
        attach(call)
    return None


def _is_plain_wiring(porter: Porter, graph: ast.FunctionDef) -> bool:
    """Whether the graph only connects tasks and uses each result. Dagster runs no unused op."""
    *assignments, last = (graph.body[1:] if ast.get_docstring(graph) else graph.body) or [ast.Pass()]
    values = [
        each.value
        for each in assignments
        if isinstance(each, ast.Assign) and len(each.targets) == 1 and isinstance(each.targets[0], ast.Name)
    ]
    if not (isinstance(last, ast.Return) and last.value and len(values) == len(assignments)):
        return False
    if any(not isinstance(each, ast.Call) for each in values) or graph.args.defaults:
        return False
    inputs = [each.arg for each in parameters(graph.args)]
    names = [*inputs, *(ast.unparse(each.targets[0]) for each in assignments if isinstance(each, ast.Assign))]
    operands = [each for value in (*values, last.value) for each in _operands(value)]
    calls = [each for each in operands if isinstance(each, ast.Call)]
    return (
        len(set(names)) == len(names)
        and all(map(is_name, inputs))
        and {ast.unparse(each) for each in operands if not isinstance(each, ast.Call)} == set(names)
        and ast.unparse(last.value) not in inputs
        and len({porter.index.binding(each.func) for each in calls}) == len(calls)
        and all(_gives_all_inputs(porter, each) for each in calls)
    )


def _operands(value: ast.expr) -> Iterator[ast.expr]:
    yield value
    for each in (*value.args, *(one.value for one in value.keywords)) if isinstance(value, ast.Call) else ():
        yield from _operands(each)


def _gives_all_inputs(porter: Porter, call: ast.Call) -> bool:
    """Whether the call passes every input. rivers would look a missing one up by name."""
    binding = porter.index.binding(call.func)
    task = binding.node if binding else None
    if not isinstance(task, Function) or task not in porter.facts.ops:
        return False
    inputs = [
        each.arg
        for each in parameters(task.args)
        if not is_resource(porter, each) and not default_of(task, each.arg)
    ]
    by_name = {each.arg for each in call.keywords}
    return len(call.args) <= len(inputs) and set(inputs[len(call.args) :]) == by_name


REWRITE = Rewrite(
    "Tasks and graph assets",
    "A task outside any graph becomes an asset. A graph that only wires tasks up becomes a graph of ops.",
    """
import rivers as rs

@rs.Task
def fetch() -> list:
    return [1, 2]

@rs.Task
def add_up(rows: list) -> int:
    return sum(rows)

@rs.Asset.from_graph
def total():
    return add_up(fetch())

repo = rs.CodeRepository([total], tasks=[fetch, add_up])
""",
    run,
)
