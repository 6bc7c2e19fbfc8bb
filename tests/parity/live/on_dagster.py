"""Write a log to a Dagster instance, and compare each tick with Dagster's evaluator and backfill daemon."""

import asyncio
import logging
import warnings
from collections import Counter
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from functools import cache, partial
from unittest.mock import patch

import dagster as dg
from dagster._core.asset_graph_view.asset_graph_view import AssetGraphView, TemporalContext
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluation,
    AssetCheckEvaluationPlanned,
    AssetCheckEvaluationTargetMaterializationData,
)
from dagster._core.definitions.asset_daemon_cursor import AssetDaemonCursor
from dagster._core.definitions.automation_tick_evaluation_context import AutomationTickEvaluationContext
from dagster._core.definitions.freshness import FreshnessState, FreshnessStateChange
from dagster._core.definitions.freshness_evaluator import FRESHNESS_EVALUATORS_BY_POLICY_TYPE
from dagster._core.definitions.partitions.context import partition_loading_context
from dagster._core.events import (
    AssetMaterializationPlannedData,
    AssetObservationData,
    StepMaterializationData,
)
from dagster._core.execution.asset_backfill import (
    _check_asset_backfill_data_validity,
    backfill_runs_are_complete,
    execute_asset_backfill_iteration_inner,
)
from dagster._core.execution.backfill import BulkActionStatus, PartitionBackfill
from dagster._core.storage.event_log.schema import AssetCheckExecutionsTable
from dagster._core.storage.runs.schema import RunsTable
from dagster._core.test_utils import mock_workspace_from_repos

from rivers_dagster.conditions.tree import FRESHNESS_OPS
from rivers_dagster.evaluation.compiler import holds
from rivers_dagster.graph import AssetKind
from tests.parity.harness.dagster_definitions import definitions
from tests.parity.live import log

_key = dg.AssetKey.from_user_string
_check_key = dg.AssetCheckKey.from_user_string
_logger = logging.getLogger("parity")
_RANGE = ("dagster/asset_partition_range_start", "dagster/asset_partition_range_end")


def first_difference(case, entries, counts):
    """None if every tick requests the same runs. `counts` gains the ticks and runs that were compared."""
    logging.disable(logging.WARNING)
    try:
        with (
            dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}) as instance,
            warnings.catch_warnings(action="ignore"),
        ):
            _reuse_connections(instance)
            player = _Player(case, instance, counts)
            with patch.multiple(
                "dagster._time",
                _mockable_get_current_datetime=lambda: datetime.fromtimestamp(player.now, UTC),
                _mockable_get_current_timestamp=lambda: player.now,
            ):
                for entry in entries:
                    player.now = entry.at
                    if difference := getattr(player, type(entry).__name__.lower())(*entry[1:]):
                        return difference
    finally:
        logging.disable(logging.NOTSET)
    return None


def _reuse_connections(instance):
    """Dagster's in-memory storages connect, and look up their schema, for each query."""

    @contextmanager
    def connect(connection):
        with nullcontext() if connection.in_transaction() else connection.begin():
            yield connection

    instance.event_log_storage._connect = partial(connect, instance.event_log_storage._held_conn)
    instance.event_log_storage.has_asset_key_col = cache(instance.event_log_storage.has_asset_key_col)
    instance.run_storage.connect = partial(connect, instance.run_storage._held_conn)


class _Player:
    """Has a method for each kind of entry."""

    def __init__(self, case, instance, counts):
        self.case, self.instance, self.counts = case, instance, counts
        self.cursor, self.ticks, self.version = AssetDaemonCursor.empty(), 0, None
        self.backfills = {}
        self.freshness = {}
        self.watched = {
            key
            for graph in case.graphs
            for asset in graph.assets.values()
            if asset.condition and holds(asset.condition, FRESHNESS_OPS)
            for key in (asset.key, *graph.parents[asset.key])
        }
        """The assets whose freshness a condition reads."""
        self.created = 0
        self.has_checks = any(asset.checks for asset in case.graphs[0].assets.values())
        # The tag conditions take an empty log for a missing cursor.
        instance.report_runless_asset_event(dg.AssetObservation("_unrelated"))

    def loaded(self, version):
        if version != self.version:
            self.version, self.graph = version, self.case.graphs[version]
            repository = definitions(self.graph).get_repository_def()
            self.nodes = mock_workspace_from_repos([repository]).asset_graph

    def keyschanged(self, name, key, added):
        if added:
            self.instance.add_dynamic_partitions(name, [key])
        else:
            self.instance.delete_dynamic_partition(name, key)

    def ticked(self, runs):
        """The backfill daemon has its turn first, and its runs are created after the evaluation."""
        self.ticks += 1
        self.watch_freshness()
        requested = [each for name in list(self.backfills) for each in self.advance(name)]
        requests, self.cursor, _ = AutomationTickEvaluationContext(
            self.ticks,
            self.instance,
            self.nodes,
            self.cursor,
            {},
            {},
            set(),
            dg.AssetSelection.all(include_sources=True),
            _logger,
            self.case.emit_backfills,
            evaluation_time=datetime.fromtimestamp(self.now, UTC),
        ).evaluate()
        if any(asset.partitions for asset in self.graph.assets.values()):
            # As the daemon stores it. In memory, "all partitions" would grow with the partitions.
            self.cursor = dg.deserialize_value(dg.serialize_value(self.cursor))
        for request in requests:
            is_backfill = request.requires_backfill_daemon()
            requested += (
                self.advance(self.add_backfill(request))
                if is_backfill
                else [(self.read(request), request.tags)]
            )
        theirs, ours = Counter(each for each, _ in requested), Counter(each for each, _ in runs)
        if theirs != ours:
            return f"tick {self.ticks}: Dagster {sorted(theirs - ours)}, rivers {sorted(ours - theirs)}"
        self.counts.update(
            ticks=1, runs=len(runs), **{"backfill runs": sum(each.in_backfill for each, _ in runs)}
        )
        by_request = lambda pair: pair[0]  # noqa: E731
        tags = dict(
            zip(
                (run for _, run in sorted(runs, key=by_request)),
                sorted(requested, key=by_request),
                strict=True,
            )
        )
        for request, run in runs:
            self.launched(run, request, tags[run][1])
        return None

    def view(self, at):
        last_event = self.instance.event_log_storage.get_maximum_record_id()
        temporal = TemporalContext(effective_dt=datetime.fromtimestamp(at, UTC), last_event_id=last_event)
        return AssetGraphView(temporal_context=temporal, instance=self.instance, asset_graph=self.nodes)

    def watch_freshness(self):
        for node in self.nodes.asset_nodes:
            if node.key.to_user_string() in self.watched and (
                policy := node.freshness_policy_or_from_metadata
            ):
                evaluator = FRESHNESS_EVALUATORS_BY_POLICY_TYPE[type(policy)]()
                state = asyncio.run(evaluator.evaluate_freshness(self.view(self.now), node))
                if state != (before := self.freshness.get(node.key, FreshnessState.UNKNOWN)):
                    self.freshness[node.key] = state
                    change = FreshnessStateChange(
                        key=node.key, previous_state=before, new_state=state, state_change_timestamp=self.now
                    )
                    self.instance._report_runless_asset_event(change)

    def add_backfill(self, request):
        name = f"backfill{self.ticks}"
        self.backfills[name] = PartitionBackfill.from_asset_graph_subset(
            name, self.now, {}, self.instance, request.asset_graph_subset, None, None, None
        )
        self.instance.add_backfill(self.backfills[name])
        self.backfills[name] = self.instance.get_backfill(name)  # stored, "all partitions" is a plain set
        return name

    def advance(self, name):
        """One iteration of the backfill daemon, whose clock stands at the backfill's start."""
        backfill = self.backfills[name]
        view = self.view(backfill.backfill_timestamp)
        try:
            with partition_loading_context(view.effective_dt, self.instance):
                queryer = view.get_inner_queryer_for_back_compat()
                _check_asset_backfill_data_validity(backfill.asset_backfill_data, self.nodes, queryer)
            result = execute_asset_backfill_iteration_inner(
                name, backfill.asset_backfill_data, view, backfill.backfill_timestamp, _logger, None
            )
        except (dg.DagsterError, dg._check.CheckError):
            self.counts["failed backfills"] += 1
            self.instance.update_backfill(self.backfills.pop(name).with_status(BulkActionStatus.FAILING))
            return []
        data = result.backfill_data.with_run_requests_submitted(result.run_requests, view)
        backfill = self.backfills[name] = backfill.with_asset_backfill_data(data, self.instance, self.nodes)
        with partition_loading_context(view.effective_dt, self.instance):
            is_done = data.get_targeted_partitions_without_materialization_status().is_empty
        if is_done and backfill_runs_are_complete(name, self.instance, _logger):
            backfill = self.backfills.pop(name).with_status(BulkActionStatus.COMPLETED)
        self.instance.update_backfill(backfill)
        return [
            (self.read(each, True), {**each.tags, "dagster/backfill": name}) for each in result.run_requests
        ]

    def read(self, request, in_backfill=False):
        assets, checks = request.asset_selection or (), request.asset_check_keys
        partitions = [request.partition_key] if request.partition_key else []
        if _RANGE[0] in request.tags:
            with partition_loading_context(dynamic_partitions_store=self.instance):
                ends = dg.PartitionKeyRange(*map(request.tags.get, _RANGE))
                partitions = self.nodes.get(assets[0]).partitions_def.get_partition_keys_in_range(ends)
        # The daemon stores an empty list of checks as none, which selects them all.
        checks = checks or self.nodes.get_check_keys_for_assets(set(assets))
        names = (tuple(sorted(key.to_user_string() for key in keys)) for keys in (assets, checks))
        return log.Request(*names, tuple(sorted(map(str, partitions))), in_backfill)

    def launched(self, run, request, tags):
        if len(request.partitions) == 1 and _RANGE[0] not in tags:
            tags = {**tags, "dagster/partition": request.partitions[0]}
        self.instance.add_run(
            dg.DagsterRun(
                "job",
                run,
                asset_selection=frozenset(map(_key, request.assets)),
                asset_check_selection=frozenset(map(_check_key, request.checks)),
                tags=tags,
                status=dg.DagsterRunStatus.STARTED,
            )
        )
        for asset in request.assets:
            for partition in request.partitions or [None]:
                planned = AssetMaterializationPlannedData(_key(asset), partition=partition)
                self.write(run, "ASSET_MATERIALIZATION_PLANNED", planned, asset)
        for check in map(_check_key, request.checks):
            planned = AssetCheckEvaluationPlanned(asset_key=check.asset_key, check_name=check.name)
            self.write(run, "ASSET_CHECK_EVALUATION_PLANNED", planned, check.name)
        if self.has_checks:  # the database stamps these rows by its own clock
            self.created = max(self.now, self.created + 1e-4)
            stamp = {"create_timestamp": datetime.fromtimestamp(self.created, UTC).replace(tzinfo=None)}
            for connect, table in (
                (self.instance.run_storage.connect, RunsTable),
                (self.instance.event_log_storage.index_connection, AssetCheckExecutionsTable),
            ):
                with connect() as connection:
                    connection.execute(table.update().where(table.c.run_id == run).values(stamp))

    def produced(self, run, asset, partitions, version):
        for partition in partitions or [None]:
            given = {
                "asset_key": _key(asset),
                "partition": partition,
                "tags": {"dagster/data_version": version},
            }
            if self.graph.assets[asset].kind is AssetKind.OBSERVABLE:
                self.write(
                    run, "ASSET_OBSERVATION", AssetObservationData(dg.AssetObservation(**given)), asset
                )
            else:
                self.write(
                    run,
                    "ASSET_MATERIALIZATION",
                    StepMaterializationData(dg.AssetMaterialization(**given)),
                    asset,
                )

    def checked(self, run, check, passed):
        key, target = _check_key(check), None
        for latest in self.instance.fetch_materializations(key.asset_key, 1).records:
            target = AssetCheckEvaluationTargetMaterializationData(
                storage_id=latest.storage_id, run_id=latest.run_id, timestamp=latest.timestamp
            )
        evaluation = AssetCheckEvaluation(
            asset_key=key.asset_key, check_name=key.name, passed=passed, target_materialization_data=target
        )
        self.write(run, "ASSET_CHECK_EVALUATION", evaluation, key.name)

    def ended(self, run, failed):
        self.write(run, "PIPELINE_FAILURE" if failed else "PIPELINE_SUCCESS")

    def write(self, run, kind, data=None, step=None):
        event = dg.DagsterEvent(kind, "job", step_key=step, event_specific_data=data)
        self.instance.handle_new_event(dg.EventLogEntry(None, "INFO", "", run, self.now, step, "job", event))
