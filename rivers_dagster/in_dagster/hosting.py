"""What user code gets from rivers while it runs, taken from Dagster: a log, and storage."""

import logging
from base64 import b64decode, b64encode
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dagster as dg

from rivers_dagster.engines.rivers.lending import storage_lent
from rivers_dagster.engines.rivers.slices import Session

_KV_PREFIX = "rivers-dagster/v1/kv/"


def folder(instance: dg.DagsterInstance, name: str) -> Path:
    return Path(instance.storage_directory(), "rivers-v1", name)


@contextmanager
def hosted(
    session: Session,
    instance: Callable[[], dg.DagsterInstance],
    log: logging.Logger,
    names: Collection[str],
    scrub: Callable[[str], str],
) -> Iterator[None]:
    """`names` are those of the assets, tasks or triggers whose `context.log` goes to `log`."""
    logger, relay = logging.getLogger("code-repo"), _Relay(log, names, scrub)
    logger.addHandler(relay)
    try:
        with storage_lent(session.repository.source, _Storage(session, instance)):
            yield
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


class _Storage:
    """`repo.storage`. What user code writes to it lasts, in the Dagster instance."""

    def __init__(self, session: Session, instance: Callable[[], dg.DagsterInstance]) -> None:
        self._session = session
        self._instance = instance

    def add_dynamic_partitions(self, partitions_def_name: str, partition_keys: list[str]) -> None:
        self._session.storage.add_dynamic_partitions(partitions_def_name, partition_keys)  # Checks the keys.
        self._instance().add_dynamic_partitions(partitions_def_name, partition_keys)

    def delete_dynamic_partition(self, partitions_def_name: str, partition_key: str) -> None:
        self._instance().delete_dynamic_partition(partitions_def_name, partition_key)

    def get_dynamic_partitions(self, partitions_def_name: str) -> list[str]:
        return list(self._instance().get_dynamic_partitions(partitions_def_name))

    def has_dynamic_partition(self, partitions_def_name: str, partition_key: str) -> bool:
        return self._instance().has_dynamic_partition(partitions_def_name, partition_key)

    def kv_get(self, key: str) -> bytes | None:
        found = self._instance().daemon_cursor_storage.get_cursor_values({_KV_PREFIX + key})
        return b64decode(found[_KV_PREFIX + key]) if found else None

    def kv_set(self, key: str, value: bytes) -> None:
        self._instance().daemon_cursor_storage.set_cursor_values(
            {_KV_PREFIX + key: b64encode(value).decode()}
        )

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f"repo.storage.{name} is not available under Dagster, which keeps the history of runs and assets "
            "itself. Dynamic partitions, kv_get and kv_set are."
        )
