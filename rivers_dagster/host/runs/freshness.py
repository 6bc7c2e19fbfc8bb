"""Watching freshness policies. rivers has no such status, so each change is logged and shown as an event."""

import threading
import time
from collections.abc import Iterator

from rivers_dagster.evaluation.dagster.freshness import state_at
from rivers_dagster.host.history import asset_events
from rivers_dagster.host.history.asset_events import AssetQuery
from rivers_dagster.host.instance import Host
from rivers_dagster.host.storage import key_values
from rivers_dagster.host.storage.reported_events import annotate

_INTERVAL_SECONDS = 30


class FreshnessWatch:
    def __init__(self, host: Host) -> None:
        assets = host.conditions.graph.assets if host.conditions else {}
        self._host, self._key = host, f"freshness/{host.location}"
        self._policies = {key: asset.freshness for key, asset in assets.items() if asset.freshness}
        self._next_look = 0.0
        self.states: dict[str, str] = key_values.read(host.storage, self._key, {}) if self._policies else {}

    def changes(self) -> Iterator[str]:
        if not self._policies or time.monotonic() < self._next_look:
            return
        self._next_look, before = time.monotonic() + _INTERVAL_SECONDS, self.states
        now, after = time.time(), dict[str, str]()
        for key, policy in self._policies.items():
            latest = asset_events.find(self._host, AssetQuery(key), limit=1)
            after[key] = state_at(policy, latest[0].timestamp if latest else None, now)
        if after != before:
            key_values.write(self._host.storage, self._key, after)
            self.states = after
        for key, state in after.items():
            earlier = before.get(key, "UNKNOWN")
            if state != earlier and (earlier, state) != ("UNKNOWN", "PASS"):
                if key not in self._host.catalog.observed:  # on a thread, as it may wait for a pool
                    shown = {"freshness": state, "freshness_before": earlier}
                    threading.Thread(target=annotate, args=(self._host, key, shown)).start()
                yield f"The freshness of {key} went from {earlier} to {state}."

    @property
    def failing(self) -> list[str]:
        return sorted(key for key, state in self.states.items() if state == "FAIL")
