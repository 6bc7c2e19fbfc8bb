"""Recording events through a shadow repository: the same names and partitions, with bodies that do no work.

rivers has no call that stores an event. A run stores, with each event, the code version of its asset and the
data versions of its parents. So the shadow has the code versions that Dagster last ran, and it lacks the edge
to each parent that has changed since. With the real graph in its place, just those assets are stale.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import rivers as rs

from rivers_dagster.engines.dagster.hosted.values import event_metadata
from rivers_dagster.engines.dagster.instance_state import Event
from rivers_dagster.engines.rivers.destination import Destination
from rivers_dagster.engines.rivers.seeding import close_run, key_of_all
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import TimeWindows
from rivers_dagster.host.partitions.definitions import describe, rivers_key, rivers_text
from rivers_dagster.host.storage.reported_events import OBSERVED
from rivers_dagster.in_rivers.carry.assets import AssetState
from rivers_dagster.in_rivers.carry.project import Project
from rivers_dagster.in_rivers.carry.writes import RUN_TAG, Write, batches, progress_key

_FAILED = "Its last attempt in Dagster failed."


def shadow(
    project: Project,
    body: Callable[..., Any],
    states: Mapping[str, AssetState] | None = None,
    sensors: Sequence[rs.Sensor] = (),
) -> rs.CodeRepository:
    """With `states`, the graph as it was when each asset was last made. Without, as it is now."""
    assets = []
    for name, node in project.nodes.items():
        state = states[name] if states else AssetState(name)
        deps = [
            rs.AssetDef.dep(
                project.names.name(parent),
                rs.PartitionMapping.all_partitions() if project.nodes[parent].partitions else None,
            )
            for parent in project.parents[name]
            if parent not in state.stale_for
        ]
        made_with = state.latest and state.latest.code_version
        define = rs.Asset(
            name=node.name,
            deps=deps,
            partitions_def=_as_list(node.partitions, state),
            code_version=node.code_version and (made_with or node.code_version),
            tags=list(node.tags),
            kinds=list(node.kinds),
            group=node.group,
        )
        assets.append(define(body))
    return rs.CodeRepository(assets, sensors=sensors, default_executor=rs.Executor.in_process())


def _as_list(definition: rs.PartitionsDefinition | None, state: AssetState) -> rs.PartitionsDefinition | None:
    """Time windows as a list of keys. rivers stores the same events, without reading the cron for each."""
    if definition and state.partitions and isinstance(windows := describe(definition), TimeWindows):
        keys = dict.fromkeys([*state.partitions, *state.failures])
        return rs.PartitionsDefinition.static_([rivers_text(windows, key) for key in keys if key])
    return definition


def refuse_to_run(context: rs.AssetExecutionContext) -> None:  # type: ignore[type-arg]
    """The body for a shadow under a daemon, which must not pass off a waiting backfill as done."""
    raise RiversDagsterError("This run was started while state was being carried. Launch it again.")


class Recorder:
    def __init__(self, project: Project, states: Mapping[str, AssetState], to: Destination) -> None:
        self._project = project
        self._states = states
        self._to = to
        self._writes: Mapping[str, Write] = {}
        self._repo = self._resolved()
        for run in interrupted_runs(to.storage):
            close_run(self._repo, run.run_id)

    def _resolved(self) -> rs.CodeRepository:
        def body(context: rs.AssetExecutionContext) -> rs.Materialization:  # type: ignore[type-arg]
            return _result(self._writes[self._project.names.key(context.asset_name)], context)

        repo = shadow(self._project, body, self._states)
        repo.resolve(self._to.storage)
        return repo

    def record(self, plan: Mapping[str, Sequence[Write]], advance: Callable[[int], None]) -> None:
        for run in self._runs(plan):
            if self._to.is_full:
                del self._repo
                self._to.reopen()
                self._repo = self._resolved()
            self._run(run)
            for write in run:
                if write.progress:
                    self._to.storage.kv_set(progress_key(write.asset), json.dumps(write.progress).encode())
            self._to.events += (size := sum(write.size for write in run))
            advance(size)

    def _runs(self, plan: Mapping[str, Sequence[Write]]) -> Iterator[list[Write]]:
        """Unpartitioned assets share a run, unless a partitioned one or a missing edge is between them."""
        stages: dict[str, int] = {}
        staged: defaultdict[int, list[Write]] = defaultdict(list)
        for name in self._project.nodes:
            stale_for = self._states[name].stale_for
            stage = max(
                (stages[each] + (each in stale_for) for each in self._project.parents[name]), default=0
            )
            staged[stage] += plan.get(name, ())
            stages[name] = stage + any(write.keys for write in plan.get(name, ()))
        for _, writes in sorted(staged.items()):
            yield from batches([write for write in writes if write.version and not write.keys])
            yield from ([write] for write in writes if write.keys or not write.version)

    def _run(self, writes: Sequence[Write]) -> None:
        self._writes = {write.asset: write for write in writes}
        first, key = writes[0], None
        if first.keys and (definition := self._project.nodes[first.asset].partitions):
            partitions = describe(definition)
            key = key_of_all([rivers_key(partitions, each) for each in first.keys])
        is_to_fail = not (first.version or first.keys)
        self._repo.materialize(
            self._project.names.names(self._writes), key, [RUN_TAG], raise_on_error=not is_to_fail
        )


def interrupted_runs(storage: rs.Storage) -> list[rs.RunRecord]:
    unfinished = (run for status in ("NotStarted", "Started") for run in storage.get_runs(10_000, status))
    return [run for run in unfinished if RUN_TAG in run.tags]


def _result(write: Write, context: Any) -> rs.Materialization:
    if write.version:
        return rs.Materialization(
            data_version=write.version, metadata=_metadata(write.event) if write.event else None
        )
    if not write.keys:
        raise RiversDagsterError(_FAILED)
    for key in context.partition.keys:
        context.mark_partition_failed(key, _FAILED)
    return rs.Materialization()


def _metadata(event: Event) -> dict[str, Any]:
    made = datetime.fromtimestamp(event.time, UTC).isoformat()
    origin = {"dagster/materialized_at": made, "dagster/run_id": event.run_id}
    return {**event_metadata(event.original), **origin, **({OBSERVED: True} if event.is_observation else {})}
