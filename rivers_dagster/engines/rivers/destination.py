"""Opening rivers' storage, and keeping users from losing it to `rivers dev`."""

import gc
import re
from pathlib import Path
from uuid import uuid4

import rivers as rs

from rivers_dagster.engines.rivers.seeding import dev_storage_path
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.storage.dynamic_partitions import PREFIX

_ACCOUNT = "RIVERS_SURREAL_USERNAME and RIVERS_SURREAL_PASSWORD"

EVENTS_IN_MEMORY = 20_000
"""An embedded store holds up to a gigabyte of recent writes until it is closed, and has no setting for it."""


class Destination:
    """The only lasting holder of the storage, which closes when nothing refers to it."""

    def __init__(self, storage: rs.Storage, path: Path | None = None) -> None:
        self.storage = storage
        self._path = path
        self.events = 0
        """Written since it was opened."""

    @property
    def is_full(self) -> bool:
        return self._path is not None and self.events >= EVENTS_IN_MEMORY

    def reopen(self) -> None:
        del self.storage
        gc.collect()
        self.storage, self.events = rs.Storage.embedded(str(self._path)), 0


def open_embedded(path: Path, create: bool) -> Destination | None:
    """None if there is no store yet and none is to be made."""
    if path.resolve() == dev_storage_path() or path.resolve().parts[-2:] == (".rivers", "storage"):
        raise RiversDagsterError(
            f"`rivers dev` uses {path} and deletes it when it exits. Choose another folder, or an endpoint."
        )
    is_store = (path / "CURRENT").is_file()
    if path.exists() and not is_store and not _is_unused(path):
        raise RiversDagsterError(f"{path} is neither a rivers store nor an empty folder.")
    if not (is_store or create):
        return None
    try:
        return Destination(rs.Storage.embedded(str(path)), path)
    except rs.exceptions.StorageError as error:
        raise RiversDagsterError(
            f"The store in {path} cannot be opened: {error}.\nOnly one process can have it open at a time."
        ) from None


def _is_unused(path: Path) -> bool:
    """A kill while a store is being made leaves RocksDB's log, and nothing worth keeping."""
    return path.is_dir() and ((path / "LOG").is_file() or not any(path.iterdir()))


def connect(endpoint: str) -> Destination:
    try:
        return Destination(rs.Storage.connect(endpoint))
    except rs.exceptions.StorageError as error:
        message = (
            f"rivers cannot connect to {endpoint}: {error}.\nAn endpoint looks like ws://host:8000. "
            f"To sign in, set {_ACCOUNT} to a user of the database, and RIVERS_SURREAL_NAMESPACE and "
            "RIVERS_SURREAL_DATABASE unless they are 'rivers' and 'main'."
        )
        raise RiversDagsterError(re.sub(r"://[^/\s]*@", "://", message)) from None


def require_writable(storage: rs.Storage) -> None:
    """SurrealDB drops the writes of a user who may only read, and reports no error."""
    key, token = f"{PREFIX}/carry-probe", uuid4().bytes
    storage.kv_set(key, token)
    if storage.kv_get(key) != token:
        raise RiversDagsterError(
            f"rivers' storage takes no writes from this user. Set {_ACCOUNT} to one with the role EDITOR "
            "or OWNER."
        )
