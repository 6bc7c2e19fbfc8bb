"""The stored form of an automation sensor's state: its format version, a colon, and compressed JSON."""

import base64
import json
import zlib
from collections.abc import Mapping
from typing import Any

from rivers_dagster.errors import RiversDagsterError

VERSION = 1

State = dict[str, Any]


def pack(header: Mapping[str, object], entries: Mapping[str, str]) -> str:
    """`entries` holds the JSON text of each asset's and check's entry, with its key."""
    text = f'{json.dumps(header)[:-1]}, "entries": {{{",".join(entries.values())}}}}}'
    return f"{VERSION}:{base64.b64encode(zlib.compress(text.encode(), 1)).decode()}"


def entry_text(key: str, entry: Mapping[str, object]) -> str:
    return json.dumps({key: entry}, separators=(",", ":"))[1:-1]


def unpack(stored: str) -> State:
    version, _, data = stored.partition(":")
    if version != str(VERSION):
        raise RiversDagsterError(
            f"This sensor's state has format {version[:20]!r}, and this release reads format {VERSION}. "
            "Install the release that wrote it, or a later one."
        )
    state: State = json.loads(zlib.decompress(base64.b64decode(data)))
    return state
