import ast
from dataclasses import replace

from rivers_codemods.to_rivers.analysis.literals import is_of_type
from rivers_codemods.to_rivers.analysis.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, compat, rs
from rivers_codemods.to_rivers.analysis.usage import port_methods
from rivers_codemods.to_rivers.rules.partitions import is_tested_for

RULE = Rewrite(
    "Metadata values",
    "A `MetadataValue` becomes rivers' own where the argument is sure to suit it. rivers refuses `None`, a "
    "`Path`, a `datetime` or a dictionary, so otherwise `compat.MetadataValue` converts it first. "
    "Tables, their schemas and column lineage are shown as JSON.",
    """
    def describe(rows, path):
        return {"rows": dg.MetadataValue.int(len(rows)), "path": dg.MetadataValue.path(path)}
    """,
)

_NATIVE: dict[str, tuple[str, type | None]] = {
    "text": ("text", str),
    "md": ("md", str),
    "url": ("url", str),
    "path": ("path", str),
    "int": ("int", int),
    "float": ("float_", float),
    "bool": ("bool_", bool),
    "timestamp": ("timestamp", float),
    "json": ("json", None),
    "table_schema": ("json", None),
    "column_lineage": ("json", None),
    "table": ("json", None),
    "notebook": ("notebook", None),
    "asset": ("text", None),
    "dagster_run": ("text", None),
    "python_artifact": ("text", None),
}
_NAMED_ALIKE = "text url path int float bool timestamp json table_schema table notebook dagster_run"
_READERS = ("text", "url", "path", "md_str", "data", "schema")
_CLASSES = {f"{name.title().replace('_', '')}MetadataValue": name for name in _NAMED_ALIKE.split()} | {
    "MarkdownMetadataValue": "md",
    "TableColumnLineageMetadataValue": "column_lineage",
    "DagsterAssetMetadataValue": "asset",
}
_TABLE_PARTS = {
    "TableColumnConstraints": "nullable unique other",
    "TableConstraints": "other",
    "TableColumnDep": "asset_key column_name",
    "TableColumnLineage": "deps_by_column",
}
"""Each becomes a dictionary of its arguments."""


@RULE.handles("MetadataValue", *_CLASSES)
def port_value(site: Site) -> None:
    if site.is_annotation:
        site.swap(rs("MetadataValue"))
        return
    if site.alias:
        site.swap(compat("MetadataValue"))
        return
    kind = _CLASSES.get(site.symbol.name) or site.member
    if kind == "null":
        replace(site, is_aliased=False).swap(rs("MetadataValue"))
        return
    if kind is None and is_tested_for(site):
        site.swap(rs("MetadataValue"))
        return
    if site.member in _NATIVE and site.call is None and not site.is_aliased:  # a function, to be called later
        site.swap(compat("MetadataValue"))
        return
    given = len(site.call.args) + len(site.call.keywords) if site.call else 0
    if kind not in _NATIVE or site.call is None or given not in (1, 1 + (kind == "table")):
        raise Unsupported(
            f"this use of {'.'.join((site.symbol.name, *site.symbol.members))} has no equivalent in rivers"
        )
    name, accepted = _NATIVE[kind]
    for sink in site.project.sinks.of(site.call):
        if isinstance(sink, ast.Attribute) and sink.attr in (*_READERS, *["value"] * (accepted is None)):
            raise Unsupported(f"`.{sink.attr}` of a metadata value reads otherwise in rivers", sink)
    is_native = (
        accepted
        and kind != "url"
        and site.call.args
        and is_of_type(site.project, site.call.args[0], accepted)
    )
    if not site.is_aliased:
        site.edits.replace(
            site.node, *(rs(f"MetadataValue.{name}") if is_native else compat(f"MetadataValue.{kind}"))
        )
    for keyword in site.call.keywords if kind != "table" else ():
        site.edits.replace(keyword, site.edits.value_of(keyword))
    site.unit.makes.update(_made(site))


def _made(site: Site) -> list[ValueKind]:
    """The bridge converts what an IO manager adds, and what is returned, but not what a context is given."""
    function = site.index.function_around(site.node)
    if function and function.name in ("handle_output", "dump_to_path", "get_metadata"):
        return []
    is_added = function and "_metadata(" in site.unit.module.source(function)
    return [ValueKind.OTHER if is_added else ValueKind.METADATA]


@RULE.handles("dagster_pandas.data_frame.create_table_schema_metadata_from_dataframe")
def port_frame_schema(site: Site) -> None:
    site.arguments("pandas_df")
    site.swap(compat("frame_schema"), None)
    port_methods(site, site.whole)
    site.unit.makes.update(_made(site))


@RULE.handles("TableSchema", "TableColumn", "TableRecord", *_TABLE_PARTS)
def port_table(site: Site) -> None:
    name = site.symbol.name
    if site.member:
        raise Unsupported(f"{name}.{site.member} has no equivalent in rivers")
    helper = {"TableSchema": "table_schema", "TableColumn": "table_column"}.get(name)
    site.swap(compat(helper or name) if site.call and name != "TableRecord" else ["dict"])
    if site.call and helper:
        port_methods(site, site.call, "columns name type description")
    elif site.call and name in _TABLE_PARTS:
        port_methods(site, site.call)
        for argument in (arguments := site.arguments(_TABLE_PARTS[name])):
            arguments.rename(argument, argument)
    elif site.call and name == "TableRecord":
        port_methods(site, site.call)
        for data in (one for one in site.call.keywords if one.arg == "data"):
            site.edits.replace(data, site.edits.value_of(data))
