"""A scenario's engine, as real Dagster."""

import importlib
import os
import time
from functools import cached_property
from pathlib import Path
from uuid import uuid4

import dagster as dg
import yaml
from dagster._core.definitions import job_definition
from dagster._core.definitions.reconstruct import repository_def_from_target_def
from dagster._core.execution.backfill import BulkActionStatus, PartitionBackfill
from dagster._core.remote_origin import RemoteJobOrigin, RemoteRepositoryOrigin
from dagster._core.workspace.autodiscovery import loadable_targets_from_loaded_module
from dagster._utils.merger import deep_merge_dicts
from dotenv import dotenv_values

from tests.conformance.harness import dagster_daemon
from tests.conformance.harness.engine import Engine
from tests.conformance.harness.forks import Fork

_ENDED_TICKS = ("SUCCESS", "SKIPPED", "FAILURE")


def _class(module, name, **config):
    return {"module": module, "class": name, "config": config}


class OnDagster(Engine):
    def __init__(self, case, route):
        super().__init__(case, route)
        self._runs_seen, self._event_seen = set(), 0
        self._states, self._ended_ticks = {}, {}
        self._settings = Path("dagster.yaml")
        # `execute_in_process` would keep values in memory, where the next run cannot load them.
        job_definition._swap_default_io_man = lambda resources, job: resources
        dagster_daemon.reuse_sql_engines()
        os.environ.update(dotenv_values(".env"))  # as each of Dagster's commands does

    @cached_property
    def instance(self):
        if not self.case.uses_daemon and not self._settings.exists():
            return dg.DagsterInstance.ephemeral(str(Path.cwd()))
        own = yaml.safe_load(self._settings.read_text()) if self._settings.exists() else {}
        self._settings.write_text(yaml.safe_dump(deep_merge_dicts(self._cheap_settings(own), own)))
        return dg.DagsterInstance.get()

    def _cheap_settings(self, own):
        if self.commands:
            return {"telemetry": {"enabled": False}}
        events = _class("dagster._core.storage.event_log", "ConsolidatedSqliteEventLogStorage")
        settings = {
            "telemetry": {"enabled": False},
            "run_launcher": _class(dagster_daemon.__name__, "ForkingRunLauncher"),
            "event_log_storage": events | {"config": {"base_dir": str(Path("history").absolute())}},
            "compute_logs": _class("dagster._core.storage.noop_compute_log_manager", "NoOpComputeLogManager"),
            "run_monitoring": {"poll_interval_seconds": 1},
        }
        queue = {"dequeue_interval_seconds": 1}
        has_coordinator = "run_coordinator" in own
        return settings | (
            {"run_coordinator": {"config": queue}} if has_coordinator else {"run_queue": queue}
        )

    @cached_property
    def repository(self):
        (target,) = loadable_targets_from_loaded_module(importlib.import_module(self.case.settings.module))
        repository = repository_def_from_target_def(target.target_definition)
        repository.load_all_definitions()
        return repository

    def _load(self):
        return self.repository

    def _run(self, job_name, assets, partition, config, tags):
        job = self.repository.get_job(job_name or "__ASSET_JOB")
        # Run status sensors pass over a run that names no code location.
        repository = RemoteRepositoryOrigin(
            dagster_daemon.location(self.case.settings.module), self.repository.name
        )
        origin, add_run = RemoteJobOrigin(repository, job.name), type(self.instance.run_storage).add_run
        self.instance.run_storage.add_run = lambda run: add_run(
            self.instance.run_storage, run._replace(remote_job_origin=origin)
        )
        job.execute_in_process(
            config,
            self.instance,
            partition,
            raise_on_error=False,
            asset_selection=_keys(assets) or None,
            tags=tags,
        )

    def _backfill(self, assets, partitions):
        graph, instance = self.repository.asset_graph, self.instance
        instance.add_backfill(
            PartitionBackfill.from_asset_partitions(
                uuid4().hex[:8],
                graph,
                partitions,
                _keys(assets),
                time.time(),
                {},
                instance,
                False,
                *[None] * 3,
            )
        )
        if not self._daemon:
            self.start()
            self.wait_for(lambda: not self._is_busy(), "the backfill")
            self.kill()

    def add_partitions(self, name, keys):
        self.instance.add_dynamic_partitions(name, keys)

    def report(self, asset, partition=None):
        self.instance.report_runless_asset_event(
            dg.AssetMaterialization(*_keys([asset]), partition=partition)
        )

    def _start_daemon(self):
        self.instance.wipe_daemon_heartbeats()
        if self.commands:
            return self._command("dagster-daemon", "run", "-m", self.case.settings.module)
        return Fork(dagster_daemon.run_daemon, self.case.settings.module, log=self.log)

    def _is_up(self):
        """The scheduler counts from the moment at which it first sees a schedule."""
        known = {state.instigator_name for state in self.instance.all_instigator_state()}
        running = {
            each.name for each in self.repository.schedule_defs if each.default_status.name == "RUNNING"
        }
        return self.instance.get_daemon_heartbeats() and running <= known

    def _sensors(self):
        running = (each for each in self.repository.sensor_defs if each.default_status.name == "RUNNING")
        return {each.name: each.minimum_interval_seconds or 30 for each in running}

    def _triggers(self):
        states = self.instance.all_instigator_state() if self.case.uses_daemon else ()
        return [state.instigator_name for state in states]

    def _ticks(self, name):
        """Only those since the last that had ended are read again."""
        known = self._ended_ticks.setdefault(name, {})
        after = max((timestamp for timestamp, _ in known.values()), default=None)
        for state in self._trigger_states(name):
            for tick in self.instance.get_ticks(state.instigator_origin_id, state.selector_id, after=after):
                if tick.status.name in _ENDED_TICKS:
                    known[tick.tick_id] = tick.timestamp, _cause(tick.error)
        return [(tick, error) for tick, (_, error) in known.items()]

    def _trigger_states(self, name):
        if name not in self._states:
            self._states = {state.instigator_name: state for state in self.instance.all_instigator_state()}
        return [self._states[name]] if name in self._states else []

    def _run_ids(self):
        return set(self.instance.get_run_ids())

    def _is_busy(self):
        def is_pending(run):
            retry_is_due = run.tags.get("dagster/will_retry") == "true"
            return not run.is_finished or (retry_is_due and "dagster/auto_retry_run_id" not in run.tags)

        backfills = self.instance.get_backfills(status=BulkActionStatus.REQUESTED)
        return bool(backfills) or any(map(is_pending, self.instance.get_runs()))

    def _read_runs(self, outcome):
        runs = [run for run in reversed(self.instance.get_runs()) if run.run_id not in self._runs_seen]
        self._runs_seen.update(run.run_id for run in runs)
        outcome.runs, outcome.failed_runs = len(runs), sum(not run.is_success for run in runs)
        for run in runs:
            self._read_steps(run, outcome)
        wanted = dg.EventRecordsFilter(
            dg.DagsterEventType.ASSET_MATERIALIZATION, after_cursor=self._event_seen
        )
        for record in self.instance.event_log_storage.get_event_records(wanted, ascending=True):
            self._event_seen, event = record.storage_id, record.asset_materialization
            metadata = {name: entry.value for name, entry in event.metadata.items()}
            outcome.add_materialization(_name(event.asset_key), event.partition, metadata)

    def _read_steps(self, run, outcome):
        events = [entry.dagster_event for entry in self.instance.all_logs(run.run_id) if entry.dagster_event]
        by_type = {kind: [each for each in events if each.event_type_value == kind] for kind in _EVENTS}
        planned, made, failures, checks, run_failures = by_type.values()
        for check in (event.event_specific_data for event in checks):
            outcome.checks[f"{_name(check.asset_key)}:{check.check_name}"] = check.passed
        outcome.errors += [_cause(each.event_specific_data.error) for each in failures]
        outcome.errors += [
            _cause(getattr(each.event_specific_data, "error", None)) or each.message for each in run_failures
        ]
        # The asset of a graph is planned under the graph's last op.
        failed = {event.step_key.partition(".")[0] for event in failures}
        missing = {each.asset_key for each in planned if (each.step_key or "").partition(".")[0] in failed}
        outcome.failed += map(_name, missing - {each.asset_key for each in made})


_EVENTS = (
    "ASSET_MATERIALIZATION_PLANNED",
    "ASSET_MATERIALIZATION",
    "STEP_FAILURE",
    "ASSET_CHECK_EVALUATION",
    "PIPELINE_FAILURE",
)


def _cause(error):
    return error and (_cause(error.cause) or error.message)


def _keys(assets):
    return list(map(dg.AssetKey.from_user_string, assets))


def _name(key):
    return key.to_user_string().replace("__", "/")
