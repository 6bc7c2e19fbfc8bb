"""Porting an asset's results and their metadata."""

import ast

from rivers_codemods.edits import Imported, Piece, literal
from rivers_codemods.to_dagster import asset_options
from rivers_codemods.to_dagster.calls import Call, text_of
from rivers_codemods.to_dagster.porter import NOT_PORTED, Porter, Rewrite, dg

_RESULTS = {"Output": "Output", "Materialization": "MaterializeResult", "Observation": "ObserveResult"}
_MATERIALIZING = {"rivers.Asset", "rivers.Asset.from_multi"}
_VALUES = {
    **{name: name for name in ("text", "int", "url", "path", "md", "null")},
    "bool_": "bool",
    "bytes": "int",
    "data_version": "text",
    **dict.fromkeys(("float_", "duration", "percentage"), "float"),
    "timestamp": "timestamp",
}


def run(porter: Porter) -> None:
    for name, new_name in _RESULTS.items():
        for reference in porter.take(f"rivers.{name}"):
            with Call(porter, reference, ("value",), kept=1) as call:
                call.become(*dg(new_name))
                _result(call, name)
    for reference in porter.take("rivers.MetadataValue"):
        porter.replace(reference, *dg("MetadataValue"))
    for method in (*_VALUES, "json", "sql", "code_block"):
        for reference in porter.take(f"rivers.MetadataValue.{method}"):
            _value(Call(porter, reference, ("value", "language")), method)


def _result(call: Call, name: str) -> None:
    porter = call.porter
    function = porter.index.function_around(call.node)
    decorators = {
        porter.name_of(getattr(each, "func", each)) for each in getattr(function, "decorator_list", ())
    }
    if name == "Observation" and decorators & _MATERIALIZING and not porter.is_round_trip:
        porter.report(NOT_PORTED, call.node, "A Dagster asset that materializes cannot give an observation.")
    if name == "Output" and call.call and not call.has("value"):
        call.add("value=None")
    if name != "Output" and (asset := call.rename("output_name", "asset_key")):
        asset_options.as_key(porter, asset)
    if version := call.get("data_version"):
        porter.wrap(version, *dg("DataVersion("))
    asset_options.tags(porter, call.get("tags"))


def _value(call: Call, method: str) -> None:
    """Port a `MetadataValue`. Dagster's arguments have other names, and it is strict about floats."""
    porter = call.porter
    value = call.get("value") or call.get("query") or call.get("code")
    if value is None:
        call.become(*dg(f"MetadataValue.{_VALUES.get(method, method)}"))
        return
    pieces: tuple[Piece, ...] = (value,)
    if method == "json":
        is_dumped = isinstance(value, ast.Call) and porter.index.qualified(value.func) == "json.dumps"
        is_direct = (
            isinstance(value, ast.Call) and is_dumped and isinstance(value.args[0], ast.Dict | ast.List)
        )
        pieces = (
            (value.args[0],)
            if isinstance(value, ast.Call) and is_direct
            else (Imported("json"), ".loads(", value, ")")
        )
    elif method in ("sql", "code_block"):
        language = "sql" if method == "sql" else text_of(porter, call.get("language")) or ""
        pieces = (literal(f"```{language}\n"), " + (", value, ') + "\\n```"')
    elif _VALUES[method] in ("float", "timestamp") and not porter.is_round_trip:
        is_float = isinstance(value, ast.Constant) and isinstance(value.value, float)
        pieces = pieces if is_float else ("float(", value, ")")
    name = _VALUES.get(method, "json" if method == "json" else "md")
    if pieces == (value,) and call.call and call.call.args == [value]:
        call.become(*dg(f"MetadataValue.{name}"))
    else:
        porter.replace(call.node, *dg(f"MetadataValue.{name}("), *pieces, ")")


REWRITE = Rewrite(
    "Results and metadata",
    "`Output`, `Materialization`, `Observation` and metadata values become Dagster's.",
    """
import rivers as rs

@rs.Asset
def pushed() -> rs.Materialization:
    return rs.Materialization(metadata={"share": rs.MetadataValue.percentage(0.5)}, data_version="7")
""",
    run,
)
