"""The metadata of rivers' events as Dagster's typed values."""

import json
import math
from collections.abc import Callable, Iterable
from datetime import datetime
from importlib.util import find_spec
from typing import Any

import dagster as dg
import rivers as rs

_Value = dg.MetadataValue


def dagster_metadata(pairs: Iterable[tuple[str, str]], scrub: Callable[[str], str]) -> dict[str, Any]:
    return {name: _read(stored, scrub) for name, stored in pairs}


def _read(stored: str, scrub: Callable[[str], str]) -> Any:
    """A user's value is JSON, tagged with its variant. The engine's own are plain text."""
    try:
        ((variant, fields),) = json.loads(stored).items()
        return _convert(variant, _scrubbed(fields, scrub))
    except (ValueError, AttributeError, KeyError, TypeError):
        return _Value.text(scrub(stored))


def _scrubbed(value: Any, scrub: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _scrubbed(each, scrub) for key, each in value.items()}
    if isinstance(value, list):
        return [_scrubbed(each, scrub) for each in value]
    return scrub(value) if isinstance(value, str) else value


def _convert(variant: str, fields: dict[str, Any]) -> Any:
    value = fields.get("value")
    match variant:
        case "Text" | "DataVersion":
            return _Value.text(fields["value"])
        case "Int" | "Bytes":
            return _Value.int(fields["value"])
        case "Float" | "Duration" | "Percentage":
            return _Value.float(math.nan if value is None else float(value))
        case "Bool":
            return _Value.bool(fields["value"])
        case "Null":
            return _Value.null()
        case "Url":
            return _Value.url(fields["value"])
        case "Path":
            return _Value.path(fields["value"])
        case "Markdown":
            return _Value.md(fields["value"])
        case "Timestamp":
            return _Value.timestamp(float(fields["value"]))
        case "Json":
            parsed = json.loads(fields["value"])
            return _Value.json(parsed) if isinstance(parsed, dict | list) else _Value.text(fields["value"])
        case "Sql":
            return _code(fields["query"], "sql")
        case "CodeBlock":
            return _code(fields["code"], fields["language"] or "")
        case "Image":
            return _Value.md(f"![image](<{fields['value'].replace('>', '%3E').replace(chr(10), '')}>)")
        case "List":
            return _Value.json([_plain(each) for each in fields["values"]])
        case "DateRange":
            start, end = (datetime.fromisoformat(fields[edge]) for edge in ("start", "end"))
            return _Value.text(f"{start} to {end}")
        case "Schema":
            return _schema(rs.Schema.from_ipc(bytes(fields["ipc_bytes"])))
    raise KeyError(variant)


def _plain(tagged: dict[str, Any]) -> Any:
    ((variant, fields),) = tagged.items()
    if variant == "List":
        return [_plain(each) for each in fields["values"]]
    return fields.get("value", fields or None)


def _code(text: str, language: str) -> Any:
    fence = "`" * max(3, text.count("`") + 1)
    return _Value.md(f"{fence}{''.join(language.split())}\n{text}\n{fence}")


def _schema(schema: rs.Schema) -> Any:
    types = ["?"] * len(schema)
    if find_spec("pyarrow"):
        import pyarrow

        types = list(map(str, pyarrow.schema(schema).types))
    columns = [dg.TableColumn(name, kind) for name, kind in zip(schema.names, types, strict=True)]
    return _Value.table_schema(dg.TableSchema(columns))
