"""Fresh processes that cost no imports: a server imports the libraries once, and forks on request.

The server starts no thread and never sees a project, so each fork is like a new interpreter. Any process
can ask it for one, as a daemon does for each run.
"""

import gc
import importlib
import os
import signal
import subprocess
import sys
import time
import traceback
from contextlib import contextmanager, suppress
from multiprocessing.connection import Client, Listener
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[3]
ADDRESS = "CONFORMANCE_FORK_SERVER"
LIFETIME = 500
"""The seconds that a case may take."""


@contextmanager
def server(address, modules, environment):
    command = [sys.executable, "-m", __name__, str(address), *modules]
    with subprocess.Popen(command, cwd=ROOT, env=environment) as process:
        try:
            yield
        finally:
            process.kill()


class Fork:
    """Calls a function in a new process, with that environment and folder. Its output goes to `log`."""

    def __init__(self, function, *args, log, environment=None, folder=None):
        environment = dict(environment or os.environ)
        self._connection = _connect(environment[ADDRESS])
        self._connection.send((environment, folder or Path.cwd(), log))
        self._connection.send((function, args))
        self.pid = self._connection.recv()

    def result(self, seconds=None):
        """What the function returned. Raises `ChildProcessError` if it raised, died or took too long."""
        try:
            if not self._connection.poll(seconds):
                raise ChildProcessError(f"The process had not ended after {seconds} s.")
            value, error = self._connection.recv()
        except (EOFError, ConnectionError):
            raise ChildProcessError("The process died.") from None
        if error:
            raise ChildProcessError(error)
        return value

    def is_alive(self):
        return not self._connection.poll()


def kill_tree(pid):
    """Returns the seconds of CPU that the process and its descendants had used."""
    seconds = 0
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                seconds += sum(each.cpu_times()[:4])
                each.kill()
    return seconds


def end_all(folder):
    """End each fork whose log is in or below that folder, with all that it started. Returns their CPU."""
    seconds = 0
    for noted in folder.rglob("*.pid"):
        pid = int(noted.stem)
        with suppress(ProcessLookupError, FileNotFoundError, psutil.NoSuchProcess):
            # Its id may since have gone to another process.
            if not psutil.pid_exists(pid) or noted.read_text() == _start_of(pid):
                seconds += kill_tree(pid)
                os.killpg(pid, signal.SIGKILL)
        noted.unlink(missing_ok=True)
    return seconds


def _start_of(pid):
    return f"{psutil.Process(pid).create_time() - psutil.boot_time():.2f}"


def _connect(address):
    deadline = time.monotonic() + 300
    while True:
        try:
            return Client(address)
        except (FileNotFoundError, ConnectionRefusedError):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def _serve(address, *modules):
    session = os.getppid()
    with Listener(address, backlog=64) as listener:
        for module in modules:
            importlib.import_module(module)
        gc.freeze()
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        # A test session that is killed cannot end this process.
        signal.signal(signal.SIGALRM, lambda *_: os.getppid() == session or os._exit(0))
        signal.setitimer(signal.ITIMER_REAL, 5, 5)
        while True:
            with listener.accept() as connection:
                if not os.fork():
                    try:
                        _work(connection)
                    finally:
                        os._exit(0)


def _work(connection):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    environment, folder, log = connection.recv()
    os.setsid()
    log.with_name(f"{os.getpid()}.pid").write_text(_start_of(os.getpid()))
    output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(output, 1)
    os.dup2(output, 2)
    sys.stdout.reconfigure(line_buffering=True)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    # As under `python -c`, a worker that this process spawns has no main module to import.
    sys.modules["__main__"] = type(sys)("__main__")
    function, args = connection.recv()
    connection.send(os.getpid())
    try:
        from tests.conformance.harness import clock

        clock.follow()
        answer = function(*args), None
    except BaseException:
        answer = None, traceback.format_exc()
    connection.send(answer)
    time.sleep(LIFETIME)  # `end_all` finds this process's children through it


if __name__ == "__main__":
    _serve(*sys.argv[1:])
