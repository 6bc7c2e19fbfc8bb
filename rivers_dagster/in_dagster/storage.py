"""`repo.storage` for user code under Dagster, backed by the Dagster instance."""

from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import dagster as dg
import rivers as rs

from rivers_dagster.engines.dagster.private_api import store_text, stored_text
from rivers_dagster.engines.rivers.slices import Session
from rivers_dagster.in_dagster.layout import Layout
from rivers_dagster.in_dagster.run_records import Run

_KV_PREFIX = "rivers-dagster/v1/kv/"


@dataclass
class Pending:
    """Changes that a tick sees as made, and that are handed to Dagster with its result and not stored."""

    partitions: dict[tuple[str, str], bool] = field(default_factory=dict)
    """Whether each key of each dynamic partitions definition is present."""
    values: dict[str, bytes] = field(default_factory=dict)
    asset_events: list[dg.AssetMaterialization | dg.AssetObservation] = field(default_factory=list)

    def partition_requests(self) -> list[dg.AddDynamicPartitionsRequest | dg.DeleteDynamicPartitionsRequest]:
        keys = defaultdict(list)
        for (name, key), is_present in self.partitions.items():
            keys[name, is_present].append(key)
        return [
            (dg.AddDynamicPartitionsRequest if is_present else dg.DeleteDynamicPartitionsRequest)(name, each)
            for (name, is_present), each in keys.items()
        ]


class Storage:
    """The part of `rivers.Storage` that the Dagster instance can stand behind."""

    def __init__(self, layout: Layout, session: Session, instance: Callable[[], dg.DagsterInstance]) -> None:
        """A tick opens its instance only when asked for it."""
        self.layout = layout
        self.instance = instance
        self._session = session
        self.pending: Pending | None = None

    def add_dynamic_partitions(self, partitions_def_name: str, partition_keys: list[str]) -> None:
        self._session.storage.add_dynamic_partitions(partitions_def_name, partition_keys)  # Checks the keys.
        if self.pending:
            self.pending.partitions |= {(partitions_def_name, key): True for key in partition_keys}
        else:
            self.instance().add_dynamic_partitions(partitions_def_name, partition_keys)

    def delete_dynamic_partition(self, partitions_def_name: str, partition_key: str) -> None:
        if self.pending:
            self.pending.partitions[partitions_def_name, partition_key] = False
        else:
            self.instance().delete_dynamic_partition(partitions_def_name, partition_key)

    def get_dynamic_partitions(self, partitions_def_name: str) -> list[str]:
        keys = dict.fromkeys(self.instance().get_dynamic_partitions(partitions_def_name), True)
        changes = self.pending.partitions if self.pending else {}
        keys |= {
            key: is_present for (name, key), is_present in changes.items() if name == partitions_def_name
        }
        return [key for key, is_present in keys.items() if is_present]

    def has_dynamic_partition(self, partitions_def_name: str, partition_key: str) -> bool:
        if self.pending and (partitions_def_name, partition_key) in self.pending.partitions:
            return self.pending.partitions[partitions_def_name, partition_key]
        return self.instance().has_dynamic_partition(partitions_def_name, partition_key)

    def get_materialized_partitions(self, asset_key: str) -> list[rs.PartitionKey]:
        scheme = self.layout.schemes.get(asset_key)
        keys = self.instance().get_materialized_partitions(self.layout.keys[asset_key]) if scheme else ()
        return [scheme.rivers_key(key) for key in sorted(keys) if scheme]

    def get_run(self, run_id: str) -> rs.RunRecord | None:
        run = self.instance().get_run_by_id(run_id)
        return None if run is None else Run(self.layout, self.instance(), run).record()

    def kv_get(self, key: str) -> bytes | None:
        if self.pending and key in self.pending.values:
            return self.pending.values[key]
        found = stored_text(self.instance(), _KV_PREFIX + key)
        return None if found is None else b64decode(found)

    def kv_set(self, key: str, value: bytes) -> None:
        if self.pending:
            self.pending.values[key] = value
        else:
            store_text(self.instance(), _KV_PREFIX + key, b64encode(value).decode())

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f"repo.storage.{name} is not available under Dagster, which keeps its own history. Dynamic "
            "partitions, get_materialized_partitions, get_run, kv_get and kv_set are."
        )
