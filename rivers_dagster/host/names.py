"""The names that Dagster's asset keys have in rivers.

rivers reads `/` as the separator between a graph asset and its tasks, so the key `shop/orders` is named
`shop__orders` there. The host and user code use keys, and a name appears only where rivers is called.
"""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from rivers_dagster.errors import RiversDagsterError, some

if TYPE_CHECKING:  # code that is ported to Dagster reaches this module, and must not import rivers
    import rivers as rs

SEPARATOR = "__"
_SEPARATORS = (SEPARATOR, "/")


class Names:
    def __init__(self, keys: Collection[str] = (), separator: str = SEPARATOR) -> None:
        if separator not in _SEPARATORS:
            raise RiversDagsterError(f'separator={separator!r} is not supported. Use "__" or "/".')
        self.separator = separator
        self._prefixed = [str(key) for key in keys if "/" in key]
        self._names = {key: key.replace("/", separator) for key in self._prefixed if separator != "/"}
        self._keys: dict[str, str] = {}
        self._defined = frozenset(keys)
        for key, name in sorted(self._names.items()):
            other = name if name in self._defined else self._keys.setdefault(name, key)
            if other != key:
                raise RiversDagsterError(
                    f"The assets {key!r} and {other!r} would both be named {name!r} in rivers. "
                    "Rename one of them."
                )

    @property
    def renames(self) -> bool:
        """Whether any name differs from its key."""
        return bool(self._names)

    def name(self, key: str) -> str:
        return self._names.get(key, key)

    def key(self, name: str) -> str:
        return self._keys.get(name, name)

    def names(self, keys: Iterable[str]) -> list[str]:
        return list(map(self.name, keys))

    def keys(self, names: Iterable[str]) -> list[str]:
        return list(map(self.key, names))

    def require_own_history(self, storage: "rs.Storage") -> None:
        """Refuse a store that was filled under the other separator, whose assets would all look new."""
        if not self._prefixed:
            return
        (other,) = set(_SEPARATORS) - {self.separator}
        taken = set(self.names(self._defined))
        candidates = {key.replace("/", other) for key in self._prefixed} - taken
        records = storage.get_asset_records()
        if found := sorted(r.asset_key for r in records if r.asset_key in candidates and r.last_event_id):
            raise RiversDagsterError(
                f"This rivers store has history under the names {some(found)}, which the repository now "
                f"writes with {self.separator!r}. To keep that history, pass separator={other!r} to "
                "from_dagster, compat.repository or bridge.repository. To start afresh, use a new store."
            )
