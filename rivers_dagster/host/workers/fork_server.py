"""A process that has the project's libraries loaded, and forks a worker on request.

It is run by its path and imports only the standard library, as a vendored copy lives inside the project,
which it must never import. It ends, with all of its workers, when the daemon does.
"""

import gc
import math
import os
import pickle
import shutil
import signal
import socket
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path

_HARMLESS_THREAD = "jemalloc_bg_thd"
_EXIT_SECONDS = 2
_LINGER_SECONDS = 60


class ForkServer:
    def __init__(self, daemon: "Connection[object, tuple[str, tuple[object, ...]]]", daemon_pid: int) -> None:
        self._daemon, self._daemon_pid = daemon, daemon_pid
        self._folder = Path(tempfile.mkdtemp(prefix="rivers-dagster-"))
        self._lifeline = os.pipe()
        """Workers hold one end, and learn from it that this process is gone."""
        self._addresses: dict[int, str] = {}
        self._retired: dict[int, float] = {}
        """When each was told to exit."""
        self._interrupted: set[int] = set()
        """The process groups that got SIGINT. They can be killed after their worker has exited."""
        self._exit_codes: dict[int, int] = {}
        self._forks = 0
        self._listener: socket.socket | None = None
        """Set in a worker."""

    def serve(self) -> socket.socket | None:
        """Returns in each worker, with the socket for its steps, and here once the daemon is gone."""
        with suppress(EOFError, OSError):
            while True:
                has_request = self._daemon.poll(0.1 if self._addresses or self._interrupted else 2)
                self._reap()
                os.kill(self._daemon_pid, 0)  # a child of the daemon may be keeping the connection open
                if has_request:
                    method, arguments = self._daemon.recv()
                    answer = getattr(self, method)(*arguments)
                    if self._listener:
                        return self._listener
                    self._daemon.send(answer)
        for pid in {*self._addresses, *self._interrupted}:
            self.send_signal(pid, signal.SIGKILL)
        shutil.rmtree(self._folder, ignore_errors=True)
        return None

    def fork(self) -> tuple[int, str] | None:
        """The new worker's process id and address. A failure leaves the other workers alone."""
        try:
            return self._fork()
        except OSError:
            traceback.print_exc()
            return None

    def _fork(self) -> tuple[int, str]:
        self._forks += 1
        address, listener = str(self._folder / str(self._forks)), socket.socket(socket.AF_UNIX)
        listener.bind(address)
        listener.listen()
        if (pid := os.fork()) == 0:
            self._become_worker(listener)
        else:
            listener.close()
            self._addresses[pid] = address
        with suppress(OSError):  # both do this, so that the group exists before either goes on
            os.setpgid(pid, pid)
        return pid, address

    def _become_worker(self, listener: socket.socket) -> None:
        def end_with_server() -> None:
            os.read(self._lifeline[0], 1)
            os.killpg(0, signal.SIGKILL)

        self._listener = listener
        self._daemon.close()
        os.close(self._lifeline[1])
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=end_with_server, name="lifeline", daemon=True).start()
        if random := sys.modules.get("numpy.random"):  # unlike `random`, it keeps its seed across a fork
            random.seed()

    def retire(self, pid: int) -> None:
        """Have an idle worker exit. The processes that its steps have left running may go on."""
        if pid in self._addresses:
            self._retired[pid] = time.monotonic()
            with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
                connection.connect(self._addresses[pid])

    def send_signal(self, pid: int, number: int) -> None:
        if pid in self._addresses or pid in self._interrupted:
            (self._interrupted.add if number == signal.SIGINT else self._interrupted.discard)(pid)
            with suppress(OSError):
                os.killpg(pid, number)

    def exit_code(self, pid: int) -> int | None:
        """None while the worker lives. It is told only once."""
        return None if pid in self._addresses else self._exit_codes.pop(pid, 0)

    def is_alive(self, pid: int) -> bool:
        return pid in self._addresses

    def is_retiring(self) -> bool:
        """Whether a worker is likely to exit in a moment."""
        return any(time.monotonic() - since < _EXIT_SECONDS for since in self._retired.values())

    def _reap(self) -> None:
        for pid in list(self._addresses):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if not ended:
                if time.monotonic() - self._retired.get(pid, math.inf) > _LINGER_SECONDS:
                    os.kill(pid, signal.SIGKILL)  # a thread that a step has left keeps it alive
                continue
            if pid not in self._retired:
                self.send_signal(pid, signal.SIGKILL)
                self._exit_codes[pid] = os.waitstatus_to_exitcode(status)
            self._retired.pop(pid, None)
            Path(self._addresses.pop(pid)).unlink(missing_ok=True)
        for pid in list(self._interrupted):
            try:
                os.killpg(pid, 0)
            except OSError:  # the group is empty, and its id may go to another
                self._interrupted.discard(pid)


def preload(libraries: Mapping[str, Sequence[str]], project: Collection[str]) -> None:
    """Import each package's modules in a child, which takes over if it can still be forked safely."""
    for modules in libraries.values():
        if all(name in sys.modules for name in modules):
            continue
        verdict, tell = os.pipe()
        if pid := os.fork():
            os.close(tell)
            if os.read(verdict, 1):
                os._exit(0)
            os.close(verdict)
            os.waitpid(pid, 0)
            continue
        for name in modules:
            with suppress(Exception, SystemExit):
                import_module(name)
        if not sys.modules.keys().isdisjoint(project) or _has_threads():
            os._exit(0)
        os.write(tell, b"1")
        os.close(tell)
        os.close(verdict)


def _has_threads() -> bool:
    """A worker would lack them, and might wait for them for ever. Some libraries stop theirs for a fork."""
    if (pid := os.fork()) == 0:
        os._exit(0)
    os.waitpid(pid, 0)
    names = []
    for path in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):
            names.append(path.read_text().strip())
    return threading.active_count() > 1 or sum(name != _HARMLESS_THREAD for name in names) > 1


def work(listener: socket.socket) -> None:
    """Each connection brings a function to call with it. One that brings nothing retires the worker."""
    while True:
        with Connection(listener.accept()[0].detach()) as connection:
            try:
                message = connection.recv_bytes()
            except EOFError:
                return
            try:
                function, arguments = pickle.loads(message)
            except Exception:
                connection.send(traceback.format_exc())
                continue
            function(connection, *arguments)


def main() -> None:
    daemon: Connection[object, tuple[str, tuple[object, ...]]] = Connection(int(sys.argv[1]))
    gc.disable()
    is_last = False
    while not is_last:
        try:
            request = pickle.loads(daemon.recv_bytes())
        except (EOFError, OSError):  # the project did not load, or builds no repository with workers
            return
        daemon_pid, environment, folder, sys.path[:], sys.argv[:], libraries, project, is_last = request
        os.environ.update(environment)  # what the project has set for its libraries
        os.chdir(folder)
        preload(libraries, project)
    gc.freeze()  # so that a worker's collections neither walk nor copy the libraries' objects
    gc.enable()
    if listener := ForkServer(daemon, daemon_pid).serve():
        with suppress(KeyboardInterrupt):
            work(listener)


if __name__ == "__main__":
    main()
