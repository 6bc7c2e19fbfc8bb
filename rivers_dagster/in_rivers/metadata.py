"""Ported metadata as Dagster takes it."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import dagster as dg
import rivers as rs


def dagster_value(value: object) -> Any:
    """A rivers metadata value as Dagster's. Any other value stays as it is."""
    kinds, theirs = rs.MetadataValue, dg.MetadataValue
    match value:
        case kinds.Url():
            return theirs.url(value.value)
        case kinds.Path():
            return theirs.path(value.value)
        case kinds.Markdown():
            return theirs.md(value.value)
        case kinds.Timestamp():
            return theirs.timestamp(value.value)
        case kinds.Json():
            return json.loads(value.value)
        case kinds():
            raw = value.raw_value()
            return raw if isinstance(raw, str | int | float | None) else str(raw)
    return value


def dagster_metadata(entries: Mapping[str, object]) -> dict[str, Any]:
    converted = {name: dagster_value(value) for name, value in entries.items()}
    tables = (name for name in _TABLE_ENTRIES if isinstance(converted.get(name), Mapping))
    return converted | {name: _TABLE_ENTRIES[name](converted[name]) for name in tables}


def normalized(entries: Mapping[str, Any] | None) -> Mapping[str, dg.MetadataValue[Any]]:
    """Each value in the class that Dagster gives it."""
    return dg.Output(None, metadata=entries).metadata


def _schema(schema: Mapping[str, Any]) -> dg.TableSchema:
    def column(own: Mapping[str, Any]) -> dg.TableColumn:
        return dg.TableColumn(
            **{**own, "constraints": dg.TableColumnConstraints(**own.get("constraints") or {})}
        )

    constraints = dg.TableConstraints(**schema["constraints"]) if schema.get("constraints") else None
    return dg.TableSchema(list(map(column, schema["columns"])), constraints)


def _lineage(lineage: Mapping[str, Any]) -> dg.TableColumnLineage:
    def dep(asset_key: str | Mapping[str, list[str]], column_name: str) -> dg.TableColumnDep:
        path = str(asset_key).split("/") if isinstance(asset_key, str) else asset_key["path"]
        return dg.TableColumnDep(dg.AssetKey(path), column_name)

    columns = lineage["deps_by_column"].items()
    return dg.TableColumnLineage({name: [dep(**one) for one in deps] for name, deps in columns})


_TABLE_ENTRIES: dict[str, Callable[[Mapping[str, Any]], Any]] = {
    "dagster/column_schema": _schema,
    "dagster/column_lineage": _lineage,
}
"""A port keeps these as plain data, and Dagster refuses any but its own classes under their names."""
