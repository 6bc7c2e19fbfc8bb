"""Loading each side in a fork of a process that has imported the engines, which saves a second each time."""

import os
import pickle
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from rivers_dagster.verification import loader, snapshot
from tests.conformance.harness import forks

_PACKAGE = "rivers_dagster.verification"
_PRELOADED = {
    "dagster": [f"{_PACKAGE}.execution.on_dagster", "rivers_dagster.engines.dagster.graph"],
    "rivers": [f"{_PACKAGE}.execution.on_rivers", f"{_PACKAGE}.rehearsal.on_rivers", "rivers_dagster.compat"],
}


@contextmanager
def forked_sides():
    with ExitStack() as stack:
        sockets = Path(stack.enter_context(TemporaryDirectory()))
        fixed = {"TZ": "UTC", "PYTHONHASHSEED": "0"}

        @cache
        def address(engine):
            modules = [loader.__name__, *_PRELOADED[engine]]
            stack.enter_context(forks.server(sockets / engine, modules, os.environ | fixed))
            return str(sockets / engine)

        def run(task, folder):
            (folder / "task").write_bytes(pickle.dumps(task))
            is_port = task.side.overlay or b"import rivers" in task.side.reference.file.read_bytes()
            environment = os.environ | fixed | {forks.ADDRESS: address("rivers" if is_port else "dagster")}
            fork = forks.Fork(
                loader._main, folder, log=folder / "log", environment=environment, folder=folder
            )
            with suppress(ChildProcessError):  # the loader ends its process itself
                fork.result(forks.LIFETIME)
            return 0

        stack.enter_context(pytest.MonkeyPatch.context()).setattr(snapshot, "_run", run)
        yield
