"""The ops, graphs and op jobs of a port from Dagster."""

import ast

from rivers_codemods.edits import literal
from rivers_codemods.index.scopes import parameters
from rivers_codemods.to_dagster.calls import Call
from rivers_codemods.to_dagster.edges import joined
from rivers_codemods.to_dagster.porter import Context, ContextKind, Porter, Rewrite, dg
from rivers_codemods.to_dagster.signatures import port_parameters


def run(porter: Porter) -> None:
    for name, kind in {"op": "op", "graph": "graph", "op_job": "job"}.items():
        for reference in porter.take(f"compat.{name}"):
            with Call(porter, reference) as call:
                call.become(*dg(kind))
                porter.define(call.title(), kind, call.whole)
                if kind == "op":
                    port_parameters(call, Context(ContextKind.ASSET))
                    _ordering_inputs(call)


def _ordering_inputs(call: Call) -> None:
    """An argument that the op has no parameter for only makes it wait."""
    index, function = call.porter.index, call.function
    binding = index.binding(function)
    if function is None or binding is None or function.args.kwarg:
        return
    calls = (each for each in map(index.parent, index.uses(binding)) if isinstance(each, ast.Call))
    given = {keyword.arg for each in calls for keyword in each.keywords if keyword.arg}
    if names := sorted(given - {parameter.arg for parameter in parameters(function.args)}):
        entries = [(f"{literal(name)}: ", *dg("In("), *dg("Nothing)")) for name in names]
        call.add("ins={", *joined(entries), "}")


REWRITE = Rewrite(
    "Ported ops",
    "The functions that a port made of ops, graphs and op jobs become those again.",
    """
from rivers_dagster import compat

@compat.op
def fetch() -> int:
    return 1

@compat.op_job
def nightly():
    fetch()
""",
    run,
)
