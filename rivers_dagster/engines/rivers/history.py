"""The runs and asset events in rivers' storage."""

import re
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import rivers as rs

from rivers_dagster.engines.history_records import HistoryReader, PastEvent, PastRun
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import Graph
from rivers_dagster.host.names import SEPARATOR
from rivers_dagster.host.partitions.definitions import key_texts
from rivers_dagster.host.runs.run_requests import RequestReader, request_id
from rivers_dagster.host.storage.reported_events import is_placeholder
from rivers_dagster.host.storage.run_records import PARENT_TAG, runs_since

_UPDATES = ("Materialization", "Observation")
_CONDITION_TAG = "dagster/auto_materialize"


@contextmanager
def open_history(source: object, graph: Graph) -> Iterator[HistoryReader]:
    """An embedded store admits one process and is written to when opened, so a copy of it is read."""
    if isinstance(source, rs.Storage):
        yield _Reader(source, graph)
        return
    try:
        if "://" in str(source):
            yield _Reader(rs.Storage.connect(str(source)), graph)
            return
        with TemporaryDirectory(prefix="rivers-dagster-", ignore_cleanup_errors=True) as scratch:
            copy = shutil.copytree(Path(str(source)).expanduser(), Path(scratch, "store"))
            yield _Reader(rs.Storage.embedded(str(copy)), graph)
    except (rs.exceptions.StorageError, OSError) as error:
        message = f"rivers' storage at {source} cannot be read: {error}"
        raise RiversDagsterError(re.sub(r"://[^/\s]*@", "://", message)) from None


class _Reader:
    def __init__(self, storage: rs.Storage, graph: Graph) -> None:
        self._storage, self._graph, self._requests = storage, graph, RequestReader()
        stored = {record.asset_key for record in storage.get_asset_records()}
        self._names = {key: key if key in stored else key.replace("/", SEPARATOR) for key in graph.assets}
        self._keys = {name: key for key, name in self._names.items()}

    def events(self, key: str) -> Iterator[PastEvent]:
        """rivers has no cursor, so each further page reads a longer list."""
        given: set[str] = set()
        limit = 256
        while True:
            events = self._storage.get_events_for_asset(self._names[key], limit)
            for event in events:
                if event.event_type in _UPDATES and event.id not in given and not is_placeholder(event):
                    for partition in self._partitions([key], event.partition_key):
                        at, is_observation = event.timestamp / 1e9, event.event_type == "Observation"
                        yield PastEvent(at, event.run_id, partition, event.data_version, is_observation)
            if len(events) < limit:
                return
            given.update(event.id for event in events)
            limit *= 8

    def partitions_before(self, key: str, moment: float) -> Collection[str]:
        return {event.partition for event in self.events(key) if event.partition and event.at < moment}

    def runs(self, since: float) -> Iterator[PastRun]:
        records = {each.run_id: each for each in runs_since(self._storage, int(since * 1e9) - 1)}
        parents = {dict(record.tags).get(PARENT_TAG) for record in records.values()}
        for record in records.values():
            if record.run_id in parents or record.action not in (None, "observe"):
                continue  # Its parts are runs of their own, or it only records an event.
            whole = records.get(dict(record.tags).get(PARENT_TAG, ""), record)
            request = (name := request_id(whole)) and self._requests.get(self._storage, name)
            tags = {**dict(whole.tags), **(request.tags if request else {})}
            assets = [self._keys[name] for name in record.node_names if name in self._keys]
            yield PastRun(
                record.run_id,
                whole.start_time / 1e9,
                record.start_time / 1e9,
                record.end_time / 1e9 if record.end_time else None,
                whole.launched_by.kind == "condition" or _CONDITION_TAG in tags,
                assets,
                self._partitions(assets, record.partition_key)[0],
                tags,
            )

    def failed_checks(self, key: str) -> Iterator[tuple[str, str]]:
        return iter(())

    def _partitions(self, keys: Iterable[str], stored: rs.PartitionKey | None) -> Sequence[str | None]:
        """As Dagster names them, by the first of these assets that is partitioned."""
        assets = self._graph.assets
        partitions = next((found for key in keys if (found := assets[key].partitions)), None)
        return (key_texts(partitions, [stored]) if partitions and stored else None) or [None]
