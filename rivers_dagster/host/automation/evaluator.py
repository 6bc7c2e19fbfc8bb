"""One automation sensor's ticks: the simulator's model of Dagster's evaluator, fed from rivers' storage."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from math import inf
from typing import Any, NamedTuple

from rivers_dagster.conditions import ConditionError
from rivers_dagster.engine import Engine
from rivers_dagster.evaluation.dagster.backfills import Backfill, Subsets, add
from rivers_dagster.evaluation.dagster.compiler import EvaluateUserCode
from rivers_dagster.evaluation.dagster.daemon import DagsterDaemon
from rivers_dagster.evaluation.dagster.record import CheckRecord, DagsterRecord
from rivers_dagster.evaluation.dagster.requests import (
    PlannedRun,
    groups,
    single_partition_runs,
    split_off_backfill,
)
from rivers_dagster.evaluation.dagster.state import StateCodec
from rivers_dagster.evaluation.support import supported
from rivers_dagster.graph import DynamicKeys, Graph, MultiKeys, Sensor
from rivers_dagster.host.automation import facts, state
from rivers_dagster.host.automation.backfills import Backfills
from rivers_dagster.host.automation.history import RunFollower
from rivers_dagster.host.automation.scope import scoped
from rivers_dagster.host.automation.takeover import RiversEvaluation, replay_history
from rivers_dagster.host.instance import Host
from rivers_dagster.host.steps.selection import check_tags
from rivers_dagster.host.triggers.requests import RANGE_TAGS, RunRequest
from rivers_dagster.partitions.catalog import Catalog

# Time windows are listed this far ahead. After that the evaluator is loaded again, from its own state.
_LISTED_SECONDS = 86400


UserCodeEvaluator = Callable[[Host, DagsterDaemon], EvaluateUserCode]
"""The adapter's way to evaluate a project's own condition classes."""


class Evaluation(NamedTuple):
    requests: list[RunRequest]
    state: str


@dataclass
class Shared:
    """What the automation sensors of one repository have in common."""

    graph: Graph
    user_code: UserCodeEvaluator | None = None
    backfills: dict[str, Mapping[str, Any]] = field(default_factory=dict)
    """By sensor, the partitions that its backfills have yet to materialize."""


class Evaluator:
    """A tick's result depends only on the state that it is given, and on storage. The rest is a cache."""

    def __init__(
        self, shared: Shared, sensor: Sensor, evaluated: Collection[str], noted: Collection[str] = ()
    ) -> None:
        """`evaluated` are the keys of assets and checks. The `noted` ones keep the value of each node."""
        self._shared, self._sensor, self.evaluated, self._noted = shared, sensor, evaluated, noted
        self._graph, self._read = scoped(shared.graph, evaluated)
        definitions = {id(each): each for key in self._read if (each := self._graph.assets[key].partitions)}
        dimensions = (
            part
            for each in definitions.values()
            for part in (dict(each.dimensions).values() if isinstance(each, MultiKeys) else [each])
        )
        self._dynamic_names = {each.name for each in dimensions if isinstance(each, DynamicKeys)}
        self._state: str | None = None
        """The state that the loaded daemon is in."""
        self._listed_until = -inf
        self._last_tick: float | None = None
        self._evaluation_id = 0
        self._present: Mapping[str, Sequence[str]] = {}

    def tick(
        self, host: Host, stored: str | None, now: float, takeover: RiversEvaluation | None = None
    ) -> Evaluation:
        """With `takeover`, a first tick goes on from the history of rivers' own conditions."""
        is_loaded, self._state = stored is not None and stored == self._state, None
        present = {name: host.get_dynamic_partitions(name) for name in self._dynamic_names}
        if not is_loaded or now >= self._listed_until or present != self._present:
            self.load(host, state.unpack(stored) if stored else None, now, present, takeover)
        daemon = self.daemon
        now = max(now, self._last_tick or now)
        self._follower.catch_up(now)
        daemon.advance(now)
        self._backfills.mark_in_progress(self._other_backfills())
        requested = daemon.tick(now)
        daemon.wake(requested)
        self._last_tick, self._evaluation_id = now, self._evaluation_id + 1
        requests = self._run_requests(requested, now)
        if not host.is_preview:
            self._shared.backfills[self._sensor.name] = self._backfills.dump_subsets(
                self._backfills.in_progress()
            )
        self._state = self._dump()
        return Evaluation(requests, self._state)

    def load(
        self,
        host: Host,
        stored: state.State | None,
        now: float,
        present: Mapping[str, Sequence[str]],
        takeover: RiversEvaluation | None = None,
    ) -> None:
        stored = stored or {}
        takeover = None if stored else takeover
        self._present, self._listed_until = present, now + _LISTED_SECONDS
        # A deleted key keeps its place, as it is still materialized if it is added again.
        deleted = {
            name: set(stored.get("dynamic", {}).get(name, ())).difference(present[name]) for name in present
        }
        self._dynamic = {name: [*sorted(deleted[name]), *keys] for name, keys in present.items()}
        start = takeover.first_run if takeover else now
        catalog = Catalog(Engine.DAGSTER, start, self._listed_until, self._dynamic, is_live=True)
        graph, reasons = supported(self._graph, catalog, self._shared.user_code is not None)
        for key, reason in reasons.items():
            raise ConditionError(
                f"The asset {key} {reason}. To go on without its condition, name it in `stop`."
            )
        for name, keys in present.items():
            catalog.set_keys(name, keys, exist=True)
        daemon = self.daemon = DagsterDaemon(catalog)
        daemon.user_code = self._shared.user_code(host, daemon) if self._shared.user_code else None
        daemon.load(graph, self._noted, self.evaluated)
        self._codec, self._follower = StateCodec(daemon), RunFollower(host, daemon, self._read)
        self._backfills = Backfills(daemon, self._follower, self._codec)
        self._last_tick = stored.get("last_tick")
        self._evaluation_id = stored.get("evaluation_id", 0)
        self._restore(host, stored, now, takeover)
        daemon.last_tick = inf if self._last_tick is None else self._last_tick
        self._entries: dict[str, str] = {}
        daemon.touched = set(self._followed)

    def _restore(
        self, host: Host, stored: state.State, now: float, takeover: RiversEvaluation | None
    ) -> None:
        daemon, follower = self.daemon, self._follower
        assets = [daemon.records[key] for key in self._read]
        self._followed = {*assets, *(check for asset in assets for check, _ in asset.checks)}
        if "runs" in stored:
            follower.restore(stored["runs"])
        elif not takeover:
            follower.start_at(now)
        flights = {name: run.flight for name, run in follower.open.items()}
        follower.new_records = self._followed - self._codec.restore(stored.get("entries", {}), flights)
        self._backfills.restore(stored.get("backfills", ()))
        facts.read_facts(host, follower, follower.new_records)
        if takeover:
            self._last_tick = replay_history(daemon, follower, takeover)
        facts.read_details(host, follower, self._followed, self._last_tick or now)

    def _dump(self) -> str:
        for record in self.daemon.touched & self._followed:
            self._entries[record.key] = state.entry_text(record.key, self._codec.dump(record))
        self.daemon.touched = set()
        header = {
            "evaluation_id": self._evaluation_id,
            "last_tick": self._last_tick,
            "dynamic": self._dynamic,
            "runs": self._follower.dump(),
            "backfills": self._backfills.dump(),
        }
        return state.pack(header, self._entries)

    def _other_backfills(self) -> Subsets:
        found: Subsets = {}
        for sensor, subsets in list(self._shared.backfills.items()):
            for key in subsets.keys() & self._read if sensor != self._sensor.name else ():
                record = self.daemon.records[key]
                add(found, [record], record.space.restore(subsets[key]))
        return found

    def _run_requests(self, requested: Mapping[DagsterRecord, int], now: float) -> list[RunRequest]:
        tags = dict(self._sensor.run_tags) | {
            "dagster/auto_materialize": "true",
            "dagster/from_automation_condition": "true",
            "dagster/asset_evaluation_id": str(self._evaluation_id),
        }
        target, rest = split_off_backfill(requested) if self._sensor.emit_backfills else ({}, requested)
        if target:
            name = sha256(f"{self._sensor.name} {self._evaluation_id} {now}".encode()).hexdigest()[:8]
            self._backfills.start(Backfill(name, dict(target)), tags)
        requests = [_run_request(run, tags) for group in groups(rest) for run in single_partition_runs(group)]
        requests.sort(key=lambda request: request.partition_key or "")
        return [*(_run_request(*each) for each in self._backfills.next_runs()), *requests]


def _run_request(run: PlannedRun, tags: Mapping[str, str]) -> RunRequest:
    assets, keys = [each.key for each in run.assets], run.space.keys(run.bits)
    if run.checks is not None:
        checks = [(each.target.key, each.check.name) for each in run.checks if isinstance(each, CheckRecord)]
        only_checked = {asset for asset, _ in checks}.difference(assets)
        assets, tags = [*assets, *only_checked], {**tags, **check_tags(checks, only_checked)}
    if run.is_range:
        ends = dict(zip(RANGE_TAGS, (keys[0], keys[-1]), strict=True))
        return RunRequest(tags={**tags, **ends}, asset_selection=assets, partition_keys=keys)
    return RunRequest(tags=tags, asset_selection=assets, partition_key=keys[0] if keys else None)
