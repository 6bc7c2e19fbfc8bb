"""`RiversAsset`, the argument of a `translate` function."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import dagster as dg


@dataclass(frozen=True, slots=True)
class RiversAsset:
    """An asset, an output of a multi-asset or a standalone task, for a translation to read."""

    name: str
    type: str
    """`single`, `multi`, `graph`, `external`, `task` or `bash`."""
    group: str | None
    tags: tuple[str, ...]
    kinds: tuple[str, ...]
    metadata: Mapping[str, str]
    definition: Any
    """The rivers object."""
    spec: dg.AssetSpec
    """What the asset is in Dagster if nothing is translated."""


Translate = Callable[[RiversAsset], dg.AssetSpec]
