"""What a sensor or schedule keeps between ticks."""

from dataclasses import asdict, dataclass
from hashlib import sha256

import rivers as rs

from rivers_dagster.host.storage import key_values
from rivers_dagster.host.storage.key_values import DEFAULT_LOCATION, code_location


@dataclass(frozen=True)
class TriggerState:
    """One write stores all of it, and so commits a tick."""

    cursor: str | None = None
    state: str | None = None
    """Like a cursor, but not shown in rivers' tick history."""
    last_tick: float | None = None
    """When a sensor's last tick began, or the time up to which a schedule's ticks are dealt with."""
    last_run_key: str | None = None
    started: float | None = None
    """When the trigger was first seen running."""
    timetable: str | None = None
    """The cron and time zone that a schedule's `last_tick` is for."""
    batches: int = 0
    """How many batches of requests are committed."""


class TriggerStore:
    def __init__(self, storage: rs.Storage, kind: str, name: str, location: str | None = None) -> None:
        self.storage, self.kind, self.name = storage, kind, name
        self.location = location or code_location()
        self.path = f"{self.location}/{kind}/{name}"

    def load(self) -> TriggerState | None:
        stored = key_values.read(self.storage, f"trigger/{self.path}")
        return None if stored is None else TriggerState(**stored)

    def save(self, state: TriggerState) -> None:
        key_values.write(self.storage, f"trigger/{self.path}", asdict(state))

    def use_run_key(self, run_key: str) -> None:
        key_values.write(self.storage, self._run_key_paths(run_key)[-1], 1)

    def is_used(self, run_key: str) -> bool:
        return any(key_values.read(self.storage, path) for path in self._run_key_paths(run_key))

    def _run_key_paths(self, run_key: str) -> list[str]:
        """Release 0.1.0 wrote the first for every code location."""
        shared = f"run-key/{self.name}/{sha256(run_key.encode(errors='surrogatepass')).hexdigest()}"
        return [shared] if self.location == DEFAULT_LOCATION else [shared, f"{shared}/{self.location}"]
