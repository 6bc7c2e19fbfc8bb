"""Which process executes a run, and whether that process still lives.

A process on this machine is alive while it holds the lock on its file. One that is elsewhere is alive while
its heartbeat goes on. Storage that is not a server is open in one process only, so every other is gone.
"""

import atexit
import os
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from uuid import UUID, uuid4

import rivers as rs

from rivers_dagster.host.storage import key_values
from rivers_dagster.host.storage.run_records import UNFINISHED

if sys.platform != "win32":
    import fcntl

HEARTBEAT_SECONDS = 10
SILENCE_SECONDS = 180
"""After so long without a heartbeat, a process elsewhere is taken for dead."""

_EXITED = "exited"


@dataclass(frozen=True)
class Claim:
    process: str
    began: float | None
    """When the run's first step did. None while none of the project's code has run for it."""


def this_process() -> str:
    return _token(os.getpid())


@cache
def _token(pid: int) -> str:
    return uuid4().hex


def _lock_file(process: str) -> Path:
    return Path(tempfile.gettempdir(), f"rivers-dagster-{UUID(process).hex}.lock")


@cache
def _hold_lock(process: str) -> None:
    """A forked child does not inherit this kind of lock."""
    if sys.platform != "win32":
        fcntl.lockf(os.open(_lock_file(process), os.O_RDWR | os.O_CREAT, 0o600), fcntl.LOCK_EX)
        atexit.register(_remove_lock, process)


def _remove_lock(process: str) -> None:
    if process == this_process():
        _lock_file(process).unlink(missing_ok=True)


def _is_lock_held(process: str) -> bool | None:
    """None if the process has no lock here."""
    if sys.platform == "win32":
        return None
    try:
        with _lock_file(process).open("r+") as file:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:
        return None
    return False


def claim_of(storage: rs.Storage, run_id: str) -> Claim | None:
    stored = key_values.read(storage, f"owner/{run_id}")
    return Claim(**stored) if stored else None


class Ownership:
    """The claims of this process, and the heartbeat that goes on while any of their runs does."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._claimed: set[str] = set()
        self._heartbeat: threading.Thread | None = None
        self._exiting = threading.Event()

    def claim(self, storage: rs.Storage, run_id: str, began: float | None) -> None:
        if storage.type == rs.StorageType.Remote:
            _hold_lock(this_process())
            with self._lock:
                self._claimed.add(run_id)
                if self._heartbeat is None:
                    self._heartbeat = threading.Thread(target=self._beat, args=(storage,), daemon=True)
                    self._heartbeat.start()
                    atexit.register(self._exit)
        key_values.write(storage, f"owner/{run_id}", asdict(Claim(this_process(), began)))

    def _beat(self, storage: rs.Storage) -> None:
        while not self._exiting.wait(HEARTBEAT_SECONDS):
            with suppress(rs.exceptions.StorageError):  # the next beat tries again
                beat(storage)
                runs = ((each, storage.get_run(each)) for each in self._claimed.copy())
                ended = {each for each, run in runs if run is None or run.status not in UNFINISHED}
                with self._lock:
                    self._claimed -= ended
                    if not self._claimed:
                        self._heartbeat = None
                        atexit.unregister(self._exit)
                        return
        with suppress(rs.exceptions.StorageError):
            key_values.write(storage, f"process/{this_process()}", _EXITED)

    def _exit(self) -> None:
        self._exiting.set()
        if heartbeat := self._heartbeat:
            heartbeat.join(2)


def beat(storage: rs.Storage) -> None:
    if storage.type == rs.StorageType.Remote:
        _hold_lock(this_process())
        key_values.write(storage, f"process/{this_process()}", time.time())


class Liveness:
    """Silence is timed by this process's own clock, as that of another machine may be wrong."""

    def __init__(self, storage: rs.Storage) -> None:
        self._storage = storage
        self._heard: dict[str, tuple[object, float]] = {}

    def living_daemons(self, location: str) -> dict[str, float]:
        """The processes that serve a code location, and when each daemon started."""
        daemons: dict[str, float] = key_values.read(self._storage, f"daemons/{location}", {})
        return {process: start for process, start in daemons.items() if self.is_alive(process)}

    def add_daemon(self, location: str, start: float) -> None:
        beat(self._storage)
        key_values.write(
            self._storage, f"daemons/{location}", self.living_daemons(location) | {this_process(): start}
        )

    def is_alive(self, process: str) -> bool:
        if process == this_process():
            return True
        if self._storage.type != rs.StorageType.Remote:
            return False
        if (held := _is_lock_held(process)) is not None:
            return held
        latest, now = key_values.read(self._storage, f"process/{process}"), time.monotonic()
        if process not in self._heard or self._heard[process][0] != latest:
            self._heard[process] = latest, now
        return latest != _EXITED and now - self._heard[process][1] < SILENCE_SECONDS
