import ast
import re

from rivers_codemods.edits import Piece
from rivers_codemods.to_rivers.asset_options import NOT_ENFORCED
from rivers_codemods.to_rivers.known_assets import is_ported, listed_assets, partitions_of, single_asset
from rivers_codemods.to_rivers.literals import has_comment
from rivers_codemods.to_rivers.site import Arguments, Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.symbols import LOADERS, Thing, compat, rs
from rivers_codemods.to_rivers.usage import port_methods

RULE = Rewrite(
    "Jobs and selections",
    "A job over a plain list of ported, unpartitioned assets becomes an `rs.Job`. Any other becomes "
    "one at import, once its selection can be resolved. Jobs made of ops stay bridged.",
    """
    @dg.asset(group_name="sales")
    def orders() -> None: ...


    fetch = dg.define_asset_job("fetch", selection=[orders])
    sales = dg.define_asset_job("sales", selection=dg.AssetSelection.groups("sales").downstream())
    """,
)

_CONSTRUCTORS = "all assets keys groups key_prefixes tag kind owner from_string"
_METHODS = "upstream downstream roots sinks required_multi_asset_neighbors without_checks"
_PLAIN_QUERY = re.compile(r"\*|(\*|\+*)[\w./-]+(\*|\+*)")


@RULE.handles("define_asset_job")
def port_job(site: Site) -> None:
    site.unit.makes.add(Thing.JOB)
    port_methods(site, site.whole, "name")
    arguments = site.arguments("name selection config description tags run_tags", "partitions_def")
    check_selection(site, arguments.get("selection"))
    if isinstance(config := arguments.get("config"), ast.Dict):
        for section in config.keys:
            if section and site.project.constant(section) in ("execution", "loggers"):
                site.report(NOT_ENFORCED, "rivers does not read this section of a run config.", section)
    site.unit.finishers.append(lambda: _finish(site, arguments))


def _finish(site: Site, arguments: Arguments) -> None:
    project, selection = site.project, arguments.get("selection")
    members = listed_assets(project, selection) if selection else None
    is_plain = arguments.keys() == {"name", "selection"} and not project.sites.keys() & {
        *LOADERS,
        "build_schedule_from_partitioned_job",
    }
    if not (selection and members and is_plain) or (
        isinstance(selection, ast.Call) and has_comment(project, selection)
    ):
        site.swap(compat("asset_job"))
    elif all(
        is_ported(project, single_asset(project, one)) and not partitions_of(project, one) for one in members
    ):
        site.swap(rs("Job"))
        arguments.rename("selection", "assets")
        if isinstance(selection, ast.Call):
            start, end = site.unit.module.span(selection)
            inside: Piece = (site.unit.module.text.index("(", start) + 1, end - 1)
            site.edits.replace(selection, "[", inside, "]")
        arguments.add("allow_incomplete_deps=True")
    else:
        site.swap(compat("asset_job"))


def check_selection(site: Site, selection: ast.expr | None) -> None:
    text = site.project.constant(selection)
    for query in text if isinstance(text, list) else [text]:
        if isinstance(query, str) and not _PLAIN_QUERY.fullmatch(query):
            raise Unsupported(f"the selection {query!r} is in Dagster's query language", selection)


@RULE.handles("AssetSelection")
def port_selection(site: Site) -> None:
    site.swap(compat("Selection"), Thing.SELECTION)
    if site.is_annotation:
        return
    if site.member not in _CONSTRUCTORS.split() or site.call is None:
        raise Unsupported(f"AssetSelection.{site.member} has no equal in rivers")
    if site.member == "from_string":
        check_selection(site, site.call.args[0] if site.call.args else None)
    node: ast.AST | None = site.call
    while isinstance(node, ast.Call | ast.BinOp):
        port_methods(site, node, _METHODS)
        node = site.index.parent(node)
        node = (
            site.index.parent(node)
            if isinstance(node, ast.Attribute)
            else node
            if isinstance(node, ast.BinOp)
            else None
        )


@RULE.handles("UnresolvedAssetJobDefinition")
def port_type(site: Site) -> None:
    site.swap(compat("AssetJob"))
