"""JSON values in rivers' key-value store."""

import json
import os
from typing import Any

import rivers as rs

PREFIX = "rivers-dagster/v1"
"""Starts every key that this package writes."""

DEFAULT_LOCATION = "default"


def code_location() -> str:
    """rivers scopes runs and events by this id, but all code locations share the key-value store."""
    return os.environ.get("RIVERS_CODE_LOCATION_ID") or DEFAULT_LOCATION


def read(storage: rs.Storage, key: str, default: Any = None) -> Any:
    stored = storage.kv_get(f"{PREFIX}/{key}")
    return json.loads(stored) if stored else default


def write(storage: rs.Storage, key: str, value: object) -> None:
    storage.kv_set(f"{PREFIX}/{key}", json.dumps(value).encode())
