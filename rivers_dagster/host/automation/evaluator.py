"""One automation sensor's ticks: the simulator's model of Dagster's evaluator, fed from rivers' storage."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from math import inf
from typing import Any, NamedTuple

from rivers_dagster.conditions import ConditionError
from rivers_dagster.engine import Engine
from rivers_dagster.evaluation.dagster.backfills import add
from rivers_dagster.evaluation.dagster.compiler import EvaluateUserCode
from rivers_dagster.evaluation.dagster.daemon import DagsterDaemon
from rivers_dagster.evaluation.dagster.record import DagsterRecord
from rivers_dagster.evaluation.dagster.state import StateCodec
from rivers_dagster.evaluation.support import supported
from rivers_dagster.graph import AssetKind, Graph, Sensor
from rivers_dagster.host.automation import facts, state
from rivers_dagster.host.automation.backfills import Backfills, Progress
from rivers_dagster.host.automation.history import RunFollower, in_order
from rivers_dagster.host.automation.locations import Owner, owners, with_owned
from rivers_dagster.host.automation.requests import run_request, run_requests
from rivers_dagster.host.automation.scope import dynamic_names, scoped
from rivers_dagster.host.automation.takeover import RiversEvaluation, replay_history
from rivers_dagster.host.instance import Host
from rivers_dagster.host.triggers.requests import RunRequest
from rivers_dagster.partitions.catalog import Catalog

# Time windows are listed this far ahead. After that the evaluator is loaded again, from its own state.
_LISTED_SECONDS = 86400
_PARENTS_KEPT = 6

UserCodeEvaluator = Callable[[Host, DagsterDaemon], EvaluateUserCode]
"""The adapter's way to evaluate a project's own condition classes."""


class Evaluation(NamedTuple):
    requests: list[RunRequest]
    state: str
    failures: Mapping[str, str]
    """By its id, a message for each backfill that has failed on this tick."""


@dataclass
class Shared:
    """What the automation sensors of one repository have in common."""

    graph: Graph
    user_code: UserCodeEvaluator | None = None
    backfills: dict[str, Sequence[Mapping[str, Any]]] = field(default_factory=dict)
    """By sensor, the `Progress` of its backfills."""


def load_daemon(
    graph: Graph,
    catalog: Catalog,
    evaluated: Collection[str],
    user_code: Callable[[DagsterDaemon], EvaluateUserCode] | None,
    noted: Collection[str] = (),
) -> DagsterDaemon:
    """`graph` is scoped to the `evaluated` assets and checks."""
    graph, reasons = supported(graph, catalog, user_code is not None)
    for key, reason in reasons.items():
        raise ConditionError(f"The asset {key} {reason}. To go on without its condition, name it in `stop`.")
    daemon = DagsterDaemon(catalog)
    daemon.user_code = user_code(daemon) if user_code else None
    daemon.load(graph, noted, evaluated)
    return daemon


class Evaluator:
    """A tick's result depends only on the state that it is given, and on storage. The rest is a cache."""

    def __init__(
        self, shared: Shared, sensor: Sensor, evaluated: Collection[str], noted: Collection[str] = ()
    ) -> None:
        """`evaluated` are the keys of assets and checks. The `noted` ones keep the value of each node."""
        self._shared, self._sensor, self.evaluated, self._noted = shared, sensor, evaluated, noted
        self._owners: Mapping[str, Owner] = {}
        self._backfilled: set[str] = set()
        """The assets of the backfills that were under way at the last load. Their conditions may be gone."""
        self._scope()
        self._state: str | None = None
        """The state that the loaded daemon is in."""
        self._listed_until = -inf
        self._present: Mapping[str, Sequence[str]] = {}
        self._last_tick: float | None = None
        self._evaluation_id = 0

    def _scope(self) -> None:
        graph = with_owned(self._shared.graph, self._owners)
        self._graph, self._read = scoped(graph, self.evaluated, self._backfilled)
        own = self._shared.graph.assets
        self._external = [key for key in self._read if key not in own or own[key].kind is AssetKind.EXTERNAL]
        self._elsewhere = {key: owner.host for owner in self._owners.values() for key in owner.assets}
        self._dynamic_hosts = {
            name: self._elsewhere.get(key)
            for key in sorted(self._read, key=lambda key: key not in self._elsewhere)
            for name in dynamic_names(self._graph.assets[key].partitions)
        }
        """Where the keys of each dynamic definition are kept, if that is not here."""

    @property
    def unowned(self) -> list[str]:
        """The deps that no code location on this store was seen to define."""
        assets = self._graph.assets
        return sorted(
            key
            for key in self._external
            if assets[key].defined_elsewhere and not self.daemon.records[key].built
        )

    def tick(
        self, host: Host, stored: str | None, now: float, takeover: RiversEvaluation | None = None
    ) -> Evaluation:
        """With `takeover`, a first tick goes on from the history of rivers' own conditions."""
        is_loaded, self._state = stored is not None and stored == self._state, None
        unpack = cache(lambda: state.unpack(stored) if stored else {})
        if not is_loaded:
            backfilled = {key for each in unpack().get("backfills", ()) for key in each["partitions"]}
            if (backfilled := backfilled.difference(self.evaluated)) != self._backfilled:
                self._backfilled = backfilled
                self._scope()
        while (found := owners(host, self._external)) != self._owners:  # an owner's assets may add deps
            self._owners, is_loaded = found, False
            self._scope()
        present = {
            name: (at or host).get_dynamic_partitions(name) for name, at in self._dynamic_hosts.items()
        }
        if not is_loaded or now >= self._listed_until or present != self._present:
            self._present = present
            self._load(host, unpack(), now, None if stored else takeover)
        daemon, now = self.daemon, max(now, self._last_tick or now)
        for happening in in_order(each for one in self._followers.values() for each in one.read(now)):
            happening.apply()
        daemon.advance(now)
        requests = [run_request(*each) for each in self._backfills.advance(self._backfills.active.values())]
        self._backfills.mark_in_progress(self._other_backfills(), self._followers.values())
        requested = daemon.tick(now)
        daemon.wake(requested)
        self._note_requests(requested, now)
        self._last_tick, self._evaluation_id = now, self._evaluation_id + 1
        requests += run_requests(self._sensor, requested, self._backfills, self._evaluation_id, now)
        if not host.is_preview:
            progress = self._backfills.in_progress()
            self._shared.backfills[self._sensor.name] = list(map(self._backfills.dump_subsets, progress))
        self._state = self._dump()
        failures, self._backfills.failures = self._backfills.failures, {}
        return Evaluation(requests, self._state, failures)

    def _load(self, host: Host, stored: state.State, now: float, takeover: RiversEvaluation | None) -> None:
        self._listed_until, known = now + _LISTED_SECONDS, stored.get("dynamic", {})
        # A deleted key keeps its place, as it is still materialized if it is added again.
        self._dynamic = {
            name: [*sorted(set(known.get(name, ())).difference(keys)), *keys]
            for name, keys in self._present.items()
        }
        start = takeover.first_run if takeover else now
        catalog = Catalog(Engine.DAGSTER, start, self._listed_until, self._dynamic, is_live=True)
        for name, keys in self._present.items():
            catalog.set_keys(name, keys, exist=True)
        user_code = partial(self._shared.user_code, host) if self._shared.user_code else None
        daemon = self.daemon = load_daemon(self._graph, catalog, self.evaluated, user_code, self._noted)
        self._codec, own = StateCodec(daemon), RunFollower(host, daemon, self._read)
        self._followers = {"": own} | {
            location: RunFollower(owner.host, daemon, owner.assets)
            for location, owner in self._owners.items()
        }
        """By code location, where the empty name is this one."""
        self._backfills = Backfills(daemon, own, self._codec)
        self._last_tick, self._evaluation_id = stored.get("last_tick"), stored.get("evaluation_id", 0)
        self._restore(stored, now, takeover)
        daemon.last_tick = inf if self._last_tick is None else self._last_tick
        self._entries: dict[str, str] = {}

    def _restore(self, stored: state.State, now: float, takeover: RiversEvaluation | None) -> None:
        daemon, entries = self.daemon, stored.get("entries", {})
        places = {key: host.location for key, host in self._elsewhere.items()}
        assets = {daemon.records[key]: places.get(key, "") for key in self._read}
        self._followed = assets | {check: at for asset, at in assets.items() for check, _ in asset.checks}
        """Each record that is kept, with the code location that has its history."""
        for location, follower in self._followers.items():
            if location in stored.get("runs", {}):
                follower.restore(stored["runs"][location])
            elif location or not takeover:
                follower.start_at(self._last_tick or now)
        for record, location in self._followed.items():
            if entries.get(record.key, {}).get("location", "") != location:
                entries.get(record.key, {}).pop("facts", None)
        flights = {name: run.flight for each in self._followers.values() for name, run in each.open.items()}
        known = self._codec.restore(entries, flights)
        self._last_requests = {
            key: each["last_request"] for key, each in entries.items() if "last_request" in each
        }
        self._backfills.restore(stored.get("backfills", ()))
        for location, follower in self._followers.items():
            own = {record for record, at in self._followed.items() if at == location}
            follower.new_records = own - known
            facts.read_facts(follower, follower.new_records)
            if takeover and not location:
                self._last_tick = replay_history(daemon, follower, takeover)
            facts.read_details(follower, own, self._last_tick or now)

    def _note_requests(self, requested: Mapping[DagsterRecord, int], now: float) -> None:
        """Keep what `explain` is to say of each request."""
        for record, bits in requested.items():
            since = max(record.materialized_at or 0, self._last_requests.get(record.key, {}).get("at", 0))
            deps = [dep for dep, _ in record.deps]
            self._last_requests[record.key] = {
                "at": now,
                "partitions": bits.bit_count() if record.space.partitioned else 0,
                "missing": bool(bits & ~record.built),
                "updated": [dep.key for dep in deps if (dep.materialized_at or 0) > since][:_PARENTS_KEPT],
                "requested": [dep.key for dep in deps if dep in requested and dep is not record][
                    :_PARENTS_KEPT
                ],
            }

    def _dump(self) -> str:
        for record in [each for each in self._followed if each.is_dirty]:
            record.is_dirty = False
            more = {"location": self._followed[record], "last_request": self._last_requests.get(record.key)}
            entry = self._codec.dump(record) | {name: value for name, value in more.items() if value}
            self._entries[record.key] = state.entry_text(record.key, entry)
        header = {
            "evaluation_id": self._evaluation_id,
            "last_tick": self._last_tick,
            "dynamic": self._dynamic,
            "runs": {location: follower.dump() for location, follower in self._followers.items()},
            "backfills": self._backfills.dump(),
        }
        return state.pack(header, self._entries)

    def _other_backfills(self) -> Progress:
        found = Progress({}, {})
        for sensor, stored in list(self._shared.backfills.items()):
            for own, subsets in zip(found, stored, strict=True) if sensor != self._sensor.name else ():
                for record in map(self.daemon.records.__getitem__, subsets.keys() & self._read):
                    add(own, [record], record.space.restore(subsets[record.key]))
        return found
