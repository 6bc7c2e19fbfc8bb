"""The logging handler through which rivers keeps a step's log."""

import logging
import os


def is_dropped(level: int) -> bool:
    """rivers keeps no debug records, and `RUST_LOG` can make it drop the rest."""
    return level <= logging.DEBUG or "RUST_LOG" in os.environ


def log_handlers() -> list[logging.Handler]:
    """Importing rivers adds one to the root logger, and it has no public name."""
    return [handler for handler in logging.root.handlers if type(handler).__name__ == "HostHandler"]
