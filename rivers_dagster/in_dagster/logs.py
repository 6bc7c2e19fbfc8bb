"""Passing the log records of user code to Dagster's event log, also from rivers' worker processes.

The workers import this module, so it does not import Dagster.
"""

import json
import logging
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile

from rivers_dagster.engines.rivers.thread_overrides import ThreadOverrides
from rivers_dagster.engines.rivers.worker_pool import worker_calls_wrapped
from rivers_dagster.launch.output_masking import masked_output, polling
from rivers_dagster.launch.scrubbing import Scrubber

Log = Callable[[int, str], object]

_CONTEXT_LOGGER = "code-repo"
_DAGSTER_LOGGERS = ("dagster", "alembic")

_relays = ThreadOverrides["_Relay"]()
_emitting = threading.local()


@contextmanager
def logs_relayed(log: Log, names: Collection[str], scrubber: Scrubber) -> Iterator[None]:
    """Send to `log` the `context.log` of `names`, and what other loggers say from INFO up, as rivers prints.

    Secrets are masked there, and on stdout and stderr.
    """
    root, relay = logging.getLogger(), _Relay(log, names, scrubber)
    # rivers lowers the root logger's level on import, but only if no handler was there first.
    level, own = root.level, logging.getLogger(_CONTEXT_LOGGER)
    for logger, wanted in ((root, min(level, logging.INFO)), (own, logging.DEBUG)):
        if logger.level != wanted:  # Setting a level visits every logger.
            logger.setLevel(wanted)
    root.handlers = [relay, *root.handlers]
    try:
        with masked_output(scrubber), _relays.set(None, relay):
            yield
    finally:
        root.handlers = [each for each in root.handlers if each is not relay]
        if level > logging.INFO:
            root.setLevel(level)


class _Relay(logging.Handler):
    def __init__(self, log: Log, names: Collection[str], scrubber: Scrubber) -> None:
        super().__init__()
        self._log = log
        self._names = tuple(names)
        self._scrubber = scrubber

    def filter(self, record: logging.LogRecord) -> bool:
        """Other steps may be running in other threads, and storing an event may log in turn."""
        if getattr(_emitting, "is_on", False):
            return False
        package = record.name.partition(".")[0]
        if package == _CONTEXT_LOGGER:  # The logger is `code-repo.<kind>.<name>`.
            return record.name.split(".", 2)[-1].startswith(self._names)
        return (
            record.levelno >= logging.INFO and package not in _DAGSTER_LOGGERS and _relays.get(None) is self
        )

    def emit(self, record: logging.LogRecord) -> None:
        try:
            text = self._scrubber.text(self.format(record))
        except Exception:  # A log call with the wrong arguments must not fail the step.
            self.handleError(record)
            return
        # rivers' own handler comes next, and prints the record into the step's compute log.
        record.msg, record.args, record.exc_info, record.exc_text = text, None, None, None
        _emitting.is_on = True
        try:
            self._log(min(max(record.levelno // 10 * 10, logging.DEBUG), logging.CRITICAL), text)
        finally:
            _emitting.is_on = False


@contextmanager
def worker_logs_relayed(log: Log, scrubber: Scrubber) -> Iterator[None]:
    """Workers append their masked records to a file, one JSON line each, which a thread here follows."""
    with NamedTemporaryFile(prefix="rivers-dagster-logs-") as file:
        unread = b""

        def forward() -> None:
            nonlocal unread
            *lines, unread = (unread + file.read()).split(b"\n")
            for line in lines:
                log(*json.loads(line))

        try:
            with worker_calls_wrapped(partial(_call_in_worker, file.name, scrubber)), polling(forward):
                yield
        finally:
            forward()


def _call_in_worker(path: str, scrubber: Scrubber, function: Callable[..., object], *given: object) -> object:
    with Path(path).open("ab", buffering=0) as file:

        def log(level: int, text: str) -> None:
            file.write(f"{json.dumps([level, text])}\n".encode())

        with logs_relayed(log, [""], scrubber):
            return function(*given)
