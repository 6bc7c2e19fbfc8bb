"""Dagster's events and metadata as rivers stores them."""

import json
from collections.abc import Mapping
from typing import Any, cast

import dagster as dg
import rivers as rs
from dagster._core.definitions.asset_checks.asset_check_evaluation import AssetCheckEvaluation
from dagster._serdes import pack_value, unpack_value

from rivers_dagster.host.metadata import MetadataValue
from rivers_dagster.host.steps.records import CheckRecord, CheckStatus
from rivers_dagster.host.triggers import requests

AssetEvent = dg.AssetMaterialization | dg.AssetObservation

DATA_VERSION = "dagster/data_version"
"""The tag of a Dagster event. Also in a rivers event's metadata, if it had to be given another version."""
_TAGS = "rivers-dagster/tags"
"""The metadata entry for the tags that a step gave its event, as a rivers event has none."""
_PACKED = "rivers-dagster/typed"
"""The entry for Dagster's own form of the values that rivers shows as JSON, such as a table's schema."""

_TYPED: dict[type, Any] = {
    dg.TextMetadataValue: MetadataValue.text,
    dg.MarkdownMetadataValue: MetadataValue.md,
    dg.UrlMetadataValue: MetadataValue.url,
    dg.PathMetadataValue: MetadataValue.path,
    dg.NotebookMetadataValue: MetadataValue.path,
    dg.JsonMetadataValue: MetadataValue.json,
    dg.TimestampMetadataValue: MetadataValue.timestamp,
    dg.IntMetadataValue: MetadataValue.int,
    dg.FloatMetadataValue: MetadataValue.float,
    dg.BoolMetadataValue: MetadataValue.bool,
}


def event_metadata(event: AssetEvent) -> dict[str, Any]:
    own = {name: value for name, value in (event.tags or {}).items() if not name.startswith("dagster/")}
    packed = {
        name: pack_value(cast(Any, value))
        for name, value in event.metadata.items()
        if type(value) not in (*_TYPED, dg.NullMetadataValue)
    }
    added = {name: dg.MetadataValue.json(data) for name, data in ((_TAGS, own), (_PACKED, packed)) if data}
    return rivers_metadata({**event.metadata, **added})


def restored(stored: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """The metadata and the tags that `event_metadata` was given."""
    metadata = dict(stored)
    tags, packed = (metadata.pop(name).value if name in metadata else {} for name in (_TAGS, _PACKED))
    return metadata | {name: unpack_value(value) for name, value in packed.items()}, tags


def encodable(text: str) -> str:
    """rivers refuses the lone surrogates that Python makes of undecodable bytes, as in a file's name."""
    return text.encode(errors="backslashreplace").decode()


def rivers_metadata(entries: Mapping[str, Any]) -> dict[str, Any]:
    return {encodable(name): _value(value) for name, value in entries.items()}


def _value(value: dg.MetadataValue[Any]) -> rs.MetadataValue:
    if type(value) not in _TYPED:
        data = plain(value)
        return rs.MetadataValue.null() if data is None else MetadataValue.json(data)
    try:
        typed: rs.MetadataValue = _TYPED[type(value)](value.value)
    except (ValueError, rs.exceptions.InvalidMetadataError):
        # rivers checks a URL, where Dagster takes any text.
        return MetadataValue.text(encodable(str(value.value)))
    return typed


def plain(value: Any) -> Any:
    """What a metadata value holds, as JSON data."""
    data = value.value if isinstance(value, dg.MetadataValue) else value
    if isinstance(data, str | int | float | None):
        return data
    if isinstance(value, dg.JsonMetadataValue) or not isinstance(value, dg.MetadataValue):
        return json.loads(json.dumps(data, default=str))
    return _without_classes(pack_value(data))


def _without_classes(packed: Any) -> Any:
    if isinstance(packed, dict):
        return {key: _without_classes(each) for key, each in packed.items() if key != "__class__"}
    return list(map(_without_classes, packed)) if isinstance(packed, list) else packed


def definition_metadata(entries: Mapping[str, Any]) -> dict[str, str]:
    """rivers takes only text here. Dagster's own objects, such as a dbt manifest, are left out."""
    shown = {
        name: plain(value)
        for name, value in entries.items()
        if isinstance(value, (str, int, float, list, dict, *_TYPED)) and not name.startswith("dagster")
    }
    return {name: value if isinstance(value, str) else json.dumps(value) for name, value in shown.items()}


def as_request(event: AssetEvent) -> requests.AssetEvent:
    is_update = isinstance(event, dg.AssetMaterialization)
    kind = requests.AssetMaterialization if is_update else requests.AssetObservation
    partition = event.partition and str(event.partition)
    key, metadata = event.asset_key.to_user_string(), event_metadata(event)
    return kind(key, event.description, metadata, partition, dict(event.tags or {}))


def check_record(evaluation: AssetCheckEvaluation) -> CheckRecord:
    values = {name: plain(value) for name, value in evaluation.metadata.items()}
    status = CheckStatus.SUCCEEDED if evaluation.passed else CheckStatus.FAILED
    key, severity = evaluation.asset_key.to_user_string(), evaluation.severity.value
    return CheckRecord(key, evaluation.check_name, status, severity, False, evaluation.description, values)


def check_metadata(evaluation: AssetCheckEvaluation) -> dict[str, dg.MetadataValue[Any]]:
    """A check's result, as an entry in the metadata of its asset."""
    name, result = check_record(evaluation).entry()
    return {name: dg.MetadataValue.json(result)}
