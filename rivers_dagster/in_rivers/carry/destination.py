"""Opening rivers' storage, and keeping users from losing it to `rivers dev`."""

import re
from pathlib import Path
from uuid import uuid4

import rivers as rs

from rivers_dagster.compat.dynamic import PREFIX
from rivers_dagster.engines.rivers.seeding import dev_storage_path
from rivers_dagster.errors import RiversDagsterError

_ACCOUNT = "RIVERS_SURREAL_USERNAME and RIVERS_SURREAL_PASSWORD"


def open_embedded(path: Path, create: bool) -> rs.Storage | None:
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
        return rs.Storage.embedded(str(path))
    except rs.exceptions.StorageError as error:
        raise RiversDagsterError(
            f"The store in {path} cannot be opened: {error}.\nOnly one process can have it open at a time."
        ) from None


def _is_unused(path: Path) -> bool:
    """A kill while a store is being made leaves RocksDB's log, and nothing worth keeping."""
    return path.is_dir() and ((path / "LOG").is_file() or not any(path.iterdir()))


def connect(endpoint: str) -> rs.Storage:
    try:
        return rs.Storage.connect(endpoint)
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
