"""One carry: read Dagster, work out what rivers lacks, and write it."""

import time
from collections.abc import Callable, Iterator

import rivers as rs

from rivers_dagster.engines.dagster.instance_state import InstanceState
from rivers_dagster.engines.rivers.destination import Destination, require_writable
from rivers_dagster.engines.rivers.seeding import forget_evaluations, tick_until
from rivers_dagster.errors import RiversDagsterError, some
from rivers_dagster.findings import Finding, Rule, Severity
from rivers_dagster.host.runs.settings import pool_limits_key
from rivers_dagster.host.storage import key_values
from rivers_dagster.host.storage.dynamic_partitions import add_keys, get_keys
from rivers_dagster.host.storage.key_values import code_location
from rivers_dagster.host.storage.keyed import keyed
from rivers_dagster.host.triggers.state import TriggerStore
from rivers_dagster.in_rivers.carry.assets import AssetReader
from rivers_dagster.in_rivers.carry.checks import plan_checks, write_checks
from rivers_dagster.in_rivers.carry.conditions import plan_conditions
from rivers_dagster.in_rivers.carry.event_ids import EventIds
from rivers_dagster.in_rivers.carry.project import Project
from rivers_dagster.in_rivers.carry.shadow import Recorder, interrupted_runs, refuse_to_run, shadow
from rivers_dagster.in_rivers.carry.triggers import cursor_sensor, plan_triggers, stored_triggers
from rivers_dagster.in_rivers.carry.writes import Planner, batches

UNFINISHED = Rule("carry-unfinished-runs", Severity.WARNING, "Dagster has runs that are yet to finish.")
UNFINISHED_BACKFILL = Rule(
    "carry-unfinished-backfill", Severity.WARNING, "Dagster has a backfill that is yet to finish."
)
NOT_DEFINED = Rule(
    "carry-not-defined", Severity.INFO, "Dagster knows assets that the target does not define."
)
NOTHING_MATCHES = Rule(
    "carry-nothing-matches", Severity.ERROR, "The target has none of the instance's assets."
)
STALE = Rule("carry-stale", Severity.INFO, "Assets that are stale in Dagster are stale in rivers too.")


class Carry:
    """Building one only reads. `storage` may be None if nothing is to be written."""

    def __init__(
        self,
        project: Project,
        source: InstanceState,
        storage: rs.Storage | None,
        *,
        location: str | None = None,
        every_version: bool = False,
    ) -> None:
        self._project = project
        if storage:
            project.names.require_own_history(storage)
            storage = keyed(storage, project.names)
        dynamic = {name: list(source.dynamic_keys(name)) for name in project.dynamic_names}
        reader, planner = AssetReader(source, project, dynamic), Planner(project, storage)
        self._states = {state.name: state for state in reader.read()}
        self._writes = planner.plan(list(self._states.values()), every_version)
        self._checks = plan_checks(source.check_results(project.checks), self._states, self._writes, storage)
        self._triggers = plan_triggers(source, project, storage, location)
        self._event_ids = EventIds(self._states, storage, self._writes.keys())
        carried = key_values.read(storage, pool_limits_key(code_location()), {}) if storage else {}
        self._pool_limits = limits if (limits := source.pool_limits()) != carried else None
        self._dynamic = {}
        for name, keys in dynamic.items():
            held = set(get_keys(storage, name)) if storage else set()
            self._dynamic[name] = [key for key in keys if key not in held]
        triggers = stored_triggers(source, project, location)
        self._conditions = plan_conditions(source, project, triggers, dynamic, storage)
        self.findings = [
            *self._conditions.findings,
            *self._overall(source),
            *reader.findings,
            *planner.findings,
            *self._triggers.findings,
        ]

    def _overall(self, source: InstanceState) -> Iterator[Finding]:
        if runs := source.unfinished_runs():
            message = (
                f"{runs:,} runs are queued or under way in Dagster. Run this again when they have ended."
            )
            yield UNFINISHED.finding(message)
        for backfill in source.unfinished_backfills():
            yield UNFINISHED_BACKFILL.finding(
                f"The backfill {backfill.id} ({backfill.target}) is under way in Dagster, and rivers will "
                "not go on with it.\nLet it finish and run this again, or backfill the missing "
                "partitions in rivers."
            )
        if others := sorted(source.keys.keys() - self._project.nodes.keys()):
            message = f"The target does not define these assets of the instance: {some(others)}."
            yield (NOT_DEFINED if len(others) < len(source.keys) else NOTHING_MATCHES).finding(message)
        if stale := sorted(name for name in self._writes if self._is_stale(name)):
            yield STALE.finding(
                f"Stale in Dagster, and so in rivers: {some(stale)}.\n"
                "Unless a condition's update was pending in Dagster, these wait for the next one above them."
            )

    def _is_stale(self, name: str) -> bool:
        state, version = self._states[name], self._project.nodes[name].code_version
        return bool(
            state.stale_for or (version and state.latest and state.latest.code_version not in (None, version))
        )

    @property
    def counts(self) -> dict[str, int]:
        """What is left to write."""
        writes = [write for each in self._writes.values() for write in each]
        return {
            "assets": len(self._writes),
            "materialized_partitions": sum(len(write.keys) for write in writes if write.version),
            "failed_partitions": sum(len(write.keys) for write in writes if not write.version),
            "check_results": len(self._checks),
            "dynamic_partitions": sum(map(len, self._dynamic.values())),
            "sensor_cursors": len(self._triggers.cursors)
            + sum(bool(each.cursor) for each in self._triggers.states.values()),
            "run_keys": sum(map(len, self._triggers.run_keys.values())),
        }

    @property
    def size(self) -> int:
        """The sum of what `write` passes to `advance`."""
        counts = self.counts
        events = sum(write.size for each in self._writes.values() for write in each)
        return events + sum(
            counts[name] for name in ("check_results", "dynamic_partitions", "sensor_cursors", "run_keys")
        )

    def write(self, to: Destination, advance: Callable[[int], None] = lambda _: None) -> None:
        try:
            if self.size or self._triggers.states or self._pool_limits or self._conditions.has_writes:
                require_writable(to.storage)
            self._write(to, advance)
            self._conditions.write(to.storage)
        except (rs.exceptions.StorageError, rs.exceptions.ExecutionError) as error:
            raise RiversDagsterError(
                f"rivers stopped taking the state: {error}\nWhat is written is kept. Run this again."
            ) from error

    def _write(self, to: Destination, advance: Callable[[int], None]) -> None:
        for name, keys in self._dynamic.items():
            # Each call reads and writes the order of all the keys, so these batches are large.
            for batch in batches(keys, 10_000):
                add_keys(to.storage, name, batch)
                advance(len(batch))
        for sensor, keys in self._triggers.run_keys.items():
            for batch in batches(keys):
                for key in batch:
                    TriggerStore(to.storage, "sensor", sensor).use_run_key(key)
                advance(len(batch))
        if self._pool_limits is not None:
            key_values.write(to.storage, pool_limits_key(code_location()), self._pool_limits)
        self._event_ids.begin(to.storage)
        has_events = bool(self._writes or interrupted_runs(to.storage))
        if has_events:
            forget_evaluations(to.storage)
            Recorder(self._project, self._states, to).record(self._writes, advance)
        if has_events or self._triggers.cursors:
            self._finish(to.storage)
        self._event_ids.end(to.storage)
        write_checks(to.storage, self._checks)
        advance(len(self._checks))
        for (kind, name), state in self._triggers.states.items():
            TriggerStore(to.storage, kind, name).save(state)
        advance(self.counts["sensor_cursors"])

    def _finish(self, storage: rs.Storage) -> None:
        """Put the real graph in the shadow's place, and store the cursors."""
        cursors = self._triggers.cursors
        sensors = [
            cursor_sensor(*each, self._project.names.names(self._project.nodes)[:1])
            for each in cursors.items()
        ]
        repo = shadow(self._project, refuse_to_run, sensors=sensors)
        repo.resolve(storage)
        began = time.time_ns()

        def has_ticked(name: str) -> bool:
            return any(tick.timestamp >= began for tick in storage.get_ticks(name, 1))

        if sensors:
            tick_until(repo, storage, lambda: all(map(has_ticked, cursors)))
