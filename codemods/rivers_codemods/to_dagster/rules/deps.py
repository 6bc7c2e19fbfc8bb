"""Lineage-only deps, and the partition mappings of any dep."""

import ast
from collections import defaultdict

from rivers_codemods.edits import literal
from rivers_codemods.to_dagster.asset_options import as_key
from rivers_codemods.to_dagster.calls import Call, written_text
from rivers_codemods.to_dagster.porter import NOT_PORTED, RUNS_DIFFERENTLY, Porter, Rewrite, dg

_MAPPINGS = {
    "identity": ("IdentityPartitionMapping", ()),
    "all_partitions": ("AllPartitionMapping", ()),
    "specific_partitions": ("SpecificPartitionsPartitionMapping", ("partition_keys",)),
    "time_window": ("TimeWindowPartitionMapping", ("offset",)),
    "static_": ("StaticPartitionMapping", ("mapping",)),
    "multi_to_single": ("MultiToSingleDimensionPartitionMapping", ("dimension_name", "partition_mapping")),
}


def run(porter: Porter) -> None:
    for reference in porter.take("rivers.AssetDef.dep"):
        with Call(porter, reference, ("name", "partition_mapping"), kept=1) as call:
            _dep(call)
    for reference in porter.take("rivers.DepDef"):
        porter.replace(reference, *dg("AssetDep"))
    for reference in porter.take("rivers.PartitionMapping"):
        porter.replace(reference, *dg("PartitionMapping"))
    for method, (name, parameters) in _MAPPINGS.items():
        for reference in porter.take(f"rivers.PartitionMapping.{method}"):
            with Call(porter, reference, parameters, kept=1) as call:
                call.become(*dg(name))
                _mapping(call)


def _dep(call: Call) -> None:
    porter, name = call.porter, call.rename("name", "asset")
    if name is None:
        porter.leave(call.node, "Call AssetDef.dep with the name of an asset, and port again.")
        return
    as_key(porter, name, takes_asset=True)
    if call.get("partition_mapping"):
        call.become(*dg("AssetDep"))
    else:
        porter.replace(call.node, name)


def _mapping(call: Call) -> None:
    porter = call.porter
    if offset := call.remove("offset"):
        call.add("start_offset=", offset)
        call.add("end_offset=", offset)
    call.rename("dimension_name", "partition_dimension_name")
    if inner := call.get("partition_mapping"):
        porter.report(
            NOT_PORTED, inner, "Dagster maps the one dimension to the same key. Write a PartitionMapping."
        )
    if table := call.rename("mapping", "downstream_partition_keys_by_upstream_partition_key"):
        _invert(porter, table)


def _invert(porter: Porter, table: ast.expr) -> None:
    """Invert a static mapping: rivers maps downstream keys to upstream ones, and Dagster the reverse."""
    pairs = zip(table.keys, table.values, strict=True) if isinstance(table, ast.Dict) else [(None, table)]
    downstream = defaultdict(list)
    for own, upstream in ((written_text(key), written_text(value)) for key, value in pairs):
        if own is None or upstream is None:
            porter.report(
                NOT_PORTED, table, "Turn this around: Dagster maps each upstream key to its downstream keys."
            )
            return
        downstream[upstream].append(literal(own))
    entries = (f"{literal(upstream)}: [{', '.join(keys)}]" for upstream, keys in downstream.items())
    porter.replace(table, f"{{{', '.join(entries)}}}")
    message = "rivers maps a key that is not listed here to itself, and Dagster to nothing. List every key."
    porter.report(RUNS_DIFFERENTLY, table, message)


REWRITE = Rewrite(
    "Deps and inputs",
    "`AssetDef.dep` becomes a key or a `dg.AssetDep`, and `AssetDef.input` an entry of `ins`.",
    """
import rivers as rs

@rs.Asset(deps=[rs.AssetDef.input("events", partition_mapping=rs.PartitionMapping.time_window(-1))])
def change(events: int) -> int:
    return events
""",
    run,
)
