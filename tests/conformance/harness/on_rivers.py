"""A scenario's engine, as real rivers.

As under `rivers dev`, one process serves the storage and another runs the code location with its daemon.
The scenario's own launches are those of a command line that shares the storage.
"""

import importlib
import json
import os
import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path

import rivers as rs
import rivers.cli

from rivers_dagster.host.partitions.definitions import key_texts, rivers_key
from rivers_dagster.host.storage import dynamic_partitions
from rivers_dagster.host.storage.run_records import INTERNAL_ACTION
from tests.conformance.harness.engine import Engine, free_port
from tests.conformance.harness.forks import Fork

ADAPTER = "from rivers_dagster import from_dagster\n\nrepo = from_dagster({!r})\n"
_PART_OF_A_RUN = "rivers-dagster/parent-run"
_UP = "is up; reload it from the UI"
_ENDED = ("Success", "Failure", "Canceled")
_EVERY = 100_000


def _serve(module, endpoint):
    """What `rivers dev` runs in its child process."""
    wait_for_exit = rivers._core.wait_for_exit
    rivers._core.wait_for_exit = lambda: print(_UP) or wait_for_exit()
    os.environ |= {"RIVERS_MODULE": module, "RIVERS_DEPLOYMENT": "dev", "RIVERS_SURREAL_ENDPOINT": endpoint}
    storage, repo = rs.Storage.connect(endpoint), rivers.cli.server._import_repo(module, "repo")
    repo.resolve(storage=storage)
    rivers.cli.server._serve_code_location(repo, storage, "127.0.0.1", int(free_port()), no_daemon=False)


class OnRivers(Engine):
    def __init__(self, case, route):
        super().__init__(case, route)
        self.module = "adapted" if route == "adapted" else case.settings.module
        self._runs_seen, self._starts, self._ticks_read = set(), 0, defaultdict(dict)
        if route == "adapted":
            Path("adapted.py").write_text(ADAPTER.format(case.settings.module))

    @cached_property
    def _server(self):
        return rivers._core.DevHost(str(Path.cwd().with_name("store")), None)

    @cached_property
    def storage(self):
        has_daemon = not {"start", "tick"}.isdisjoint(self.case.calls)
        return rs.Storage.connect(self._server.endpoint) if has_daemon else rs.Storage.memory()

    @cached_property
    def repo(self):
        repo = importlib.import_module(self.module).repo
        repo.resolve(self.storage)
        return repo

    def _load(self):
        return self.repo

    def _rivers_name(self, asset):
        return asset if asset in self.repo.assets else asset.replace("/", "__")

    def _partitions(self, name):
        asset = self.repo.assets.get(name)
        outputs = getattr(asset, "output_defs", None) or ()
        own = next((each.partitions_def for each in outputs if each.name == name), None)
        return own or getattr(asset, "partitions_def", None)

    def _key(self, names, partition):
        """Of the first of these assets, or of all, that has such a key."""
        for definition in filter(None, map(self._partitions, names or self.repo.assets)):
            try:
                return rivers_key(definition, partition)
            except Exception:
                continue
        return rs.PartitionKey.single(partition)

    def _launch_document(self, job_name, config):
        steps = config.get("ops", {})
        by_step = {name.replace("/", "__"): name for name in self.repo.assets}
        if job_name in self.repo.assets and not steps.keys() <= by_step.keys():  # a job of ops
            steps = {job_name: {"config": {name: entry["config"] for name, entry in steps.items()}}}
        document = {
            "assets": {by_step.get(name, name): entry for name, entry in steps.items()},
            "resources": {key: entry["config"] for key, entry in config.get("resources", {}).items()},
            "execution": None if self.case.settings.own_executor else {"executor": "in_process"},
        }
        return {section: entries for section, entries in document.items() if entries} or None

    def _run(self, job_name, assets, partition, config, tags):
        names = list(map(self._rivers_name, assets))
        options = {
            "partition_key": None if partition is None else self._key(names, partition),
            "tags": list(tags.items()) if tags else None,
            "config": self._launch_document(job_name, config or {}),
            "raise_on_error": False,
        }
        if job_name:
            self.repo.get_job(job_name).execute(**options)
        else:
            self.repo.materialize(names or None, **options)

    def _backfill(self, assets, partitions):
        names = list(map(self._rivers_name, assets))
        keys = [self._key(names, partition) for partition in partitions]
        self.repo.backfill(names, keys, config=self._launch_document(None, {}))

    def add_partitions(self, name, keys):
        dynamic_partitions.add_keys(self.storage, name, keys)

    def report(self, asset, partition=None):
        self._run(None, [asset], partition, None, None)

    def _start_daemon(self):
        self._starts += 1
        endpoint = self._server.endpoint
        if self.commands:
            ports = "--port", free_port(), "--grpc-port", free_port()
            return self._command("rivers", "dev", self.module, "--surreal-endpoint", endpoint, *ports)
        return Fork(_serve, self.module, endpoint, log=self.log)

    def _is_up(self):
        return self.log.read_text(errors="replace").count(_UP) >= self._starts

    def _sensors(self):
        running = (each for each in self.repo.sensors if each.default_status == rs.SensorStatus.Running)
        return {each.name: _seconds(each.minimum_interval or "30s") for each in running}

    def _triggers(self):
        return [each.name for each in (*self.repo.sensors, *self.repo.schedules)] if self._starts else []

    def _ticks(self, name):
        """rivers keeps only the last hundred."""
        self._ticks_read[name] |= {tick.id: tick.error for tick in self.storage.get_ticks(name, _EVERY)}
        return list(self._ticks_read[name].items())

    def _run_ids(self):
        return {run.run_id for run in self.storage.get_runs(_EVERY) if run.action != INTERNAL_ACTION}

    def _is_busy(self):
        return any(run.status not in _ENDED for run in self.storage.get_runs(_EVERY))

    def _read_runs(self, outcome):
        runs = [run for run in reversed(self.storage.get_runs(_EVERY)) if run.run_id not in self._runs_seen]
        self._runs_seen.update(run.run_id for run in runs)
        whole = [
            run for run in runs if run.action != INTERNAL_ACTION and _PART_OF_A_RUN not in dict(run.tags)
        ]
        outcome.runs, outcome.failed_runs = len(whole), sum(run.status != "Success" for run in whole)
        made, failed = defaultdict(set), defaultdict(set)
        for run in runs:
            whole_id = dict(run.tags).get(_PART_OF_A_RUN, run.run_id)
            self._read_steps(run, outcome, made[whole_id], failed[whole_id])
        outcome.failed += (name for run_id in failed for name in failed[run_id] - made[run_id])

    def _read_steps(self, run, outcome, made, failed):
        for event in self.storage.get_events_for_run(run.run_id):
            metadata = {name: _value(text) for name, text in event.metadata}
            name = (event.asset_key or "").replace("__", "/")
            for entry, result in metadata.items():
                if entry.startswith("check/"):
                    outcome.checks[f"{name}:{entry.removeprefix('check/')}"] = result["passed"]
            if event.event_type == "StepFailure":
                outcome.errors.append(error := f"{name}: {metadata.get('error')}")
                if "Skipped: upstream" not in error and not run.action and self._is_asset(run, event):
                    failed.add(name)
            elif event.event_type == "Materialization" and self._is_asset(run, event):
                made.add(name)
                if "rivers-dagster/observed" not in metadata:
                    for partition in self._partition_keys(event):
                        outcome.add_materialization(name, partition, metadata)

    def _is_asset(self, run, event):
        """A job of ops or of checks alone, and a failed `asset:check`, are steps but no Dagster assets."""
        name = event.asset_key or ""
        return ":" not in name and name not in (run.job_name, f"{run.job_name}_checks")

    def _partition_keys(self, event):
        if event.partition_key is None or (definition := self._partitions(event.asset_key)) is None:
            return [None]
        return list(map(str, key_texts(definition, [event.partition_key])))


def _value(text):
    try:
        ((kind, body),) = json.loads(text).items()
    except (ValueError, AttributeError):
        return text
    value = body.get("value", body or None) if isinstance(body, dict) else body
    return json.loads(value) if kind == "Json" else value


def _seconds(interval):
    units = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
    return sum(float(count) * units[unit] for count, unit in re.findall(r"([\d.]+)(ms|[smhd])", interval))
