"""What user code gets from rivers while it runs, taken from Dagster: a log, and storage."""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg

from rivers_dagster.engines.dagster.private_api import storage_folder
from rivers_dagster.engines.rivers.assembled import host_of
from rivers_dagster.engines.rivers.slices import Session
from rivers_dagster.engines.rivers.storage_override import storage_lent
from rivers_dagster.in_dagster.layout import Layout
from rivers_dagster.in_dagster.ported import PortedStorage
from rivers_dagster.in_dagster.storage import Storage


def folder(instance: dg.DagsterInstance, name: str) -> Path:
    return storage_folder(instance) / "rivers-v1" / name


@contextmanager
def hosted(
    layout: Layout,
    session: Session,
    instance: Callable[[], dg.DagsterInstance],
    log: logging.Logger,
    names: Collection[str],
    scrub: Callable[[str], str],
) -> Iterator[Storage]:
    """`names` are those of the assets, tasks or triggers whose `context.log` goes to `log`."""
    logger, relay = logging.getLogger("code-repo"), _Relay(log, names, scrub)
    storage = (PortedStorage if host_of(layout.repository) else Storage)(layout, session, instance)
    # rivers opens the root logger up when it is imported, and any library may close it again.
    logger.setLevel(logging.DEBUG)
    logger.addHandler(relay)
    try:
        with storage_lent(layout.repository.source, storage):
            yield storage
    finally:
        logger.removeHandler(relay)


class _Relay(logging.Handler):
    def __init__(self, log: logging.Logger, names: Collection[str], scrub: Callable[[str], str]) -> None:
        super().__init__()
        self._log = log
        self._names = tuple(names)
        self._scrub = scrub

    def emit(self, record: logging.LogRecord) -> None:
        # The logger is `code-repo.<kind>.<name>`, and other steps may be running in other threads.
        if record.name.split(".", 2)[-1].startswith(self._names):
            level = min(max(record.levelno // 10 * 10, logging.DEBUG), logging.CRITICAL)
            text = self._scrub(self.format(record))
            self._log.log(level, text)
            # rivers' own handler comes next, and prints the record into the step's compute log.
            record.msg, record.args, record.exc_info, record.exc_text = text, None, None, None
