"""Asset keys. Dagster's key `["a", "b"]` is the text `a/b`."""

import json
from collections.abc import Iterable, Sequence
from typing import Self

import rivers as rs

from rivers_dagster.errors import RiversDagsterError


class AssetKey(str):
    """An asset's key as text, which can still be taken apart."""

    __slots__ = ()

    def __new__(cls, path: str | Iterable[str]) -> Self:
        return super().__new__(cls, path if isinstance(path, str) else "/".join(path))

    @classmethod
    def from_user_string(cls, text: str) -> Self:
        return cls(text)

    @property
    def path(self) -> list[str]:
        return self.split("/")

    @property
    def parts(self) -> tuple[str, ...]:
        return tuple(self.path)

    def __lt__(self, other: str) -> bool:
        """Keys sort by their parts, as Dagster's do."""
        return self.path < other.split("/")

    def __gt__(self, other: str) -> bool:
        return self.path > other.split("/")

    def to_string(self) -> str:
        return json.dumps(self.path)

    def to_user_string(self) -> str:
        return str(self)

    def to_python_identifier(self, suffix: str | None = None) -> str:
        return "__".join([*self.path, *filter(None, [suffix])]).replace("-", "_").replace(".", "_")

    def has_prefix(self, prefix: Sequence[str]) -> bool:
        return self.path[: len(prefix)] == list(prefix)

    def with_prefix(self, prefix: str | Sequence[str] | None) -> "AssetKey":
        return AssetKey([AssetKey(prefix), self]) if prefix else self


def keys(thing: object) -> list[AssetKey]:
    """The keys of an asset of either engine, a spec or a dep; or a key, as text or as a list of its parts."""
    if isinstance(thing, rs.MultiAsset):
        return [AssetKey(output.name or "") for output in thing.output_defs]
    if isinstance(thing, rs.Asset | rs.DepDef):
        return [AssetKey(thing.name)]
    if isinstance(thing, str):
        return [AssetKey(thing)]
    if (
        isinstance(thing, list | tuple)
        and type(thing) in (list, tuple)
        and all(isinstance(part, str) for part in thing)
    ):
        return [AssetKey(thing)]
    for attribute in ("asset_key", "keys", "key", "path"):
        if (found := getattr(thing, attribute, None)) is not None and not callable(found):
            return sorted(one for each in found for one in keys(each)) if attribute == "keys" else keys(found)
    raise RiversDagsterError(f"Expected an asset or its key, but got {thing!r}.")


def key(thing: object, prefix: str | Sequence[str] | None = None) -> AssetKey:
    """The one key of what `keys` takes, under an optional prefix."""
    found = keys(thing)
    if len(found) != 1:
        raise RiversDagsterError(
            f"Expected one asset, but got {', '.join(found) or 'none'}. Name one by its key."
        )
    return found[0].with_prefix(prefix)
