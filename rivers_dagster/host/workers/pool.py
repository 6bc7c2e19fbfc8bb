"""The workers of each run, kept by the process that the daemon runs in."""

import atexit
import signal
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import ref

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.instance import Host
from rivers_dagster.host.storage.run_records import UNFINISHED
from rivers_dagster.host.workers import fork_server, server_process
from rivers_dagster.host.workers.server_process import GRACE_SECONDS, ServerProcess

_POLL_SECONDS = 0.5


class Worker(NamedTuple):
    pid: int
    address: str


@dataclass
class _Run:
    host: "ref[Host]"
    server: ServerProcess
    idle: list[Worker] = field(default_factory=list)
    busy: set[Worker] = field(default_factory=set)


class WorkerPool:
    """A run has a worker for each of its steps that run at once. They exit when it ends."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._servers: dict[str, ServerProcess] = {}
        """By the project's top package."""
        self._runs: dict[str, _Run] = {}
        self._terminated: dict[str, str] = {}
        self._closing = threading.Event()
        self._monitor: threading.Thread | None = None

    def server(self, package: str) -> ServerProcess:
        with self._lock:
            if package not in self._servers:
                self._servers[package] = server_process.start(package)
            return self._servers[package]

    def require_not_terminated(self, run_id: str) -> None:
        if reason := self._terminated.get(run_id):
            raise RiversDagsterError(reason)

    def acquire(self, host: Host, run_id: str, package: str, is_new: bool = False) -> Worker:
        with self._lock:
            run = self._runs.setdefault(run_id, _Run(ref(host), self.server(package)))
            worker = run.idle.pop() if run.idle and not is_new else None
            self._start_monitor()
        if worker is None or not run.server.ask(fork_server.ForkServer.is_alive, worker.pid):
            worker = self._fork(run, package)
        with self._lock:
            self._runs[run_id] = run
            (run.idle.append if run_id in self._terminated else run.busy.add)(worker)
        self.require_not_terminated(run_id)
        return worker

    def acquire_idle(self, run_id: str) -> Worker | None:
        with self._lock:
            if not ((run := self._runs.get(run_id)) and run.idle):
                return None
            run.busy.add(worker := run.idle.pop())
        return worker

    def _fork(self, run: _Run, package: str) -> Worker:
        # The workers of the run before may hold locks, as on a database file.
        self._sweep()
        run.server.wait(lambda: not run.server.ask(fork_server.ForkServer.is_retiring))
        if (forked := run.server.ask(fork_server.ForkServer.fork)) is None:
            with self._lock:
                if self._servers.get(package) is run.server:
                    del self._servers[package]
                run.server = self.server(package)
            if (forked := run.server.ask(fork_server.ForkServer.fork)) is None:
                raise RiversDagsterError("No worker could be started for the run. See the daemon's log.")
        return Worker(*forked)

    def release(self, run_id: str, worker: Worker) -> None:
        with self._lock:
            self._runs[run_id].busy.discard(worker)
            self._runs[run_id].idle.append(worker)

    def discard(self, run_id: str, worker: Worker) -> str:
        """End a worker that has not finished its step. Returns what became of it."""
        server, methods = self._runs[run_id].server, fork_server.ForkServer
        server.wait(lambda: not server.ask(methods.is_alive, worker.pid))
        server.ask(methods.send_signal, worker.pid, signal.SIGKILL)
        code = server.ask(methods.exit_code, worker.pid)
        with self._lock:
            self._runs[run_id].busy.discard(worker)
        return self._terminated.get(run_id) or _describe_exit(code)

    def terminate(self, run_id: str, reason: str) -> None:
        with self._lock:
            if run_id in self._terminated:
                return
            self._terminated[run_id] = reason
            if len(self._terminated) > 1024:
                del self._terminated[next(iter(self._terminated))]
            if (run := self._runs.get(run_id)) is None:
                return
            interrupted = set(run.busy)
        _signal(run, interrupted, signal.SIGINT)  # as in Dagster, so that `finally` blocks run
        # A worker that has ended its step by then may have left a process that took no notice.
        kill = threading.Timer(GRACE_SECONDS, lambda: _signal(run, interrupted | run.busy, signal.SIGKILL))
        kill.daemon = True
        kill.start()

    def _start_monitor(self) -> None:
        def watch() -> None:
            while not self._closing.wait(_POLL_SECONDS):
                self._sweep()

        if self._monitor is None:
            self._monitor = threading.Thread(target=watch, name="rivers-dagster-workers", daemon=True)
            self._monitor.start()
            atexit.register(self._close)

    def _sweep(self) -> None:
        """rivers tells nobody that a run has ended or been cancelled."""
        for run_id, run in list(self._runs.items()):
            with suppress(Exception):  # the storage may be out of reach for a while
                host = run.host()
                record = host.storage.get_run(run_id) if host and host.bound else None
                if host and record and record.status in UNFINISHED:
                    if run.busy and host.storage.is_cancelled(run_id):
                        self.terminate(run_id, "The run was cancelled.")
                else:
                    self._retire(run_id, run)

    def _retire(self, run_id: str, run: _Run) -> None:
        with self._lock:
            idle, run.idle = run.idle, []
            if not run.busy:
                self._runs.pop(run_id, None)
        for worker in idle:
            run.server.ask(fork_server.ForkServer.retire, worker.pid)

    def _close(self) -> None:
        """Let idle workers exit by themselves. The server kills the others once this process is gone."""
        self._closing.set()
        if self._monitor:
            self._monitor.join()
        for run_id, run in list(self._runs.items()):
            self._retire(run_id, run)
        for server in self._servers.values():
            server.wait(lambda server=server: not server.ask(fork_server.ForkServer.is_retiring))  # type: ignore[misc]


def _signal(run: _Run, workers: set[Worker], number: int) -> None:
    for worker in workers:
        run.server.ask(fork_server.ForkServer.send_signal, worker.pid, int(number))


def _describe_exit(code: int | None) -> str:
    if code is None:
        return "The step's worker process was lost."
    if code >= 0:
        return f"The step's worker process exited with code {code}."
    cause = ", as when the machine runs out of memory" if -code == signal.SIGKILL else ""
    return f"The step's worker process was ended by signal {-code} ({signal.strsignal(-code)}){cause}."


POOL = WorkerPool()


def terminate_run(run_id: str, reason: str) -> None:
    """Interrupt the run's steps, and fail them and all later ones with `reason`. Call it in the daemon."""
    POOL.terminate(run_id, reason)
