"""Asset events that happen outside any run, recorded without running the asset."""

from typing import Any
from uuid import uuid4

import rivers as rs

from rivers_dagster.errors import RiversDagsterError, did_you_mean
from rivers_dagster.host.instance import Host
from rivers_dagster.host.metadata import metadata as typed
from rivers_dagster.host.partitions.definitions import rivers_key
from rivers_dagster.host.runtime import Runtime
from rivers_dagster.host.storage.run_records import REPORT_TAG
from rivers_dagster.host.triggers.requests import AssetEvent, AssetMaterialization

OBSERVED = "rivers-dagster/observed"
"""In the metadata of an update that Dagster would call an observation."""


def report(host: Host, key: str, event: AssetEvent) -> None:
    if key not in host.catalog.nodes:
        hint = did_you_mean(key, host.catalog.nodes)
        raise RiversDagsterError(f"rivers records events only for defined assets, and {key!r} is none.{hint}")
    partitions = host.catalog.nodes[key].partitions
    partition = rivers_key(partitions, event.partition) if partitions and event.partition else None
    if host.is_preview:
        return
    host.reports[token := uuid4().hex] = event
    try:
        here = {"execution": {"executor": "in_process"}}
        host.repository.run_action(
            REPORT.name, [host.names.name(key)], partition, [(REPORT_TAG, token)], config=here
        )
    finally:
        del host.reports[token]


def _take(host: Host, run_id: str, name: str) -> tuple[bool, dict[str, Any], str | None]:
    """Whether the event is an update, its metadata and its data version."""
    key = host.names.key(name)
    event = host.reports.get(host.run(run_id).tags.get(REPORT_TAG, ""), AssetMaterialization(key))
    metadata = typed(event.metadata) | ({"description": event.description} if event.description else {})
    if isinstance(event, AssetMaterialization):
        return True, metadata, event.data_version
    is_new = event.data_version not in (None, host.data_version(key))
    return is_new and host.catalog.nodes[key].external, metadata | {OBSERVED: True}, event.data_version


def _report(context: rs.ActionContext, rivers_dagster: Runtime) -> rs.ActionResult:  # type: ignore[type-arg]
    updated, metadata, version = rivers_dagster.host.ask(_take, context.run_id, context.asset_name)
    if updated:
        return rs.ActionResult.materialized(metadata, version or uuid4().hex)
    return rs.ActionResult.unchanged(metadata)


REPORT = rs.AssetAction(
    name="report",
    outcome=rs.Outcome.MayMaterialize,
    partitioning=rs.ActionPartitioning.Optional,
    description="Record that the asset was updated from outside. Runs none of its code.",
)(_report)
