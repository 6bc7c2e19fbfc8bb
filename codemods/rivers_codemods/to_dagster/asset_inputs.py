"""Porting an asset's `deps`, which in rivers hold both lineage and the settings of its inputs."""

import ast

from rivers_codemods.to_dagster.calls import Call, rebracket
from rivers_codemods.to_dagster.porter import Pieces, Porter, dg


def port_inputs(call: Call) -> None:
    """Move each `AssetDef.input(...)` of a list literal to `ins`."""
    porter, deps = call.porter, call.get("deps")
    if not isinstance(deps, ast.List):
        return
    inputs = [
        each
        for each in deps.elts
        if isinstance(each, ast.Call) and porter.callee(each) == "rivers.AssetDef.input"
    ]
    for each in inputs:
        _input(porter, each)
    if inputs and len(inputs) == len(deps.elts):
        call.rename("deps", "ins")
        rebracket(porter, deps)
    elif inputs:
        call.add("ins={", *joined([(each,) for each in inputs]), "}")
        porter.replace(deps, "[", *joined([(each,) for each in deps.elts if each not in inputs]), "]")


def joined(items: list[Pieces]) -> Pieces:
    return tuple(piece for item in items for piece in (", ", *item))[1:]


def _input(porter: Porter, node: ast.Call) -> None:
    porter.claim(node.func)
    with Call(porter, node.func, ("name", "partition_mapping", "io_handler", "metadata")) as call:
        call.become(call.remove("name") or "...", ": ", *dg("AssetIn"))
        handler = call.rename("io_handler", "input_manager_key")
        if handler and not isinstance(handler, ast.Constant):
            porter.leave(handler, "Put this IO manager among the resources, and give its key here.")
