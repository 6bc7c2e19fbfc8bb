"""Reporting each use of rivers that no other rule has ported."""

import ast

from rivers_codemods.index import Function
from rivers_codemods.to_dagster.porter import NOT_PORTED, Porter, Rewrite


def run(porter: Porter) -> None:
    for _, kind, node in () if porter.is_round_trip else porter.definitions:
        if (
            kind in ("asset", "task")
            and isinstance(node, Function)
            and (binding := porter.index.binding(node))
        ):
            for use in porter.index.uses(binding):
                _attribute(porter, porter.index.parent(use))
    for reference in porter.take("rivers*", "compat*", "bridge*"):
        message = f"`{porter.source(reference)}` has no Dagster form that the tool can write."
        porter.report(NOT_PORTED, reference, message)


def _attribute(porter: Porter, read: ast.AST | None) -> None:
    """Report an attribute that is read from a ported asset."""
    if not (isinstance(read, ast.Attribute) and porter.claim(read)):
        return
    if read.attr == "name":
        porter.edits(read).rename(read, "key.to_user_string()")
    else:
        porter.report(NOT_PORTED, read, f"A Dagster asset has no `{read.attr}` like that of rivers.")


REWRITE = Rewrite(
    "Anything else",
    "Any other use of rivers is left as it is, with a marker.",
    """
import rivers as rs

storage = rs.Storage.memory()
""",
    run,
)
