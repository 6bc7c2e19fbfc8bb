"""The status of each definition: the worst of its own and of everything that it contains or uses."""

import ast
from collections.abc import Iterator

from rivers_codemods.to_dagster.porter import Porter
from rivers_dagster.findings import Definition, Status


def inventory(porter: Porter) -> list[Definition]:
    definitions = {node for _, kind, node in porter.definitions if kind != "condition"}
    reached = {
        status: _inherited_statuses(porter, status, definitions)
        for status in (Status.MANUAL, Status.BRIDGED, Status.COMPAT)
    }
    rows = []
    for name, kind, node in porter.definitions:
        status = next((status for status, nodes in reached.items() if node in nodes), Status.NATIVE)
        rows.append(Definition(name, kind, *porter.index.module_of(node).location(node), status))
    return rows


def _inherited_statuses(porter: Porter, status: Status, definitions: set[ast.AST]) -> set[ast.AST]:
    """The statuses that a definition inherits. A job inherits `manual` from its assets, but not `compat`."""
    pending = [node for node, marked in porter.marks if marked is status]
    reached: set[ast.AST] = set()
    while pending:
        node = pending.pop()
        if node not in reached:
            reached.add(node)
            if status is Status.MANUAL or node not in definitions:
                pending += _users(porter, node)
    return reached


def _users(porter: Porter, node: ast.AST) -> Iterator[ast.AST]:
    index = porter.index
    yield from porter.users.get(node, ())
    if (parent := index.parent(node)) is not None:
        yield parent
    named: list[ast.AST] = [
        node,
        *(each for each in ast.iter_child_nodes(node) if isinstance(each, ast.Name)),
    ]
    for each in named:
        if (binding := index.binding(each)) and binding.node is each:
            yield from index.uses(binding)
