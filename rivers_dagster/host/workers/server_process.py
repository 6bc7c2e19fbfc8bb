"""Starting a fork server, and the daemon's end of its connection.

This module imports little, so that a server can load the engines while the daemon is still loading them.
"""

import os
import socket
import subprocess
import sys
import sysconfig
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import lru_cache
from importlib.metadata import distributions
from multiprocessing.connection import Connection
from typing import TypeVar, cast

from rivers_dagster.host.workers import fork_server

T = TypeVar("T")

SWITCH = "RIVERS_DAGSTER_WORKERS"
"""With `0`, steps stay in the daemon's process, where a debugger can reach them."""
GRACE_SECONDS = 5

_ENGINES = frozenset({"dagster", "rivers", "rivers_dagster"})
_LIBRARY_FOLDERS = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


class ServerProcess:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        own, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", fork_server.__file__, str(theirs.fileno())]
            # In a session of its own, Ctrl-C does not reach the runs that rivers is letting finish.
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()], start_new_session=True
            )
        threading.Thread(target=process.wait, daemon=True).start()
        self._connection: Connection[object, object] = Connection(own.detach())

    def preload(self, libraries: dict[str, list[str]], project: Collection[str], is_last: bool) -> None:
        state = os.getpid(), dict(os.environ), os.getcwd(), sys.path, sys.argv  # noqa: PTH109
        with suppress(OSError):  # `ask` finds out that it is gone
            self._connection.send((*state, libraries, project, is_last))

    def ask(self, method: Callable[..., T], *arguments: object) -> T | None:
        """None if the server is gone."""
        with self._lock, suppress(EOFError, OSError):
            self._connection.send((method.__name__, arguments))
            return cast(T, self._connection.recv())
        return None

    def wait(self, is_done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + GRACE_SECONDS
        while not is_done() and time.monotonic() < deadline:
            time.sleep(0.005)


_started_early: list[ServerProcess] = []


def start_early() -> None:
    """With the parts of the engines that this process has loaded, or has begun to load."""
    if serves_code_location():
        server, loaded = ServerProcess(), _libraries(())
        server.preload({name: loaded[name] for name in loaded if name in _ENGINES}, (), is_last=False)
        _started_early.append(server)


def start(package: str) -> ServerProcess:
    """With every library that this process has loaded. `package` is the project's own."""
    server = _started_early.pop() if _started_early else ServerProcess()
    project = {package, *_installed_from_source()}
    server.preload(_libraries(project), project, is_last=True)
    return server


def can_start_workers() -> bool:
    return hasattr(os, "fork") and os.environ.get(SWITCH) != "0"


def serves_code_location() -> bool:
    """Whether `rivers dev` or `rivers serve` has started this process or its parent."""
    return "RIVERS_MODULE" in os.environ and "RIVERS_RUN_ID" not in os.environ and can_start_workers()


def is_library(path: str) -> bool:
    """Whether the path is in the standard library or among the installed packages."""
    return path.startswith(_LIBRARY_FOLDERS)


def _libraries(project: Collection[str]) -> dict[str, list[str]]:
    """The modules that this process has loaded from each package that is not the project's."""
    found = defaultdict(list)
    for name, module in list(sys.modules.items()):
        package, file = name.partition(".")[0], getattr(module, "__dict__", {}).get("__file__") or ""
        if (is_library(file) or package in _ENGINES) and package not in project and "__main__" not in name:
            found["" if package in sys.stdlib_module_names else package].append(name)
    return dict(found)


@lru_cache(maxsize=1)
def _installed_from_source() -> frozenset[str]:
    """The packages that were installed from a folder or a repository, as a team's own code is."""
    own = (
        each
        for each in distributions()
        if each.read_text("direct_url.json") and (each.read_text("INSTALLER") or "").strip() != "conda"
    )
    files = (file for each in own for file in each.files or () if file.suffix == ".py")
    return frozenset(file.parts[0].removesuffix(".py") for file in files) - _ENGINES
