"""Repositories that `migrate` or `from_dagster` assembled.

They add actions and stored requests to get Dagster's behaviour out of rivers. Under Dagster those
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
from rivers_dagster.host.runs.jobs import ANY_JOB
from rivers_dagster.host.runs.run_requests import StoredRunRequest
from rivers_dagster.host.runs.stages import ACTION_NAME
from rivers_dagster.host.triggers.requests import AssetEvent
from rivers_dagster.in_dagster.run_records import STATUSES, Run
from rivers_dagster.in_dagster.storage import Storage

CONFIG_TAG = "rivers-dagster/run-config"
"""The run config that a trigger asked for, which is in the shape of the definitions before the port."""
_MOST_RECORDS = 10_000


def unwrapped(repository: Repository) -> Repository:
    host = host_of(repository)
    if host is None:
        return repository
    jobs = {
        name: replace(job, nodes=tuple(host.names.names(host.jobs[name].assets)), action=None, executor=None)
        if job.action == ACTION_NAME
        else job
        for name, job in repository.jobs.items()
    }
    steps = (_unwrapped_step(step, host) for step in repository.steps if step.name != ANY_JOB)
    is_default_queue = repository.run_queue and repository.run_queue.max_concurrent_runs == 10
    return replace(
        repository,
        steps=tuple(steps),
        jobs=jobs,
        sensors=tuple(_unwrapped_sensor(sensor, host) for sensor in repository.sensors),
        run_queue=None if is_default_queue else repository.run_queue,
    )


def _unwrapped_sensor(sensor: rs.Sensor, host: Any) -> rs.Sensor:
    """rivers is shown a selection even for a sensor that has none."""
    trigger = host.triggers.get(("sensor", sensor.name))
    if trigger is None or trigger.target.job_name or trigger.declared.asset_selection:
        return sensor
    kept = {
        name: getattr(sensor, name) for name in ("minimum_interval", "default_status", "description", "tags")
    }
    return rs.Sensor(sensor.evaluation_fn, name=sensor.name, job_name=ANY_JOB, **kept)  # type: ignore[arg-type]


def _unwrapped_step(step: Step, host: Any) -> Step:
    outputs = tuple(
        replace(node, actions={k: v for k, v in node.actions.items() if k != ACTION_NAME})
        for node in step.outputs
    )
    known = host.catalog.nodes.get(host.names.key(step.name))
    is_job = any(step.name in plan.assets for name, plan in host.jobs.items() if name == step.name)
    if step.kind is StepKind.SINGLE and known and known.external and not is_job:
        return replace(step, outputs=outputs, kind=StepKind.EXTERNAL, function=None, condition=None)
    return replace(step, outputs=outputs)


def _request_of(record: rs.RunRecord) -> StoredRunRequest:
    return StoredRunRequest(record.job_name, run_config=json.loads(dict(record.tags).get(CONFIG_TAG, "null")))


class PortedStorage(Storage):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        host = host_of(self.layout.repository)
        host.bound = _Repository(self.layout.repository.source)
        host.request_of = _request_of

    def get_asset_record(self, asset_key: str) -> SimpleNamespace | None:
        event = self.instance().get_latest_materialization_event(self.layout.keys[asset_key])
        found = event and event.asset_materialization
        return (
            SimpleNamespace(last_data_version=(found.tags or {}).get("dagster/data_version"))
            if found
            else None
        )

    def get_latest_materialization(
        self, asset_key: str, partition: str | None = None
    ) -> SimpleNamespace | None:
        return next(iter(self._materializations(asset_key, 1, partition)), None)

    def get_events_for_asset(self, asset_key: str, limit: int = 100) -> list[SimpleNamespace]:
        """Only materializations, newest first."""
        return self._materializations(asset_key, limit)

    def _materializations(self, name: str, limit: int, partition: str | None = None) -> list[SimpleNamespace]:
        if name not in self.layout.keys:
            return []
        wanted = dg.AssetRecordsFilter(self.layout.keys[name], [partition] if partition else None)
        records = self.instance().fetch_materializations(wanted, min(limit, _MOST_RECORDS)).records
        return [self._event(name, record) for record in records]

    def _event(self, name: str, record: dg.EventLogRecord) -> SimpleNamespace:
        """With the attributes of `rs.StoredEvent`, which has no constructor."""
        found: Any = record.asset_materialization
        scheme = self.layout.schemes.get(name)
        return SimpleNamespace(
            event_type="Materialization",
            asset_key=name,
            run_id=record.run_id,
            timestamp=int(record.timestamp * 1e9),
            partition_key=scheme.rivers_key(found.partition) if scheme and found.partition else None,
            metadata=[
                (label, json.dumps({"Value": {"value": entry.value}}, default=str))
                for label, entry in found.metadata.items()
            ],
            data_version=(found.tags or {}).get("dagster/data_version"),
        )

    def get_runs(self, limit: int = 100, status: str | None = None) -> list[rs.RunRecord]:
        statuses = [STATUSES.get(status, dg.DagsterRunStatus.STARTED)] if status else None
        runs = self.instance().get_runs(dg.RunsFilter(statuses=statuses), limit=limit)
        return [Run(self.layout, self.instance(), run).record() for run in runs]

    def get_events_for_run(self, run_id: str) -> list[SimpleNamespace]:
        """Only step failures."""
        run = self.instance().get_run_by_id(run_id)
        return [
            SimpleNamespace(
                event_type="StepFailure", asset_key=name, run_id=run_id, metadata=[("error", error)]
            )
            for name, error in (Run(self.layout, self.instance(), run).errors() if run else ())
        ]


class _Repository:
    """What the host takes for its repository."""

    def __init__(self, source: rs.CodeRepository) -> None:
        self._source = source

    @property
    def storage(self) -> Any:
        return self._source.storage

    def report(self, name: str, key: rs.PartitionKey | None, event: AssetEvent) -> None:
        """Record an event that happened outside any run."""
        layout = self.storage.layout
        kind = getattr(dg, type(event).__name__)
        metadata = {name: _plain(value) for name, value in (event.metadata or {}).items()}
        partition = None if key is None else layout.schemes[name].dagster_key(key)
        reported = kind(layout.keys[name], event.description, metadata, partition, event.tags)
        if self.storage.pending:
            self.storage.pending.asset_events.append(reported)
        else:
            self.storage.instance().report_runless_asset_event(reported)


def _plain(value: object) -> object:
    return value.raw_value() if isinstance(value, rs.MetadataValue) else value
