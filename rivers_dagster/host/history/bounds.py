"""Which events a query asks for, by id and by time.

An event's id is its time in nanoseconds. One that `carry-state` wrote keeps the id that it had in Dagster,
which is far smaller. So a cursor from before the move means the same afterwards.
"""

import base64
import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from math import inf
from typing import Self


@dataclass(frozen=True)
class Bounds:
    after: int = 0
    before: float = inf
    after_time: float = 0
    before_time: float = inf
    ids: Collection[int] | None = None

    @classmethod
    def of(cls, source: object) -> Self:
        """From any of Dagster's filters for events, or of ours."""

        def read(*names: str) -> int | None:
            value = next(filter(None, (getattr(source, name, None) for name in names)), None)
            return getattr(value, "id", value)

        return cls(
            read("after_storage_id", "after_cursor") or 0,
            read("before_storage_id", "before_cursor") or inf,
            read("after_timestamp") or 0,
            read("before_timestamp") or inf,
            getattr(source, "storage_ids", None),
        )

    def accepts(self, storage_id: int, timestamp: float) -> bool:
        is_between = self.after < storage_id < self.before and self.after_time < timestamp < self.before_time
        return is_between and (not self.ids or storage_id in self.ids)

    @property
    def oldest(self) -> int:
        """Nothing that rivers stored at or before this time, in nanoseconds, can be within the bounds."""
        return max(self.after, int(self.after_time * 1e9) - 1000, min(self.ids) - 1 if self.ids else 0)

    def past(self, cursor: str | None, ascending: bool) -> Self:
        """What is left after the page that gave this cursor."""
        last = json.loads(base64.b64decode(cursor))["value"] if cursor else -1
        if last < 0:
            return self
        return (
            replace(self, after=max(self.after, last))
            if ascending
            else replace(self, before=min(self.before, last))
        )


def page_cursor(last_id: int | None, earlier: str | None) -> str:
    """In Dagster's format, as a sensor may have stored one before the move."""
    if last_id is None and earlier:
        return earlier
    fields = {"type": "STORAGE_ID", "value": -1 if last_id is None else last_id}
    return base64.b64encode(json.dumps(fields).encode()).decode()
