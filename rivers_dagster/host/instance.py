"""What steps and triggers need from the repository that they run in, and rivers does not hand them."""

import json
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from functools import lru_cache
from types import SimpleNamespace
from typing import Any, Concatenate, ParamSpec, TypeVar

import rivers as rs

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host import asset_keys
from rivers_dagster.host.config import over_defaults
from rivers_dagster.host.names import Names
from rivers_dagster.host.partitions.definitions import key_texts
from rivers_dagster.host.runs.run_requests import Ledger, Order
from rivers_dagster.host.selection import Catalog
from rivers_dagster.host.storage import dynamic_partitions as dynamic
from rivers_dagster.host.storage.dynamic_partitions import PREFIX
from rivers_dagster.host.storage.history import MaterializationEvent, materialization_event
from rivers_dagster.host.storage.keyed import keyed
from rivers_dagster.host.triggers.requests import AssetEvent

PARENT_TAG = "rivers-dagster/parent-run"
"""On a run that does part of another's work."""

P = ParamSpec("P")
T = TypeVar("T")
Configure = Callable[[Mapping[str, Any], str | None], Mapping[str, Any]]
"""From a request's run config and partition key, the run config that steps are given."""


class Halt(StrEnum):
    """Why an output that its children wait for did not come."""

    FAILED = auto()
    SKIPPED = auto()


@dataclass(frozen=True)
class JobPlan:
    assets: tuple[str, ...]
    tags: Mapping[str, str] = field(default_factory=dict)
    run_config: Mapping[str, Any] | None = None
    retry: rs.RetryPolicy | None = None
    configure: Configure | None = None
    """For a job that is still Dagster's, which keeps its own config."""
    execution: Mapping[str, Any] | None = None
    """The job's own executor, as a launch document says it."""


@dataclass(frozen=True)
class Run:
    """A run as Dagster would know it. Where rivers needs several runs for it, they share one of these."""

    id: str
    job_name: str | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    run_config: Mapping[str, Any] = field(default_factory=dict)


class Host:
    """Lives in the process that resolved the repository. Results are picklable: workers ask too."""

    def __init__(self, catalog: Catalog, jobs: Mapping[str, JobPlan], names: Names) -> None:
        self.names = names
        self._has_own_history = False
        self.catalog = catalog
        self.jobs = jobs
        self.bound: rs.CodeRepository | None = None
        self.reports: dict[str, AssetEvent] = {}
        self._lock = threading.Lock()
        self._runs = lru_cache(maxsize=256)(self._read_run)

    @property
    def repository(self) -> rs.CodeRepository:
        if self.bound is None:
            raise RiversDagsterError("This repository has been shut down. Build a new one to run more.")
        return self.bound

    @property
    def storage(self) -> rs.Storage:
        """Takes and gives asset keys."""
        storage = self.repository.storage
        if not self._has_own_history and isinstance(storage, rs.Storage):
            self.names.require_own_history(storage)
            self._has_own_history = True
        return keyed(storage, self.names)

    def ask(self, question: Callable[Concatenate["Host", P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call a module-level function here, from whichever process."""
        return question(self, *args, **kwargs)

    def order(self, record: rs.RunRecord) -> Order | None:
        """What a sensor or schedule asked of this run."""
        if record.launched_by.kind not in ("sensor", "schedule"):
            return None
        with self._lock:
            return Ledger(self.storage).order_of(record)

    def run(self, run_id: str | None) -> Run:
        return self._runs(run_id or "")[0]

    def step_config(self, run_id: str) -> Mapping[str, Any]:
        """The run config of a ported step."""
        run = self.run(run_id)
        configure = self.jobs.get(run.job_name or "", JobPlan(())).configure
        return configure(run.run_config, run.tags.get("dagster/partition")) if configure else run.run_config

    def launched_config(self, run_id: str) -> dict[str, Mapping[str, Any]]:
        """What a launch by hand has set, by the name of each ported step."""
        record = self.storage.get_run(run_id)
        if record is None or not record.config or self.order(record):
            return {}
        return {
            name: given["config"]
            for key, given in record.config.get("assets", {}).items()
            if "config" in given and (name := getattr(self.catalog.nodes.get(key), "op_name", None))
        }

    def in_run(self, run_id: str, keys: Iterable[str]) -> frozenset[str]:
        """Those of `keys` that the run includes."""
        return self._runs(run_id)[1].intersection(keys)

    def _read_run(self, run_id: str) -> tuple[Run, frozenset[str]]:
        record = self.storage.get_run(run_id)
        if record is None:
            return Run(run_id), frozenset()
        if parent := dict(record.tags).get(PARENT_TAG):
            return self.run(parent), frozenset(record.node_names)
        order = self.order(record) or Order((None, None), record.job_name)
        job = self.jobs.get(order.job_name or "", JobPlan(()))
        added = json.loads(self.storage.kv_get(f"{PREFIX}/tags/{run_id}") or "{}")
        tags = {**job.tags, **self._partition_tag(record, order), **dict(record.tags), **order.tags, **added}
        run = Run(run_id, order.job_name, tags, over_defaults(job.run_config or {}, order.run_config or {}))
        return run, frozenset(record.node_names)

    def _partition_tag(self, record: rs.RunRecord, order: Order) -> dict[str, str]:
        key = rs.PartitionKey.from_json(order.partition_key) if order.partition_key else record.partition_key
        nodes = (self.catalog.nodes.get(name) for name in order.assets or record.node_names)
        partitions = key and next((node.partitions for node in nodes if node and node.partitions), None)
        texts = key_texts(partitions, [key]) if key and partitions else []
        return {"dagster/partition": str(texts[0])} if len(texts) == 1 else {}

    def add_run_tags(self, run_id: str, new_tags: Mapping[str, str]) -> None:
        """rivers cannot change a run's tags, so only `run` shows these."""
        with self._lock:
            stored = f"{PREFIX}/tags/{run_id}"
            tags = {**json.loads(self.storage.kv_get(stored) or "{}"), **new_tags}
            self.storage.kv_set(stored, json.dumps(tags).encode())
            self._runs.cache_clear()

    def halt(self, run_id: str, outputs: Mapping[str, Halt]) -> None:
        for key, reason in outputs.items():
            self.storage.kv_set(f"{PREFIX}/halt/{self.run(run_id).id}/{key}", reason.encode())

    def halts(self, run_id: str, keys: Iterable[str]) -> dict[str, Halt]:
        prefix = f"{PREFIX}/halt/{self.run(run_id).id}"
        stored = ((key, self.storage.kv_get(f"{prefix}/{key}")) for key in keys)
        return {key: Halt(reason.decode()) for key, reason in stored if reason}

    def halted(self, run_id: str, keys: Iterable[str]) -> Halt | None:
        """The graver reason, if this run gave up on any of `keys`."""
        reasons = set(self.halts(run_id, keys).values())
        return next((reason for reason in Halt if reason in reasons), None)

    def data_version(self, key: str) -> str | None:
        record = self.storage.get_asset_record(key)
        return record.last_data_version if record else None

    def get_run_stats(self, run_id: str) -> SimpleNamespace:
        record = self.storage.get_run(run_id)
        return SimpleNamespace(run_id=run_id, start_time=record.start_time / 1e9 if record else None)

    def get_latest_materialization_event(self, asset_key: Any) -> MaterializationEvent | None:
        node = self.catalog.nodes.get(name := asset_keys.key(asset_key))
        event = self.storage.get_latest_materialization(name)
        return materialization_event(event, node.partitions if node else None) if event else None

    def get_materialized_partitions(self, asset_key: Any) -> set[str]:
        node = self.catalog.nodes.get(name := asset_keys.key(asset_key))
        if node is None or node.partitions is None:
            return set()
        return set(key_texts(node.partitions, self.storage.get_materialized_partitions(name)))

    def get_dynamic_partitions(self, partitions_def_name: str) -> list[str]:
        return dynamic.get_keys(self.storage, partitions_def_name)

    def has_dynamic_partition(self, partitions_def_name: str, partition_key: str) -> bool:
        return self.storage.has_dynamic_partition(partitions_def_name, dynamic.escape(partition_key))

    def add_dynamic_partitions(self, partitions_def_name: str, partition_keys: Sequence[str]) -> None:
        with self._lock:
            dynamic.add_keys(self.storage, partitions_def_name, partition_keys)

    def delete_dynamic_partition(self, partitions_def_name: str, partition_key: str) -> None:
        self.storage.delete_dynamic_partition(partitions_def_name, dynamic.escape(partition_key))
