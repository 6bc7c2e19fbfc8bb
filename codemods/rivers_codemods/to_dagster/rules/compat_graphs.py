"""Turning the `compat` ops, graphs and op jobs of a port to rivers back into Dagster's."""

import ast

from rivers_codemods.to_dagster.calls import Call, rebracket
from rivers_codemods.to_dagster.porter import ContextKind, ContextParameter, Porter, Rewrite, dg
from rivers_codemods.to_dagster.signatures import port_parameters


def run(porter: Porter) -> None:
    for name, kind in {"op": "op", "graph": "graph", "op_job": "job"}.items():
        for reference in porter.take(f"compat.{name}"):
            with Call(porter, reference) as call:
                call.become(*dg(kind))
                porter.define(call.title(), kind, call.whole)
                if isinstance(hooks := call.get("hooks"), ast.List):
                    rebracket(porter, hooks)
                if kind == "op":
                    port_context_type(call, "OpExecutionContext")
                    port_parameters(call, ContextParameter(ContextKind.ASSET))
    for name, original in {"OpIn": "In", "OpOut": "Out", "Nothing": "Nothing"}.items():
        for reference in porter.take(f"compat.{name}"):
            porter.replace(reference, *dg(original))


def port_context_type(call: Call, name: str) -> None:
    """Change the context's type hint, as Dagster refuses to give an op or a check an asset's context."""
    porter = call.porter
    for first in call.function.args.args[:1] if call.function else ():
        written = first.annotation
        is_context = porter.name_of(written) in ("compat.AssetContext", "rivers.AssetExecutionContext")
        if written and is_context and porter.claim(written):
            porter.replace(written, *dg(name))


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
