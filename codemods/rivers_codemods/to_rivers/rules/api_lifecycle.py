import ast

from rivers_codemods.index import Function
from rivers_codemods.to_rivers.analysis.site import Rewrite, Site, Unsupported

RULE = Rewrite(
    "Warning filters and API markers",
    "A filter for Dagster's own warnings is dropped once no Dagster code is left to raise them. So are "
    "decorators such as `@public`, which only mark a name for Dagster's docs.",
    """
    import warnings

    warnings.filterwarnings("ignore", category=dg.BetaWarning)
    warnings.simplefilter("error", UserWarning)
    """,
)

_FILTERS = ("warnings.filterwarnings", "warnings.simplefilter")


@RULE.handles(
    "BetaWarning", "PreviewWarning", "SupersessionWarning", "ExperimentalWarning", "ConfigArgumentWarning"
)
def drop_filter(site: Site) -> None:
    statement = site.index.enclosing(site.node, ast.stmt)
    call = statement.value if isinstance(statement, ast.Expr) else None
    if not statement or site.index.qualified(getattr(call, "func", None)) not in _FILTERS:
        raise Unsupported(f"{site.symbol.name} is used outside a warning filter")

    def finish() -> None:
        if not any(unit.stays and unit.entries for unit in site.project.units):
            site.edits.remove_statement(statement)

    site.unit.finishers.append(finish)


@RULE.handles("public", "beta", "preview", "experimental")
def drop_marker(site: Site) -> None:
    marked = site.index.parent(site.whole)
    if not isinstance(marked, Function | ast.ClassDef) or site.whole not in marked.decorator_list:
        raise Unsupported(f"{site.symbol.name} is used as more than a decorator")
    site.edits.remove_lines(site.whole)
