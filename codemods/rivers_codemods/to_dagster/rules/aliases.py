"""Removing aliases of rivers' classes and functions, such as `dep = rs.AssetDef.dep`."""

from rivers_codemods.to_dagster.porter import Porter, Rewrite


def run(porter: Porter) -> None:
    """Runs last. An alias is kept if any use of it was not ported."""
    for statement in porter.aliases:
        binding = porter.index.binding(statement.targets[0])
        uses = porter.index.uses(binding) if binding else ()
        if not all(map(porter.is_rewritten, uses)):
            continue
        edits = porter.edits(statement)
        module = edits.module
        if (
            binding
            and not binding.scope.parent
            and module.lines[statement.lineno - 1] == module.source(statement)
        ):
            edits.replace_span((module.offset(statement.lineno), module.offset(statement.lineno + 1)))
        else:
            edits.replace(statement, "pass")


REWRITE = Rewrite(
    "Aliases",
    "A short name for a part of rivers is written out where it is used, as one name may become several.",
    """
import rivers as rs

dep = rs.AssetDef.dep

@rs.Asset(deps=[dep("orders")])
def report() -> None: ...
""",
    run,
)
