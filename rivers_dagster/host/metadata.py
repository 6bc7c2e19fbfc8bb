"""Metadata. rivers takes only scalars on an event and only text on a definition; Dagster takes more."""

import builtins
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import rivers as rs

from rivers_dagster.host.annotations import METADATA_KEY, ByToken

_LARGEST_INTEGER = 2**63 - 1
_NOTES = frozenset({"description", "owners", "op_tags", "freshness_policy"})


@dataclass(frozen=True)
class StoredValue:
    """An entry as it is read back. Dagster has a further name for the value of each type."""

    value: object

    @property
    def data(self) -> object:
        return self.value

    text = url = path = md_str = data


class MetadataValue:
    """The constructors of `rs.MetadataValue`, for arguments that those refuse. Each gives a rivers value."""

    @staticmethod
    def text(text: str | None) -> rs.MetadataValue:
        return rs.MetadataValue.text(text or "")

    @staticmethod
    def md(data: str | None) -> rs.MetadataValue:
        return rs.MetadataValue.md(data or "")

    @staticmethod
    def url(url: str | None) -> rs.MetadataValue:
        """Dagster takes any text, and rivers only an absolute URL."""
        try:
            return rs.MetadataValue.url(url or "")
        except rs.exceptions.InvalidMetadataError:
            return MetadataValue.text(url)

    @staticmethod
    def path(path: str | os.PathLike[str] | None) -> rs.MetadataValue:
        return rs.MetadataValue.path(str(path or ""))

    @staticmethod
    def json(data: object) -> rs.MetadataValue:
        return rs.MetadataValue.json(json.dumps(data, default=str))

    @staticmethod
    def timestamp(value: builtins.float | datetime) -> rs.MetadataValue:
        return rs.MetadataValue.timestamp(value.timestamp() if isinstance(value, datetime) else value)

    @staticmethod
    def int(value: builtins.int | None) -> rs.MetadataValue:
        if value is None:
            return rs.MetadataValue.null()
        fits = abs(value) <= _LARGEST_INTEGER
        return rs.MetadataValue.int(value) if fits else rs.MetadataValue.text(str(value))

    @staticmethod
    def float(value: builtins.float | None) -> rs.MetadataValue:
        return rs.MetadataValue.null() if value is None else rs.MetadataValue.float_(value)

    @staticmethod
    def bool(value: builtins.bool | None) -> rs.MetadataValue:
        return rs.MetadataValue.null() if value is None else rs.MetadataValue.bool_(value)

    @staticmethod
    def table_schema(schema: Mapping[str, Any]) -> rs.MetadataValue:
        return MetadataValue.json(schema)

    column_lineage = table_schema

    @staticmethod
    def table(records: Sequence[Mapping[str, Any]], schema: object = None) -> rs.MetadataValue:
        return MetadataValue.json({"records": list(records), "schema": schema})

    notebook = path
    dagster_run = text

    @staticmethod
    def asset(asset_key: object) -> rs.MetadataValue:
        return MetadataValue.text(str(asset_key))

    @staticmethod
    def python_artifact(artifact: Any) -> rs.MetadataValue:
        return MetadataValue.text(f"{artifact.__module__}.{artifact.__name__}")


class _Fields(dict[str, Any]):
    """Plain data, which is shown as JSON, with the attributes of Dagster's class."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


def table_schema(columns: Sequence[Mapping[str, Any]], constraints: object = None) -> dict[str, Any]:
    return _Fields(columns=list(columns), constraints=constraints)


def table_column(
    name: str, type: str = "string", description: str | None = None, **more: Any
) -> dict[str, Any]:
    return _Fields(name=name, type=type, description=description, **more)


TableColumnConstraints = TableConstraints = TableColumnDep = TableColumnLineage = dict
"""Each is plain data. The names let a port go back to Dagster."""


def frame_schema(pandas_df: Any) -> rs.MetadataValue:
    """The columns of a pandas data frame, with their types."""
    columns = [table_column(str(name), str(kind)) for name, kind in pandas_df.dtypes.items()]
    return MetadataValue.table_schema(table_schema(columns))


def metadata(entries: Mapping[str, object] | None) -> dict[str, Any]:
    """An event's metadata, each value typed as Dagster would type it."""
    return {name: _typed(value) for name, value in (entries or {}).items()}


def _typed(value: object) -> Any:
    value = value.value if isinstance(value, StoredValue) else value
    if isinstance(value, int) and not isinstance(value, bool):
        return MetadataValue.int(value)
    if value is None or isinstance(value, str | float | bool | rs.MetadataValue):
        return value
    if isinstance(value, os.PathLike):
        return MetadataValue.path(value)
    if isinstance(value, datetime):
        return MetadataValue.timestamp(value)
    if isinstance(value, Mapping | list | tuple):
        return MetadataValue.json(value)
    return str(value)


def plain(value: object) -> Any:
    """A typed metadata value as plain data."""
    if isinstance(value, rs.MetadataValue.Json):
        return json.loads(value.value)
    return value.raw_value() if isinstance(value, rs.MetadataValue) else value


class _Noted(dict[str, Any]):
    """A definition's metadata with its notes, which remembers what it was without them."""

    def __init__(self, own: Mapping[str, object], notes: Mapping[str, object]) -> None:
        super().__init__({**own, **{name: note for name, note in notes.items() if note}})
        self.own = own


_WRITTEN: ByToken[_Noted] = ByToken()


def static_metadata(entries: Mapping[str, object] | None, **more: Any) -> dict[str, str]:
    """A definition's metadata as text. IO managers and contexts still get the values as they were written."""
    written = _Noted(entries or {}, more)
    shown = as_text(written)
    is_plain = all(type(value) is str for value in written.values()) and _NOTES.isdisjoint(written.own)
    return shown if is_plain else {**shown, METADATA_KEY: _WRITTEN.token(written)}


def without_notes(written: Mapping[str, object]) -> Mapping[str, Any]:
    """What was Dagster's `metadata=`, which is all that an IO manager saw."""
    if isinstance(written, _Noted):
        return written.own
    return {name: value for name, value in written.items() if name not in _NOTES}


def written_metadata(shown: Mapping[str, str] | None) -> Mapping[str, Any]:
    """What `static_metadata` was given, or else the metadata itself."""
    return _WRITTEN.get((shown or {}).get(METADATA_KEY)) or dict(shown or {})


def as_text(entries: Mapping[str, object]) -> dict[str, str]:
    return {name: _text(value) for name, value in entries.items()}


def _text(value: object) -> str:
    if isinstance(value, rs.MetadataValue):
        value = value.raw_value()
    return json.dumps(value, default=str) if isinstance(value, dict | list | tuple) else str(value)
