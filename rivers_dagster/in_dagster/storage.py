"""What user code finds at `repo.storage` under Dagster."""

from base64 import b64decode, b64encode
from collections.abc import Callable
from typing import Any

import dagster as dg
import rivers as rs

from rivers_dagster.engines.dagster.private_api import store_text, stored_text
from rivers_dagster.engines.rivers.slices import Session
from rivers_dagster.in_dagster.layout import Layout
from rivers_dagster.in_dagster.runs import Run

_KV_PREFIX = "rivers-dagster/v1/kv/"


class Storage:
    """The part of `rivers.Storage` that the Dagster instance can stand behind."""

    def __init__(self, layout: Layout, session: Session, instance: Callable[[], dg.DagsterInstance]) -> None:
        """A tick opens its instance only when asked for it."""
        self.layout = layout
        self.instance = instance
        self._session = session

    def add_dynamic_partitions(self, partitions_def_name: str, partition_keys: list[str]) -> None:
        self._session.storage.add_dynamic_partitions(partitions_def_name, partition_keys)  # Checks the keys.
        self.instance().add_dynamic_partitions(partitions_def_name, partition_keys)

    def delete_dynamic_partition(self, partitions_def_name: str, partition_key: str) -> None:
        self.instance().delete_dynamic_partition(partitions_def_name, partition_key)

    def get_dynamic_partitions(self, partitions_def_name: str) -> list[str]:
        return list(self.instance().get_dynamic_partitions(partitions_def_name))

    def has_dynamic_partition(self, partitions_def_name: str, partition_key: str) -> bool:
        return self.instance().has_dynamic_partition(partitions_def_name, partition_key)

    def get_materialized_partitions(self, asset_key: str) -> list[rs.PartitionKey]:
        scheme = self.layout.schemes.get(asset_key)
        keys = self.instance().get_materialized_partitions(self.layout.keys[asset_key]) if scheme else ()
        return [scheme.rivers_key(key) for key in sorted(keys) if scheme]

    def get_run(self, run_id: str) -> rs.RunRecord | None:
        run = self.instance().get_run_by_id(run_id)
        return None if run is None else Run(self.layout, self.instance(), run).record()

    def kv_get(self, key: str) -> bytes | None:
        found = stored_text(self.instance(), _KV_PREFIX + key)
        return None if found is None else b64decode(found)

    def kv_set(self, key: str, value: bytes) -> None:
        store_text(self.instance(), _KV_PREFIX + key, b64encode(value).decode())

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f"repo.storage.{name} is not available under Dagster, which keeps its own history. Dynamic "
            "partitions, get_materialized_partitions, get_run, kv_get and kv_set are."
        )
