"""Run a function in a fresh process whose clock the harness controls."""

import atexit
import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import cloudpickle
import pytest

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
LOG_LEVELS = "error,rivers::daemon=info"


class VirtualClockError(Exception):
    """The function raised, or its process died. The message has the traceback and the end of the log."""


def on_virtual_clock(function, *args, host_timezone="UTC", **kwargs):
    """Return `function(*args, **kwargs)`, called in a fork that has this process's environment and folder.

    The function, its arguments and its result travel by cloudpickle.
    """
    worker = _worker()
    # Only this process has the virtual clock, so steps stay in it.
    environment = {**os.environ, "TZ": host_timezone, "RIVERS_DAGSTER_WORKERS": "0"}
    with tempfile.TemporaryDirectory(prefix="parity-") as name:
        folder = Path(name)
        context = pickle.dumps((environment, Path.cwd(), [str(ROOT), *sys.path]))
        (folder / "job").write_bytes(context + cloudpickle.dumps((function, args, kwargs)))
        status = _submit(worker, folder)
        outcome = folder / "outcome"
        died = (None, f"The process ended with status {status!r}.")
        result, error = pickle.loads(outcome.read_bytes()) if outcome.exists() else died
        if error:
            log = folder / "log"
            raise VirtualClockError(f"{error}\n{log.read_text()[-4000:] if log.exists() else ''}")
        return result


def _submit(worker, folder):
    shared = [name for name in list(sys.modules) if name == "dagster" or name.startswith("rivers_dagster.")]
    shared = [name for name in shared if ".integrations." not in name]  # their SDKs may be a test's stand-ins
    try:
        print(json.dumps([str(folder), ["tests.parity.harness.rivers_player", *shared]]), file=worker.stdin)
        status = worker.stdout.readline()
    except BaseException:
        _discard(worker)  # its late answer would be taken for the next job's
        raise
    if not status:
        _discard(worker)
    return status.strip()


def _discard(worker):
    _worker.cache_clear()
    if worker.returncode is None:
        os.killpg(worker.pid, signal.SIGKILL)
        worker.communicate()


@cache
def _worker():
    settings = {"LD_PRELOAD": str(_shim()), "RUST_LOG": LOG_LEVELS, "NO_COLOR": "1"}
    worker = subprocess.Popen(
        [sys.executable, "-m", "tests.parity.harness.worker"],
        cwd=ROOT,
        env={**os.environ, **settings},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        bufsize=1,
        process_group=0,
    )
    atexit.register(_discard, worker)
    return worker


def find_compiler():
    """The C compiler. Without one the calling test is skipped, or in CI fails."""
    compiler = shutil.which(os.environ.get("CC", "cc")) if sys.platform == "linux" else None
    if not compiler:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("The live rivers tests need Linux and a C compiler, to build the virtual clock.")
    return compiler


@cache
def _shim():
    compiler = find_compiler()
    folder = tempfile.mkdtemp(prefix="parity-clock-")
    atexit.register(shutil.rmtree, folder)
    library = Path(folder) / "clock.so"
    subprocess.run([compiler, "-O2", "-shared", "-fPIC", HERE / "clock.c", "-o", library, "-ldl"], check=True)
    return library
