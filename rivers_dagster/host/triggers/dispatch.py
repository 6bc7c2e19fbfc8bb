"""From what a tick asked for in Dagster's terms to what rivers launches."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import rivers as rs

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import MultiKeys, Partitions
from rivers_dagster.host.instance import Host
from rivers_dagster.host.partitions.definitions import (
    MultiPartitionKey,
    partition_keys,
    require_keys,
    rivers_key,
    rivers_text,
)
from rivers_dagster.host.runs.jobs import ANY_JOB, partitions_of, text_tags
from rivers_dagster.host.runs.run_requests import Ledger, Order
from rivers_dagster.host.selection import Selection
from rivers_dagster.host.storage.dynamic_partitions import escape
from rivers_dagster.host.storage.reported_events import report
from rivers_dagster.host.triggers.requests import RANGE_TAGS, AddPartitions, RunRequest, SensorResult

Request = rs.RunRequest | rs.BackfillRequest


@dataclass
class Dispatcher:
    """Serves one sensor or schedule."""

    host: Host
    kind: str
    name: str
    job_name: str | None
    assets: Sequence[str] | None = None
    """What a request runs if it names no job."""
    rivers_selects: bool = False
    """rivers knows `assets` as the sensor's selection."""
    tags: dict[str, str] = field(default_factory=dict)
    _handed_out: set[str] = field(default_factory=set)

    def dispatch(self, result: SensorResult) -> list[Request]:
        ledger = Ledger(self.host.storage)
        asked = result.run_requests or ()
        runs = self._unused(ledger, [_as_dagster(r) for r in asked if not isinstance(r, rs.BackfillRequest)])
        # Every request is checked before anything is stored, so that a tick which fails has changed nothing.
        orders = [self._order(run) for run in runs]
        for change in result.dynamic_partitions_requests or ():
            if isinstance(change, AddPartitions):
                self.host.add_dynamic_partitions(*change)
            else:
                for key in change.partition_keys:
                    self.host.delete_dynamic_partition(change.partitions_def_name, key)
        for event in result.asset_events or ():
            (key,) = Selection.assets(event.asset_key).resolve(self.host.catalog)
            report(self.host, key, event)
        if orders:
            ledger.write(f"{self.kind}/{self.name}", orders)
        launches = [rs.RunRequest(o.run_key, dict(o.tags), o.launches[1], o.launches[0]) for o in orders]
        return [*launches, *(each for each in asked if isinstance(each, rs.BackfillRequest))]

    def _unused(self, ledger: Ledger, requests: Sequence[RunRequest]) -> list[RunRequest]:
        """A sensor's run key counts for ever, and a schedule's for one tick."""
        is_sensor = self.kind == "sensor"
        if is_sensor:
            ledger.settle(self.name)
        # The daemon ticks on threads of its own. A script that ticks by hand also launches by hand.
        by_hand = is_sensor and threading.current_thread() is threading.main_thread()
        seen = self._handed_out if by_hand else set()
        unused = []
        for request in requests:
            if key := request.run_key:
                if key in seen or (is_sensor and ledger.is_used(self.name, key)):
                    continue
                seen.add(key)
            unused.append(request)
        return unused

    def _order(self, request: RunRequest) -> Order:
        job = request.job_name or (None if self.job_name == ANY_JOB else self.job_name)
        whole = (plan.assets if (plan := self.host.jobs.get(job)) else None) if job else self.assets
        assets = whole
        if request.asset_selection is not None:
            assets = sorted(Selection.assets(*request.asset_selection).resolve(self.host.catalog))
        if job is None and assets is None:
            raise RiversDagsterError(f"{self.name} has no single target, so its requests must name a job.")
        kinds = partitions_of(self.host.catalog, assets or ())
        tags = {f"dagster/{self.kind}_name": self.name, **self.tags, **text_tags(request.tags)}
        named = request.partition_key or (tags.get("dagster/partition") if any(kinds) else None)
        spanned = self._range(tags, kinds[0]) if named is None and kinds and kinds[0] else None
        key = spanned or _key(named, kinds)
        tags |= {"dagster/run_key": request.run_key} if request.run_key else {}
        order = Order(
            (job, str(key) if key else None), job, None, None, request.run_key, tags, request.run_config
        )
        is_whole = assets is whole or set(assets or ()) == set(whole or ())
        is_launchable = job is not None or (self.rivers_selects and len(kinds) == 1)
        if is_whole and is_launchable and not spanned and not isinstance(key, rs.PartitionKey.Multi):
            return order
        return replace(
            order, launches=(ANY_JOB, None), assets=assets, partition_key=key.to_json() if key else None
        )

    def _range(self, tags: Mapping[str, str], partitions: Partitions) -> rs.PartitionKey | None:
        """Two tags are Dagster's way to ask for one run of several partitions."""
        if not tags.keys() >= set(RANGE_TAGS):
            return None
        first, last = map(tags.__getitem__, RANGE_TAGS)
        every = partition_keys(partitions, dynamic_keys=self.host.get_dynamic_partitions)
        keys = every[every.index(first) : every.index(last) + 1] if {first, last} <= set(every) else []
        if not keys or isinstance(partitions, MultiKeys):
            raise RiversDagsterError(
                f"{self.name} asks for the partitions from {first!r} to {last!r}. "
                "Both must exist, in that order, and have one dimension."
            )
        return rs.PartitionKey.single([rivers_text(partitions, key) for key in keys])


def _as_dagster(request: RunRequest | rs.RunRequest) -> RunRequest:
    if isinstance(request, RunRequest):
        return request
    return RunRequest(
        request.run_key, tags=request.tags, job_name=request.job_name, partition_key=request.partition_key
    )


def _key(text: str | None, kinds: Sequence[Partitions | None]) -> rs.PartitionKey | None:
    """`kinds` is empty for a plain rivers job, which does not show its assets."""
    if text is None:
        return None
    if not kinds:
        if isinstance(text, MultiPartitionKey):
            return rs.PartitionKey.multi(text.keys_by_dimension)
        return rs.PartitionKey.single(escape(text))
    if kinds[0] is None:
        raise RiversDagsterError(f"A run asks for the partition {text!r}, but its assets have no partitions.")
    require_keys(kinds[0], [text])
    return rivers_key(kinds[0], text)
