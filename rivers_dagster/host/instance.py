"""What steps and triggers need from the repository that they run in, and rivers does not hand them."""

import os
import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from enum import StrEnum, auto
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

import rivers as rs

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.automation.switches import Switches
from rivers_dagster.host.config import over_defaults
from rivers_dagster.host.locations import Locations
from rivers_dagster.host.names import Names
from rivers_dagster.host.partitions.definitions import key_texts, partition_tags
from rivers_dagster.host.runs import positional_requests, stages
from rivers_dagster.host.runs.jobs import JobPlan
from rivers_dagster.host.runs.owners import Ownership
from rivers_dagster.host.runs.run_requests import RequestReader, RunConfig, StoredRunRequest, request_id
from rivers_dagster.host.runs.settings import RunSettings
from rivers_dagster.host.selection import Catalog
from rivers_dagster.host.storage import dynamic_partitions as dynamic
from rivers_dagster.host.storage import key_values
from rivers_dagster.host.storage.dynamic_partitions import PREFIX
from rivers_dagster.host.storage.keyed import keyed
from rivers_dagster.host.storage.run_records import PARENT_TAG

if TYPE_CHECKING:
    from rivers_dagster.host.automation.plan import Conditions
    from rivers_dagster.host.runs.admission import Gate
    from rivers_dagster.host.runs.launcher import Launcher
    from rivers_dagster.host.steps.progress import RunProgress
    from rivers_dagster.host.triggers.trigger import Trigger

P = ParamSpec("P")
T = TypeVar("T")


class Halt(StrEnum):
    """Why an output that its children wait for did not come."""

    FAILED = auto()
    SKIPPED = auto()


@dataclass(frozen=True)
class Run:
    """A run as Dagster would know it. Where rivers needs several runs for it, they share one of these."""

    id: str
    job_name: str | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    run_config: RunConfig = field(default_factory=dict)
    assets: tuple[str, ...] = ()
    request_id: str | None = None


class Host:
    """Lives in the process that resolved the repository. Results are picklable: workers ask too."""

    progress: "RunProgress"
    """Set when the assets are built."""

    def __init__(self, catalog: Catalog, jobs: Mapping[str, JobPlan], names: Names) -> None:
        self.names = names
        self._has_own_history = False
        self.catalog = catalog
        self.jobs = jobs
        self.job_names: Collection[str] = jobs.keys()
        """Plain rivers jobs too, which have no plan."""
        self.staged_jobs: Collection[str] = ()
        """Those that run the action of `stages`."""
        self.triggers: dict[tuple[str, str], Trigger] = {}
        """By kind and name."""
        self.conditions: Conditions | None = None
        self.check_config: Callable[[Host, StoredRunRequest], None] = lambda host, request: None
        """Raises if the ported steps of the request cannot run with its config."""
        self.switches = Switches()
        self.settings = RunSettings()
        self.run_queue: rs.RunQueueConfig | None = None
        self.launcher: Launcher | None = None
        """Set in the daemon's process, as is `gate`."""
        self.gate: Gate | None = None
        self.daemon_start = 0.0
        self.pools: Mapping[str, Collection[str]] = {}
        """Of each asset that has any, by its name in rivers."""
        self.limited_pools: Collection[str] = ()
        """Those that the repository gives a limit by name."""
        self.runs_on_kubernetes = False
        self.ownership = Ownership()
        self._begun: dict[str, None] = {}
        self.location = key_values.code_location()
        self.locations = Locations()
        self.is_preview = False
        self.asking_run: str | None = None
        self._previewed_partitions: dict[str, dict[str, None]] = {}
        self._requests = RequestReader()
        self.bound: rs.CodeRepository | None = None
        self.find_refusal: Callable[[str], str | None] = lambda run_id: None
        """Why no step of a run may start."""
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

    def ask(self, question: Callable[Concatenate["Host", P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Call a module-level function here, from whichever process."""
        return question(self, *args, **kwargs)

    def for_preview(self) -> Self:
        """A view that keeps its changes to itself."""
        view = copy(self)
        view.is_preview, view._previewed_partitions = True, {}
        return view

    def for_run(self, run_id: str | None) -> Self:
        """A view whose history has that run's events from the moment at which they are produced."""
        view = copy(self)
        view.asking_run = run_id
        return view

    def every_location(self) -> list["Host"]:
        """This one, and then the others on its store."""
        return [self, *(each.host for each in self.locations.listed(self))]

    def owner_of(self, key: str) -> "Host":
        """The code location that has the asset's history."""
        if (node := self.catalog.nodes.get(key)) and not node.external:
            return self
        return next((each.host for each in self.locations.listed(self) if key in each.assets), self)

    def request_of(self, record: rs.RunRecord) -> StoredRunRequest | None:
        """What a sensor or schedule asked of this run, or of the one that it re-executes."""
        if named := request_id(record):
            return self._requests.get(self.storage, named)
        return positional_requests.request_of(self.storage, record)

    def waiting_requests(self) -> list[StoredRunRequest]:
        """The committed requests that are not yet runs. Read these before the runs, to miss none."""
        return list(self.launcher.waiting.copy().values()) if self.launcher else []

    def requested_assets(self, request: StoredRunRequest) -> Sequence[str]:
        """Empty for a plain rivers job, which does not show its assets."""
        return self._plan(request.job_name).assets if request.assets is None else request.assets

    def request_tags(self, request: StoredRunRequest) -> dict[str, str]:
        partition = self._partition_tag(request.rivers_key, self.requested_assets(request))
        return {**self._plan(request.job_name).tags, **partition, **request.tags}

    def pools_of(self, keys: Iterable[str]) -> set[str]:
        return {pool for key in keys for pool in self.pools.get(self.names.name(key), ())}

    def start_step(self, run_id: str, step_names: Collection[str]) -> None:
        """Call it before any of a step's code runs. `step_names` are those of its assets in rivers."""
        if run_id in self._begun or not isinstance(self.repository, rs.CodeRepository):
            return
        if "RIVERS_RUN_ID" in os.environ:  # a Kubernetes pod of the run, which may end before the run does
            return
        is_limited = self.settings.tag_concurrency_limits or self.settings.pool_granularity == "run"
        if self.gate and is_limited and self.is_daemon_run(self.storage.get_run(self.run(run_id).id)):
            self.gate.wait(run_id, step_names)
        self.ownership.claim(self.storage, run_id, time.time())
        self._begun = dict.fromkeys([*list(self._begun)[-1023:], run_id])

    def is_daemon_run(self, record: rs.RunRecord | None) -> bool:
        """From a trigger, or through the queue. A call such as `repo.materialize()` is neither."""
        if record is None:
            return False
        if request_id(record) or record.launched_by.kind in ("sensor", "schedule", "condition"):
            return True
        return any(each.event_type == "RunQueued" for each in self.storage.get_events_for_run(record.run_id))

    def _plan(self, job_name: str | None) -> JobPlan:
        return self.jobs.get(job_name or "", JobPlan(()))

    def run(self, run_id: str | None) -> Run:
        return self._runs(run_id or "")[0]

    def step_config(self, run_id: str) -> Mapping[str, Any]:
        """The run config of a ported step."""
        run = self.run(run_id)
        configure = self._plan(run.job_name).configure
        return configure(run.run_config, run.tags.get("dagster/partition")) if configure else run.run_config

    def launched_config(self, run_id: str) -> dict[str, Mapping[str, Any]]:
        """What a launch by hand has set, by the name of each ported step."""
        record = self.storage.get_run(run_id)
        if record is None or not record.config:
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
        asked = self.request_of(record) or StoredRunRequest(record.job_name)
        job, is_staged = self._plan(asked.job_name), record.action == stages.ACTION_NAME
        is_asked = asked.job_name is not None or asked.assets is not None
        assets = self.requested_assets(asked) if is_staged and is_asked else record.node_names
        tags = {**job.tags, **self._partition_tag(record.partition_key, assets), **dict(record.tags)}
        if backfill := record.launched_by.backfill_id:
            tags["dagster/backfill"] = backfill
        tags |= {**asked.tags, **key_values.read(self.storage, f"tags/{run_id}", {})}
        config = over_defaults(job.run_config or {}, asked.run_config or {})
        run = Run(run_id, asked.job_name, tags, config, tuple(assets), asked.id or None)
        return run, frozenset(record.node_names)

    def _partition_tag(self, key: rs.PartitionKey | None, assets: Iterable[str]) -> dict[str, str]:
        nodes = map(self.catalog.nodes.get, assets)
        partitions = key and next((node.partitions for node in nodes if node and node.partitions), None)
        texts = []
        with suppress(RiversDagsterError, ValueError, LookupError, AttributeError):
            texts = key_texts(partitions, [key]) if key and partitions else []  # they may since have changed
        return partition_tags(texts[0]) if len(texts) == 1 else {}

    def add_run_tags(self, run_id: str, new_tags: Mapping[str, str]) -> None:
        """rivers cannot change a run's tags, so only `run` shows these."""
        if self.is_preview:
            return
        with self._lock:
            tags = {**key_values.read(self.storage, f"tags/{run_id}", {}), **new_tags}
            key_values.write(self.storage, f"tags/{run_id}", tags)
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

    def has_failed(self, run_id: str, name: str) -> bool:
        """Whether a step failed after it had produced the asset of that name in rivers."""
        return self.halted(run_id, [self.names.key(name)]) is Halt.FAILED

    def data_version(self, key: str) -> str | None:
        record = self.storage.get_asset_record(key)
        return record.last_data_version if record else None

    def get_dynamic_partitions(self, partitions_def_name: str) -> list[str]:
        if partitions_def_name in self._previewed_partitions:
            return list(self._previewed_partitions[partitions_def_name])
        return dynamic.get_keys(self.storage, partitions_def_name)

    def has_dynamic_partition(self, partitions_def_name: str, partition_key: str) -> bool:
        if partitions_def_name in self._previewed_partitions:
            return partition_key in self._previewed_partitions[partitions_def_name]
        return self.storage.has_dynamic_partition(partitions_def_name, dynamic.escape(partition_key))

    def add_dynamic_partitions(self, partitions_def_name: str, partition_keys: Sequence[str]) -> None:
        self.change_dynamic_partitions(True, partitions_def_name, partition_keys)

    def delete_dynamic_partition(self, partitions_def_name: str, partition_key: str) -> None:
        self.change_dynamic_partitions(False, partitions_def_name, [partition_key])

    def change_dynamic_partitions(self, adds: bool, name: str, keys: Sequence[str]) -> None:
        if self.is_preview:
            known, changed = dict.fromkeys(self.get_dynamic_partitions(name)), dict.fromkeys(keys)
            left = {key: None for key in known if key not in changed}
            self._previewed_partitions[name] = known | changed if adds else left
            return
        for host in (*self.locations.sharing(self, name), self):
            if adds:
                with self._lock:
                    dynamic.add_keys(host.storage, name, keys)
            else:
                for key in keys:
                    host.storage.delete_dynamic_partition(name, dynamic.escape(key))
