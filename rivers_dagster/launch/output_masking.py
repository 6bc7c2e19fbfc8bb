"""Masking secrets in everything that a process writes to stdout and stderr.

This works on the file descriptors, so it covers prints, subprocesses and what rivers logs from Rust.
"""

import atexit
import codecs
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from tempfile import TemporaryFile

from rivers_dagster.launch.scrubbing import Scrubber

_POLL_SECONDS = 0.05

_lock = threading.Lock()
_scrubbers: list[Scrubber] = []
_redirections = ExitStack()


@contextmanager
def polling(poll: Callable[[], object], seconds: float = _POLL_SECONDS) -> Iterator[None]:
    """Call `poll` from a thread every `seconds`, until the block ends."""
    done = threading.Event()

    def loop() -> None:
        while not done.wait(seconds):
            poll()

    thread = threading.Thread(target=loop, name="rivers-dagster-poll", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextmanager
def masked_output(scrubber: Scrubber) -> Iterator[None]:
    """Several threads may be inside such blocks at once. With no secret to mask, nothing is redirected."""
    if not scrubber.has_secrets:
        yield
        return
    with _lock:
        _scrubbers.append(scrubber)
        if len(_scrubbers) == 1:
            for descriptor in (1, 2):
                _redirections.enter_context(_spool(descriptor, os.getpid()).redirected())
    try:
        yield
    finally:
        with _lock:
            _flush_streams()
            for descriptor in (1, 2):
                _spool(descriptor, os.getpid()).forward()
            if len(_scrubbers) == 1:
                _redirections.close()
            _scrubbers.remove(scrubber)


def _flush_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):  # It is missing or closed.
            stream.flush()


class _Spool:
    """A nameless file that takes a descriptor's output, which a thread masks and passes on.

    A pipe would deadlock once it is full, as rivers writes while it holds the GIL. The file stays open
    between blocks, as a subprocess that one step started may still be writing to it in the next.
    """

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._file = TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        atexit.register(self._file.close)
        self._offset = 0
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._unsent = ""
        self._original = -1
        self._lock = threading.Lock()

    @contextmanager
    def redirected(self) -> Iterator[None]:
        _flush_streams()
        self._original = os.dup(self._descriptor)
        os.dup2(self._file.fileno(), self._descriptor)
        try:
            with polling(self.forward):
                yield
        finally:
            os.dup2(self._original, self._descriptor)
            self.forward(is_last=True)
            os.close(self._original)
            self._offset = self._file.truncate(0)

    def forward(self, is_last: bool = False) -> None:
        with self._lock:
            size = os.fstat(self._file.fileno()).st_size
            data = os.pread(self._file.fileno(), max(size - self._offset, 0), self._offset)
            self._offset += len(data)
            if not (data or is_last):
                return
            text = self._unsent + self._decoder.decode(data, is_last)
            scrubbers = list(_scrubbers)
            for scrubber in scrubbers:
                text = scrubber.text(text)
            # A buffer may have been flushed in the middle of a secret.
            end = len(text) - (0 if is_last else max(each.partial_secret(text) for each in scrubbers))
            self._unsent = text[end:]
            with suppress(OSError), open(self._original, "wb", closefd=False) as original:
                original.write(text[:end].encode(errors="surrogateescape"))


@cache
def _spool(descriptor: int, _process: int) -> _Spool:
    return _Spool(descriptor)
