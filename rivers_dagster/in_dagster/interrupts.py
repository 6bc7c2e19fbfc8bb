"""Making Terminate stop a step. To rivers, Dagster's interrupt is one more error to retry."""

import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def on_interrupt(cancel: Callable[[], None]) -> Iterator[None]:
    """Call `cancel` when the process is interrupted, before the interrupt is raised."""
    previous = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(previous):
        yield
        return

    def handle(number: int, frame: FrameType | None) -> None:
        cancel()
        previous(number, frame)

    signal.signal(signal.SIGINT, handle)
    try:
        with _watching(cancel):
            yield
    finally:
        signal.signal(signal.SIGINT, previous)


@contextmanager
def _watching(cancel: Callable[[], None]) -> Iterator[None]:
    """Python runs no handler while rivers waits out a backoff, or for its workers. A thread can be told."""
    listener, bell = socket.socketpair()
    bell.setblocking(False)

    def watch() -> None:
        with listener:
            while numbers := listener.recv(64):
                if any(number in _SIGNALS for number in numbers):
                    cancel()

    previous = signal.set_wakeup_fd(bell.fileno())
    threading.Thread(target=watch, name="rivers-interrupts", daemon=True).start()
    try:
        yield
    finally:
        signal.set_wakeup_fd(previous)
        bell.close()
