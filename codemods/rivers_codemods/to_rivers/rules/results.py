import ast

from rivers_codemods.edits import Edits
from rivers_codemods.index.flow import own_nodes
from rivers_codemods.index.nodes import parent_of
from rivers_codemods.to_rivers.analysis.literals import is_none, is_of_type, keyword
from rivers_codemods.to_rivers.analysis.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, compat, name_of, rs
from rivers_codemods.to_rivers.analysis.usage import port_methods
from rivers_dagster.findings import Rule, Severity

RULE = Rewrite(
    "Results",
    "`MaterializeResult` becomes `rs.Materialization`, and `Output` becomes `rs.Output`. Metadata that may "
    "hold more than rivers' scalars goes through `compat.metadata`. A single asset that yields gets "
    "`@compat.step`, as rivers alone would store the generator and never run it.",
    """
    @dg.asset
    def counted() -> dg.MaterializeResult:
        return dg.MaterializeResult(metadata={"rows": len("abc")}, data_version=dg.DataVersion("1"))


    @dg.asset
    def listed():
        yield dg.Output([1, 2], metadata={"columns": ["a", "b"]})
    """,
)

UNCHECKED_TYPE = Rule("unchecked-type", Severity.INFO, "The type in `Output[...]` is no longer checked.")


@RULE.handles("MaterializeResult", "Output")
def port_result(site: Site) -> None:
    is_output = site.symbol.name == "Output" or keyword(site.call, "value") or _annotates_value(site)
    site.swap(rs("Output" if is_output else "Materialization"), ValueKind.RESULT)
    parent = site.index.parent(site.node)
    if isinstance(parent, ast.Subscript) and parent.value is site.node:
        if not site.is_annotation:
            raise Unsupported(f"{site.symbol.name}[...] is used as more than an annotation")
        if site.project.reads_types:
            raise Unsupported(f"an IO manager may read the type in {site.symbol.name}[...]")
        site.edits.replace(parent, site.node)
        site.report(
            UNCHECKED_TYPE, f"`rs.Output` takes no type, so {ast.unparse(parent.slice)} is not checked."
        )
    if site.call is None:
        return
    port_methods(site, site.call, "value", {"metadata": _port_metadata})
    if site.symbol.name == "Output":
        arguments = site.arguments("value output_name metadata data_version", "tags")
        for name in ("output_name", "metadata", "data_version"):
            arguments.rename(name, name)
    else:
        arguments = site.arguments(keywords="value asset_key metadata data_version tags check_results")
    if "check_results" in arguments:
        site.edits.wrap(
            site.call, compat("Checked("), [", check_results=", arguments.take("check_results"), ")"]
        )
    if is_none(arguments.get("asset_key")) and "asset_key" in arguments:
        arguments.take("asset_key")
    elif "asset_key" in arguments:
        arguments.replace("asset_key", "output_name", *compat("key("), arguments.piece("asset_key"), ")")
    if "tags" in arguments:
        site.edits.wrap(arguments["tags"], compat("tags("))
    if "metadata" in arguments and not _is_scalar(site, arguments["metadata"]):
        site.edits.wrap(arguments["metadata"], compat("metadata("))


def _port_metadata(edits: Edits, attribute: ast.Attribute, call: ast.Call | None) -> bool:
    """Only for passing it on to another result. rivers gives a copy, and types its entries in its own way."""
    holder = parent_of(attribute)
    return isinstance(holder, ast.keyword) and holder.arg == "metadata"


def _annotates_value(site: Site) -> bool:
    function = site.index.function_around(site.node)
    if not site.is_annotation or function is None:
        return False
    returned = (one.value for one in own_nodes(function) if isinstance(one, ast.Return) and one.value)
    is_generic = isinstance(site.index.parent(site.node), ast.Subscript)
    return is_generic or any(keyword(value, "value") for one in returned for value in site.index.values(one))


def _is_scalar(site: Site, metadata: ast.expr) -> bool:
    return isinstance(metadata, ast.Dict) and all(
        key
        and (
            name_of(site.index, value) == "MetadataValue"
            or is_of_type(site.project, value, str, int, float, bool)
        )
        for key, value in zip(metadata.keys, metadata.values, strict=True)
    )


@RULE.handles("DataVersion")
def port_data_version(site: Site) -> None:
    if site.call:
        site.edits.replace(site.call, site.arguments("value").piece("value"))
    site.swap(
        ["str"], ValueKind.OTHER if not site.index.enclosing(site.whole, ast.keyword) else ValueKind.RESULT
    )
