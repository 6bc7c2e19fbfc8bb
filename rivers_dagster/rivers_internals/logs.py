"""The logging handler through which rivers keeps a step's log."""

import logging
import os
from functools import partial


def is_dropped(level: int) -> bool:
    """rivers keeps no debug records, and `RUST_LOG` can make it drop the rest."""
    return level <= logging.DEBUG or "RUST_LOG" in os.environ


def log_handlers() -> list[logging.Handler]:
    """Importing rivers adds one to the root logger, and it has no public name."""
    return [handler for handler in logging.root.handlers if type(handler).__name__ == "HostHandler"]


def keep_tracebacks() -> None:
    """rivers' handler takes only a record's message, so `log.exception` would show no error."""
    for handler in log_handlers():
        handler.emit = partial(_emit_formatted, handler)  # type: ignore[method-assign]


def _emit_formatted(handler: logging.Handler, record: logging.LogRecord) -> None:
    if record.exc_info or record.stack_info:
        record = logging.makeLogRecord(vars(record) | {"msg": logging.Formatter().format(record), "args": ()})
    type(handler).emit(handler, record)
