"""The controls of clock.c."""

import ctypes
import os
import struct
import time
from datetime import UTC, datetime
from pathlib import Path

FILE = "CONFORMANCE_CLOCK"
_SETTING = struct.Struct("3q")


def seconds(text):
    """An ISO time, in UTC unless it says otherwise."""
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def create(path, now):
    path.write_bytes(bytes(8) + 2 * _SETTING.pack(time.monotonic_ns(), int(seconds(now) * 1e9), 1))


def follow():
    """A fork calls this to take the clock that its environment names. A new program does so by itself."""
    if FILE in os.environ:
        ctypes.CDLL(None).conformance_follow()


def move(to, slowness=1):
    assert FILE in os.environ, "A case that moves the clock must set NOW."
    with Path(os.environ[FILE]).open("r+b", buffering=0) as file:
        spare = 1 - struct.unpack("q", file.read(8))[0]
        file.seek(8 + spare * _SETTING.size)
        file.write(_SETTING.pack(time.monotonic_ns(), int(to * 1e9), slowness))
        file.seek(0)
        file.write(struct.pack("q", spare))
