"""Repositories that `migrate` or `from_dagster` assembled.

They add jobs, actions and a ledger of requests to get Dagster's behaviour out of rivers. Under Dagster those
would run work out of its sight, so they are taken off again, and Dagster does the real thing.
"""

import json
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import dagster as dg
import rivers as rs

from rivers_dagster.engines.rivers.assembled import host_of
from rivers_dagster.engines.rivers.model import Repository, Step, StepKind
from rivers_dagster.host.runs.jobs import ANY_JOB, LAUNCH
from rivers_dagster.host.runs.run_requests import Order
from rivers_dagster.host.runtime import RESOURCE
from rivers_dagster.host.storage.dynamic_partitions import PREFIX
from rivers_dagster.host.storage.reported_events import REPORT
from rivers_dagster.in_dagster.storage import Storage

CONFIG_TAG = "rivers-dagster/run-config"
"""The run config that a trigger asked for, which is in the shape of the definitions before the port."""

_LEDGER = f"{PREFIX}/requests/"
_ORDER = f"{PREFIX}/order/"


def unwrapped(repository: Repository) -> Repository:
    host = host_of(repository)
    if host is None:
        return repository
    jobs = {
        name: replace(job, nodes=tuple(host.names.names(host.jobs[name].assets)), action=None, executor=None)
        if job.action == LAUNCH.name
        else job
        for name, job in repository.jobs.items()
        if name != ANY_JOB
    }
    steps = (_unwrapped_step(step, host) for step in repository.steps if step.name != ANY_JOB)
    is_default_queue = repository.run_queue and repository.run_queue.max_concurrent_runs == 10
    return replace(
        repository,
        steps=tuple(steps),
        jobs=jobs,
        run_queue=None if is_default_queue else repository.run_queue,
    )


def _unwrapped_step(step: Step, host: Any) -> Step:
    outputs = tuple(
        replace(node, actions={k: v for k, v in node.actions.items() if k not in (LAUNCH.name, REPORT.name)})
        for node in step.outputs
    )
    known = host.catalog.nodes.get(host.names.key(step.name))
    if step.kind is StepKind.SINGLE and known and known.external and RESOURCE not in step.resources:
        return replace(step, outputs=outputs, kind=StepKind.EXTERNAL, function=None, condition=None)
    return replace(step, outputs=outputs)


class PortedStorage(Storage):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.orders: list[Order] = []
        """What this tick asked for, of which rivers' own requests carry only a part."""
        host = host_of(self.layout.repository)
        host.bound = _Repository(self.layout.repository.source, host)

    def kv_set(self, key: str, value: bytes) -> None:
        if not key.startswith(_LEDGER):
            super().kv_set(key, value)
        elif isinstance(entry := json.loads(value), dict):
            names = host_of(self.layout.repository).names
            orders = (Order(**fields) for fields in entry["orders"])
            self.orders += (replace(one, assets=one.assets and names.names(one.assets)) for one in orders)

    def kv_get(self, key: str) -> bytes | None:
        if not key.startswith(_ORDER):
            return super().kv_get(key)
        record = self.get_run(key.removeprefix(_ORDER))
        if record is None:
            return None
        config = json.loads(dict(record.tags).get(CONFIG_TAG, "null"))
        return json.dumps(
            {"launches": [None, None], "job_name": record.job_name, "run_config": config}
        ).encode()

    def get_asset_record(self, asset_key: str) -> SimpleNamespace | None:
        event = self.instance().get_latest_materialization_event(self.layout.keys[asset_key])
        found = event and event.asset_materialization
        return (
            SimpleNamespace(last_data_version=(found.tags or {}).get("dagster/data_version"))
            if found
            else None
        )


class _Repository:
    """What the host takes for its repository."""

    def __init__(self, source: rs.CodeRepository, host: Any) -> None:
        self._source = source
        self._host = host

    @property
    def storage(self) -> Any:
        return self._source.storage

    def run_action(self, action: str, selection: list[str], key: Any, tags: Any, **_: object) -> None:
        """The host runs only `report`, to record an event that happened outside any run."""
        event, layout = self._host.reports[tags[0][1]], self.storage.layout
        kind = getattr(dg, type(event).__name__)
        metadata = {name: _plain(value) for name, value in (event.metadata or {}).items()}
        partition = None if key is None else layout.schemes[selection[0]].dagster_key(key)
        self.storage.instance().report_runless_asset_event(
            kind(layout.keys[selection[0]], event.description, metadata, partition, event.tags)
        )


def _plain(value: object) -> object:
    return value.raw_value() if isinstance(value, rs.MetadataValue) else value
