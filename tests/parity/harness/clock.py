"""The controls of clock.c, for code that runs under `on_virtual_clock`."""

import ctypes
import os
import time
from pathlib import Path

PATIENCE = int(os.environ.get("PARITY_PATIENCE", 240))
"""Real seconds to wait for anything. Only a fault, never load, should use them up."""

_shim = ctypes.CDLL(None)


def start():
    """Tell the shim where rivers' code is."""
    import rivers._core

    library = str(Path(rivers._core.__file__).resolve())
    bounds = [
        int(address, 16)
        for line in Path("/proc/self/maps").read_text().splitlines()
        if line.endswith(library)
        for address in line.split()[0].split("-")
    ]
    _shim.virtual_start(ctypes.c_size_t(min(bounds)), ctypes.c_size_t(max(bounds)))


def set_time(moment):
    """Move the wall clock to an aware datetime. It never goes back."""
    _shim.virtual_set_wall(ctypes.c_int64(round(moment.timestamp() * 1e6) * 1000))


def run_timers(seconds):
    """Fire rivers' timers that are due within `seconds`, and wait for the work that they start."""
    _shim.virtual_jump(ctypes.c_int64(seconds * 10**9))
    settle()


def settle():
    """Wait until every other thread is asleep."""
    wait_for(_shim.virtual_is_idle, "the other threads to fall asleep")


def wait_for(check, what):
    """The first true result of `check()`."""
    deadline = time.monotonic() + PATIENCE
    pause = 0.0005
    while not (result := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {PATIENCE} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.3, 0.02)
    return result
