"""Turning stored requests into rivers runs.

rivers' queue knows nothing of a request's tags, or of other code locations. So a request that either concerns
waits here until it is its turn. Every other request goes straight to rivers' queue.
"""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import nullcontext
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING
from uuid import uuid4

import rivers as rs

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.runs import stages
from rivers_dagster.host.runs.admission import Slots, served_locations
from rivers_dagster.host.runs.owners import Liveness
from rivers_dagster.host.runs.run_requests import REQUEST_ENTRY, StoredRunRequest, request_id
from rivers_dagster.host.runs.settings import priority
from rivers_dagster.host.runs.shared_pools import turn_to_launch
from rivers_dagster.host.storage import key_values
from rivers_dagster.host.storage.run_records import runs_since, unfinished_runs
from rivers_dagster.rivers_internals.runs import record_unstarted_run, submit_run

if TYPE_CHECKING:
    from rivers_dagster.host.instance import Host

LAUNCH_ERROR_TAG = "rivers-dagster/launch-error"
"""On a failed run that rivers refused to launch."""

_log = logging.getLogger(__name__)


class Launcher:
    def __init__(self, host: "Host") -> None:
        self._host = host
        self._lock = threading.RLock()
        self.waiting: dict[str, StoredRunRequest] = {}
        self._created: dict[str, int] = {}
        self._liveness = Liveness(host.storage)
        self._flag = f"uses-priority/{host.location}"
        self._uses_priority = any(priority(job.tags) for job in host.jobs.values())
        self._uses_priority |= key_values.read(host.storage, self._flag, False)

    def add(self, requests: Sequence[StoredRunRequest], created: int) -> None:
        with self._lock:
            self._created |= {request.id: created for request in requests}
            self.waiting |= {request.id: request for request in requests}
            if not self._uses_priority and any(priority(request.tags) for request in requests):
                self._uses_priority = True
                key_values.write(self._host.storage, self._flag, True)

    def launch_ready(self) -> None:
        with self._lock:
            others = served_locations(self._host, self._liveness) if self.waiting else []
            with turn_to_launch(self._host) if others else nullcontext(True) as has_turn:
                if has_turn:
                    self._launch_admitted(others)

    def _launch_admitted(self, others: Sequence["Host"]) -> None:
        slots = Slots(self._host, others, lambda host: unfinished_runs(host.storage))
        tagged = [(self._host.request_tags(each), each) for each in list(self.waiting.values())]
        for tags, request in sorted(tagged, key=lambda each: (-priority(each[0]), self._created[each[1].id])):
            assets = self._host.requested_assets(request)
            is_counted_here = self._uses_priority or bool(others) or self._bypasses_queue(request, assets)
            if slots.take(tags, assets, is_counted_here):
                self._became(request, self._launch(request, assets))

    def _became(self, request: StoredRunRequest, run_id: str) -> None:
        mark_launched(self._host.storage, request.id, run_id)
        del self.waiting[request.id], self._created[request.id]

    def cancel(self, tag: str, value: str) -> None:
        """Every unfinished run with this tag. A request that still waits becomes a cancelled run."""
        host, storage = self._host, self._host.storage
        with self._lock:
            for request in [each for each in self.waiting.values() if each.tags.get(tag) == value]:
                run_id, assets = str(uuid4()), host.requested_assets(request)
                names, config = host.names.names(assets), self._config(request, assets)
                record_unstarted_run(storage, run_id, "Canceled", request.job_name, names, {}, config)
                self._became(request, run_id)
        for run_id in (run.run_id for run in unfinished_runs(storage)):
            if host.run(run_id).tags.get(tag) == value and not storage.cancel_queued_run(run_id):
                storage.request_cancellation(run_id)

    def _bypasses_queue(self, request: StoredRunRequest, assets: Sequence[str]) -> bool:
        """rivers can queue an action only as a job's."""
        is_staged = stages.needs_stages(self._host.catalog, assets)
        return not self._host.run_queue or (is_staged and request.job_name not in self._host.staged_jobs)

    def _config(self, request: StoredRunRequest, assets: Sequence[str]) -> dict[str, object]:
        host = self._host
        plan = host.jobs.get(request.job_name or "")
        config: dict[str, object] = {"execution": plan.execution} if plan and plan.execution else {}
        config |= (document := request.launch_document or {})
        named = next((key for key in chain(assets, host.catalog.nodes) if key in host.catalog.nodes), "")
        entries = {key: given for key, given in document.get("assets", {}).items() if key in assets}
        entry = entries.get(named, {})
        entries[named] = {**entry, "metadata": {**entry.get("metadata", {}), REQUEST_ENTRY: request.id}}
        config["assets"] = {host.names.name(key): given for key, given in entries.items()}
        return config

    def _launch(self, request: StoredRunRequest, assets: Sequence[str]) -> str:
        host, config = self._host, self._config(request, assets)
        try:
            return self._submit(request, assets, config)
        except Exception as error:
            # If it is the storage that failed, this raises too, and the request is tried again.
            run_id, tags = str(uuid4()), {LAUNCH_ERROR_TAG: str(error)}
            selection = host.names.names(assets)
            record_unstarted_run(host.storage, run_id, "Failure", request.job_name, selection, tags, config)
            _log.error("The run %s could not be launched: %s", run_id, error)
            return run_id

    def _submit(self, request: StoredRunRequest, assets: Sequence[str], config: dict[str, object]) -> str:
        host, job, key = self._host, request.job_name, request.rivers_key
        if request.assets is None and job not in host.job_names:
            raise RiversDagsterError(f"The job {job!r} is no longer defined.")
        repository, is_staged = host.repository, stages.needs_stages(host.catalog, assets)
        selection = host.names.names(stages.listed(host.catalog, assets) if is_staged else assets)
        if not is_staged and job in host.staged_jobs:
            job = None  # rivers would run the job's action
        is_whole_job = job is not None and request.assets is None and not is_staged
        if not self._bypasses_queue(request, assets):
            return submit_run(repository, None if is_whole_job else selection, key, job, config)
        start: Callable[..., rs.RunResult] = partial(repository.materialize, selection)
        if is_staged:
            start = partial(repository.run_action, stages.ACTION_NAME, selection)
        elif is_whole_job:
            start = repository.get_job(str(job)).execute
        return self._start_now(request, partial(start, key, raise_on_error=False, config=config))

    def _start_now(self, request: StoredRunRequest, run: Callable[[], rs.RunResult]) -> str:
        """Execute on a thread, and return the run's id as soon as its record is stored."""
        since, pool = time.time_ns(), ThreadPoolExecutor(1, "rivers-dagster-run")
        running = pool.submit(run)
        pool.shutdown(wait=False)
        while not wait([running], 0.02).done:
            if run_id := launched_since(self._host.storage, since).get(request.id):
                return run_id
        return running.result().run_id


def mark_launched(storage: rs.Storage, request: str, run_id: str) -> None:
    key_values.write(storage, f"launched/{request}", run_id)


def is_marked_launched(storage: rs.Storage, request: str) -> bool:
    return key_values.read(storage, f"launched/{request}") is not None


def launched_since(storage: rs.Storage, since: int) -> dict[str, str]:
    """The first run of each request, among the runs since that time."""
    named = ((request_id(run), run.run_id) for run in reversed(runs_since(storage, since)))
    return {request: run_id for request, run_id in named if request}
