"""Writing an asset's events without running it. rivers stores them only from runs, so it takes an action."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple
from uuid import uuid4

import rivers as rs

from rivers_dagster.errors import RiversDagsterError, did_you_mean
from rivers_dagster.host.instance import Host
from rivers_dagster.host.metadata import metadata as typed
from rivers_dagster.host.partitions.definitions import rivers_key
from rivers_dagster.host.steps.model import SKIPPED
from rivers_dagster.host.storage import stub_repository
from rivers_dagster.host.storage.run_records import INTERNAL_ACTION, REPORT_TAG
from rivers_dagster.host.triggers.requests import AssetEvent, AssetMaterialization

OBSERVED = "rivers-dagster/observed"
"""In the metadata of an update that Dagster would call an observation."""

REPEATED = "rivers-dagster/repeats-run"
"""In the metadata of a materialization that only repeats an earlier one. It holds that one's run id."""


class _Result(NamedTuple):
    metadata: Mapping[str, Any]
    data_version: str | None = None
    """Set for an update."""
    error: str | None = None


def report(host: Host, key: str, event: AssetEvent) -> None:
    if key not in host.catalog.nodes:
        hint = did_you_mean(key, host.catalog.nodes)
        raise RiversDagsterError(f"rivers records events only for defined assets, and {key!r} is none.{hint}")
    partitions = host.catalog.nodes[key].partitions
    partition = rivers_key(partitions, event.partition) if partitions and event.partition else None
    if host.is_preview:
        return
    if isinstance(host.repository, rs.CodeRepository):
        _run_action(host, [key], partition, _result(host, key, event))
    else:  # Dagster is running the repository
        host.repository.report(host.names.name(key), partition, event)


def annotate(host: Host, key: str, metadata: Mapping[str, object]) -> None:
    """Show an entry among the asset's events that is neither an update nor an observation."""
    _run_action(host, [key], None, _Result(typed(metadata)))


def repeat(host: Host, event: rs.StoredEvent) -> None:
    """Store a materialization again, so that rivers' records of its asset and partition show it."""
    result = _Result({REPEATED: event.run_id}, event.data_version or uuid4().hex)
    _run_action(host, [event.asset_key or ""], event.partition_key, result)


def is_placeholder(event: rs.StoredEvent) -> bool:
    """Whether only rivers needs the event, and Dagster's log would not have it."""
    return any(name in (SKIPPED, REPEATED) for name, _ in event.metadata)


def fail_run(host: Host, run: rs.RunRecord, keys: Sequence[str], reason: str) -> None:
    """End a run that nothing executes any more, with a failed step for each of `keys`."""
    if keys := [key for key in keys if key in host.catalog.nodes]:
        for partition in dict.fromkeys([run.partition_key, None]):
            with suppress(Exception):  # the step's failure, or rivers' refusal of a key that is gone
                _run_action(host, keys, partition, _Result({}, error=reason), run.run_id)
            if (ended := host.storage.get_run(run.run_id)) and ended.status == "Failure":
                return
    # With no asset to fail, rivers can only cancel it.
    host.storage.request_cancellation(run.run_id)
    host.repository.materialize([], raise_on_error=False, run_id_override=run.run_id)


def _run_action(
    host: Host,
    keys: Sequence[str],
    partition: rs.PartitionKey | None,
    result: _Result,
    run_id: str | None = None,
) -> None:
    def record(context: rs.ActionContext) -> rs.ActionResult:  # type: ignore[type-arg]
        host.ownership.claim(host.storage, context.run_id, time.time())
        if result.error:
            raise RiversDagsterError(result.error)
        if result.data_version:
            return rs.ActionResult.materialized(dict(result.metadata), result.data_version)
        return rs.ActionResult.unchanged(dict(result.metadata))

    action = rs.AssetAction(
        INTERNAL_ACTION, rs.Outcome.MayMaterialize, partitioning=rs.ActionPartitioning.Optional
    )
    stubs, tags = stub_repository.with_action(host, keys, action(record)), [(REPORT_TAG, "")]
    stubs.run_action(INTERNAL_ACTION, host.names.names(keys), partition, tags, run_id_override=run_id)


def _result(host: Host, key: str, event: AssetEvent) -> _Result:
    metadata = typed(event.metadata) | ({"description": event.description} if event.description else {})
    if not isinstance(event, AssetMaterialization):
        metadata |= {OBSERVED: True}
        if not host.catalog.nodes[key].external or event.data_version in (None, host.data_version(key)):
            return _Result(metadata)
    return _Result(metadata, event.data_version or uuid4().hex)
