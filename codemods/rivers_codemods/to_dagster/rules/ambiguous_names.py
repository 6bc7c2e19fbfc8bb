"""The `compat` helpers that stand for several of Dagster's names, told apart by how they are used."""

import ast

from rivers_codemods.to_dagster.calls import Call, text_of
from rivers_codemods.to_dagster.porter import Porter, dg
from rivers_codemods.to_dagster.rules.compat_graphs import port_context_type

PERIODS = ("hourly", "daily", "weekly", "monthly")


def port_ambiguous_names(porter: Porter) -> None:
    for reference in porter.references("compat.asset_check", "compat.multi_asset_check"):
        port_context_type(Call(porter, reference, is_opaque=True), "AssetCheckExecutionContext")
    _io_managers(porter)
    _package_loaders(porter)
    _column_constraints(porter)
    _partitioned_configs(porter)


def _io_managers(porter: Porter) -> None:
    for reference in porter.references("compat.resource"):
        function = Call(porter, reference, is_opaque=True).function
        bases = (base for node in (ast.walk(function) if function else ()) for base in porter.bases_of(node))
        if any(base.endswith("IOManager") for base in bases) and porter.claim(reference):
            porter.replace(reference, *dg("io_manager"))


def _package_loaders(porter: Porter) -> None:
    for kind, name in {"assets": "assets", "checks": "asset_checks"}.items():
        for reference in porter.references(f"compat.load_package_{kind}"):
            package = Call(porter, reference, ("package_module",)).get("package_module")
            if text_of(porter, package) and porter.claim(reference):
                with Call(porter, reference) as call:
                    call.become(*dg(f"load_{name}_from_package_name"))
                    call.rename("package_module", "package_name")


def _column_constraints(porter: Porter) -> None:
    for reference in filter(porter.is_unhandled, porter.references("compat.table_column")):
        column = Call(porter, reference, is_opaque=True).call
        for given in (one.value for one in getattr(column, "keywords", ()) if one.arg == "constraints"):
            if isinstance(given, ast.Call) and getattr(given.func, "id", None) == "dict":
                porter.replace(given.func, *dg("TableColumnConstraints"))


def _partitioned_configs(porter: Porter) -> None:
    for reference in porter.take("compat.partitioned_config"):
        call = Call(porter, reference, ("partitions_def", "takes_window"))
        partitions = call.get("partitions_def")
        period = (porter.callee(partitions) or "").removeprefix("compat.").removesuffix("_partitions")
        if not call.get("takes_window"):
            call.become(*dg("partitioned_config"))
        elif isinstance(partitions, ast.Call) and period in PERIODS and porter.claim(partitions.func):
            porter.replace(partitions.func, *dg(f"{period}_partitioned_config"))
            porter.replace(call.node, partitions)
        else:
            porter.leave(call.node, "Write this as dg.daily_partitioned_config, or one of its kin.")
