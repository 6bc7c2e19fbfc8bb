"""A requested run, as it is kept in rivers' storage.

A rivers run has no place for a request's run key, tags or run config. So the request is stored by itself, and
the run's launch document names it. A re-execution copies that document, and so finds the same request.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import rivers as rs

from rivers_dagster.host.storage import key_values

REQUEST_ENTRY = "rivers-dagster/request"
"""In a launch document, the metadata entry that holds the request's id."""

RunConfig = Mapping[str, Any]


@dataclass(frozen=True)
class StoredRunRequest:
    job_name: str | None = None
    assets: Sequence[str] | None = None
    """None for all of the job's."""
    partition_key: str | None = None
    """rivers' key, as JSON."""
    run_key: str | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    run_config: RunConfig | None = None
    launch_document: Mapping[str, Any] | None = None
    """For the retry of a run that was launched by hand. It names assets by their keys."""
    id: str = ""
    """`<batch>#<index>`, once the request is stored."""

    @property
    def rivers_key(self) -> rs.PartitionKey | None:
        return rs.PartitionKey.from_json(self.partition_key) if self.partition_key else None


@dataclass(frozen=True)
class RequestBatch:
    """What one tick asked for."""

    created: int
    """In nanoseconds."""
    requests: Sequence[StoredRunRequest]
    partition_changes: Sequence[tuple[bool, str, Sequence[str]]] = ()
    """Whether the keys are added or deleted, the name of the dynamic partitions, and the keys."""

    def save(self, storage: rs.Storage, name: str) -> None:
        key_values.write(storage, f"batch/{name}", asdict(self))

    @staticmethod
    def load(storage: rs.Storage, name: str) -> "RequestBatch | None":
        if (stored := key_values.read(storage, f"batch/{name}")) is None:
            return None
        requests = [StoredRunRequest(**fields) for fields in stored["requests"]]
        return RequestBatch(stored["created"], requests, stored["partition_changes"])


def request_id(record: rs.RunRecord) -> str | None:
    entries = (asset.get("metadata") or {} for asset in (record.config or {}).get("assets", {}).values())
    return next((str(each[REQUEST_ENTRY]) for each in entries if REQUEST_ENTRY in each), None)


class RequestReader:
    """A tick can ask for thousands of runs, so the last few batches are kept in memory."""

    def __init__(self) -> None:
        self._batches: dict[str, dict[str, StoredRunRequest]] = {}

    def get(self, storage: rs.Storage, request_id: str) -> StoredRunRequest | None:
        name = request_id.rpartition("#")[0]
        if (requests := self._batches.get(name)) is None:
            batch = RequestBatch.load(storage, name)
            requests = {request.id: request for request in batch.requests} if batch else {}
            self._batches = {**dict(list(self._batches.items())[-7:]), name: requests}
        return requests.get(request_id)
