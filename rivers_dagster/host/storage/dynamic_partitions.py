"""Dynamic partition keys in rivers' storage, in the order and spelling that Dagster gives them."""

import json
import re
import warnings
from collections.abc import Iterable
from urllib.parse import quote, unquote

import rivers as rs

from rivers_dagster.host.storage.key_values import PREFIX as PREFIX

_ESCAPE = "%(?:2C|7C|25)"


def escape(key: str) -> str:
    """rivers refuses `,` and `|` in a key. Every other key stays as it is."""
    return re.sub(f"[,|]|(?={_ESCAPE})%", lambda found: quote(found[0]), key)


def unescape(key: str) -> str:
    return re.sub(_ESCAPE, lambda found: unquote(found[0]), key)


def get_keys(storage: rs.Storage, name: str) -> list[str]:
    """In the order in which they were added. Keys that rivers added by itself come last."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # that there are none yet
        present = dict.fromkeys(map(unescape, storage.get_dynamic_partitions(name)))
    order = json.loads(storage.kv_get(f"{PREFIX}/dynamic-order/{name}") or "[]")
    return list(dict.fromkeys(key for key in order if key in present) | present)


def add_keys(storage: rs.Storage, name: str, keys: Iterable[str]) -> None:
    known = dict.fromkeys(get_keys(storage, name))
    if new := [key for key in dict.fromkeys(keys) if key not in known]:
        storage.kv_set(f"{PREFIX}/dynamic-order/{name}", json.dumps([*known, *new]).encode())
        storage.add_dynamic_partitions(name, [escape(key) for key in new])
