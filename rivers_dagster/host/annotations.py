"""Facts that ported code attaches to objects of rivers or Dagster, to be read back at assembly.

Those objects are immutable and take no attributes. Each kind of fact has a table of its own, so an entry
has a known type and none replaces another.
"""

from itertools import count
from typing import Generic, TypeVar

T = TypeVar("T")

METADATA_KEY = "rivers-dagster/carried"
"""The entry of a definition's metadata that holds a token."""

_serials = count()


class ByToken(Generic[T]):
    """For a rivers argument that takes only text, and gives it back."""

    def __init__(self) -> None:
        self._values: dict[str, T] = {}

    def token(self, value: T) -> str:
        token = f"{METADATA_KEY}/{next(_serials)}"
        self._values[token] = value
        return token

    def get(self, text: str | None) -> T | None:
        """None for any text that is not one of this table's tokens."""
        return self._values.get(text or "")


class ByIdentity(Generic[T]):
    """For one object, and not for its equals. The object is kept, so that its id is not used again."""

    def __init__(self) -> None:
        self._values: dict[int, tuple[object, T]] = {}

    def attach(self, holder: object, value: T) -> None:
        self._values[id(holder)] = holder, value

    def get(self, holder: object) -> T | None:
        found = self._values.get(id(holder))
        return found[1] if found else None
