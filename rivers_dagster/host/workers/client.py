"""Executing a step's body in the right process."""

import logging
import os
import pickle
import sys
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from multiprocessing import current_process
from multiprocessing.connection import Client

import cloudpickle
import rivers as rs

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.assets.launch_dialog import launched_resources
from rivers_dagster.host.instance import Host
from rivers_dagster.host.runtime import Runtime
from rivers_dagster.host.steps import run_resources
from rivers_dagster.host.steps.failed_checks import ENDPOINT, add_failed_step
from rivers_dagster.host.steps.model import StepBody, StepCall, StepEvent
from rivers_dagster.host.steps.records import StepFailure
from rivers_dagster.host.storage.run_records import UNFINISHED
from rivers_dagster.host.workers import worker as remote
from rivers_dagster.host.workers.definitions import SharedDefinitions
from rivers_dagster.host.workers.messages import Finished, Logged, Printed
from rivers_dagster.host.workers.pool import POOL, Worker
from rivers_dagster.host.workers.server_process import can_start_workers, serves_code_location

_log = logging.getLogger("code-repo.steps")
_launches: dict[str, Mapping[str, Mapping[str, object]] | None] = {}
"""What `_launched_resources` has found for each recent run."""


class WorkerDied(RiversDagsterError):
    """The process that was executing a step ended before the step did."""


def execute(body: StepBody, call: StepCall, runtime: Runtime) -> Iterator[StepEvent]:
    """In a worker of the run if the daemon launched it, and otherwise here."""
    host = runtime.host
    launched = host.ask(_launched_resources, call.run_id)
    if launched is None or (package := body.definitions.package) is None:
        if call.shared_with and isinstance(host, Host):  # rivers' own parallel workers outlive the run
            _close_ended_runs(host, call.shared_with.run_id)
            run_resources.open_for(call.shared_with)
        yield from remote.execute_here(body, call, host)
        return
    for crashes in count():
        try:
            yield from _execute_in_worker(body, replace(call, crashes=crashes), runtime, package, launched)
            return
        except WorkerDied as error:
            host.ask(_require_not_terminated, call.run_id)
            if crashes >= len(
                waits := host.ask(_retry_waits, body, replace(call, config=None, resources={}))
            ):
                raise
            _log.warning("%s The step is retried.", error)
            time.sleep(waits[crashes])


def close_resources(host: Host, run_id: str) -> None:
    """Tear down those that the run's steps have shared, in the process that holds them."""
    shared_by = host.run(run_id).id
    run_resources.close(shared_by)
    if worker := host.ask(_acquire_idle, run_id):
        try:
            list(_converse(worker, pickle.dumps((remote.close_resources, (shared_by,)))))
        finally:
            host.ask(_release, run_id, worker, True)


def _close_ended_runs(host: Host, current: str) -> None:
    """Those of this process's runs that never reached their last step."""
    for run_id in () if run_resources.of_run(current) else run_resources.open_runs():
        if (record := host.storage.get_run(run_id)) and record.status not in UNFINISHED:
            run_resources.close(run_id)


def _retry_waits(host: Host, body: StepBody, call: StepCall) -> Sequence[float]:
    return body.retry_waits(call, host) if call.keys else ()


def _execute_in_worker(
    body: StepBody,
    call: StepCall,
    runtime: Runtime,
    package: str,
    launched: Mapping[str, Mapping[str, object]],
) -> Iterator[StepEvent]:
    host = runtime.host
    worker = host.ask(_acquire, call.run_id, package)
    finished = None
    try:
        config = call.config if call.config is not None and call.config.model_fields_set else None
        resources = {key: launched.get(key, {}) for key in call.resources}
        # The call may name the project's classes, so the worker opens it once it has imported those.
        sent = cloudpickle.dumps(replace(call, config=config, resources=resources))
        request = pickle.dumps((remote.run_step, (bytes(current_process().authkey), runtime, body, sent)))
        finished = yield from _converse(worker, request)
    finally:
        reason = host.ask(_release, call.run_id, worker, finished is not None)
    if finished is None:
        raise WorkerDied(reason)
    if finished.error:
        host.ask(_require_not_terminated, call.run_id)  # the error would say only that it was interrupted
        raise finished.error.rebuilt()


def show_failure(host: Host, run_id: str, package: str | None, failure: StepFailure) -> None:
    """Add a failed step to the run, under the failure's step key. Call it in the host's process."""
    if package is None or ENDPOINT not in os.environ or not _has_workers(host, run_id):
        return
    with suppress(RiversDagsterError):
        worker = POOL.acquire(host, host.run(run_id).id, package, is_new=True)
        try:
            list(_converse(worker, pickle.dumps((add_failed_step, (dict(os.environ), run_id, failure)))))
        finally:
            _release(host, run_id, worker, is_idle=False)


def _converse(worker: Worker, request: bytes) -> Generator[StepEvent, None, Finished | None]:
    """Returns None if the worker dies."""
    with suppress(EOFError, OSError), Client(worker.address) as connection:
        connection.send_bytes(request)
        while not isinstance(message := connection.recv(), Finished):
            if isinstance(message, Printed):
                getattr(sys, message.stream).write(message.text)
            elif isinstance(message, Logged):
                message.emit()
            elif isinstance(message, str):
                return Finished.failed(RiversDagsterError(f"The worker could not load the step.\n{message}"))
            else:
                yield message
        return message
    return None


def _launched_resources(host: Host, run_id: str) -> Mapping[str, Mapping[str, object]] | None:
    """What the run's launch has set for each resource. None if its steps need no worker."""
    _require_not_terminated(host, run_id)
    if (launches := _launches.get(run_id, ...)) is ...:
        if len(_launches) > 1024:
            _launches.clear()
        launches = _launches[run_id] = (
            launched_resources(host, run_id) if _has_workers(host, run_id) else None
        )
    return launches


def _acquire(host: Host, run_id: str, package: str) -> Worker:
    return POOL.acquire(host, host.run(run_id).id, package)


def _acquire_idle(host: Host, run_id: str) -> Worker | None:
    return POOL.acquire_idle(host.run(run_id).id)


def _release(host: Host, run_id: str, worker: Worker, is_idle: bool) -> str | None:
    return (POOL.release if is_idle else POOL.discard)(host.run(run_id).id, worker)


def _require_not_terminated(host: Host, run_id: str) -> None:
    POOL.require_not_terminated(host.run(run_id).id)


def start_fork_server(definitions: SharedDefinitions[object]) -> None:
    """Ahead of the first run, which would otherwise wait for the libraries to load."""
    if is_server() and definitions.package:
        POOL.server(definitions.package)


def is_server() -> bool:
    """Whether this process serves a code location, for `rivers dev` or `rivers serve`."""
    return serves_code_location() and not remote.is_worker()


def _has_workers(host: Host, run_id: str) -> bool:
    if not can_start_workers():
        return False
    if not isinstance(host.repository, rs.CodeRepository) or "RIVERS_RUN_ID" in os.environ:
        return False  # Dagster, or Kubernetes, has started this process for the step
    return is_server() or host.is_daemon_run(host.storage.get_run(host.run(run_id).id))
