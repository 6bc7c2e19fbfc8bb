"""Dagster's leaves. As in Dagster, some return partitions that were not asked about."""

from functools import cache

from rivers_dagster.conditions import Condition, Op
from rivers_dagster.conditions.names import FRESHNESS_STATES
from rivers_dagster.engine import Engine
from rivers_dagster.evaluation.compiler import Evaluate, tag_filter
from rivers_dagster.evaluation.dagster.record import CheckRecord, DagsterRecord
from rivers_dagster.evaluation.scope import Surroundings
from rivers_dagster.graph import AssetKind, MappingKind
from rivers_dagster.partitions.links import union

_SAME_RUN = (MappingKind.IDENTITY, MappingKind.TIME_WINDOW)


class Leaves:
    """Each method is named for an `Op`, and compiles a node of it."""

    def __init__(self, surroundings: Surroundings[DagsterRecord]) -> None:
        self.surroundings = surroundings
        self.scope = surroundings.scope

    def missing(self, node: Condition) -> Evaluate[DagsterRecord]:
        def evaluate(asset: DagsterRecord, among: int) -> int:
            if asset.unread_failures and among:
                asset.read_status()
            return among ^ (among & asset.built)

        return evaluate

    def run_in_progress(self, node: Condition) -> Evaluate[DagsterRecord]:
        def evaluate(asset: DagsterRecord, among: int) -> int:
            if asset.unread_failures and among:
                asset.read_status()
            return asset.running

        return evaluate

    def execution_failed(self, node: Condition) -> Evaluate[DagsterRecord]:
        def evaluate(asset: DagsterRecord, among: int) -> int:
            if asset.unread_failures and among:
                asset.read_status()
            return asset.failed

        return evaluate

    def backfill_in_progress(self, node: Condition) -> Evaluate[DagsterRecord]:
        return lambda asset, among: asset.in_backfill

    def check_passed(self, node: Condition) -> Evaluate[DagsterRecord]:
        return lambda check, among: check.passed if isinstance(check, CheckRecord) else 0

    def check_failed(self, node: Condition) -> Evaluate[DagsterRecord]:
        return lambda check, among: check.rejected if isinstance(check, CheckRecord) else 0

    def freshness_passed(self, node: Condition) -> Evaluate[DagsterRecord]:
        state = FRESHNESS_STATES[node.op]
        return lambda asset, among: asset.space.listed if asset.freshness == state else 0

    freshness_warned = freshness_failed = freshness_passed

    def in_latest_time_window(self, node: Condition) -> Evaluate[DagsterRecord]:
        lookback = node.lookback
        return lambda asset, among: asset.space.latest(lookback) if asset.space.partitioned else 1

    def initial_evaluation(self, node: Condition) -> Evaluate[DagsterRecord]:
        scope = self.scope

        def evaluate(asset: DagsterRecord, among: int) -> int:
            root = scope.root
            if root.initial or root.has_lost_request:
                scope.unsettled = True
                return among
            # Dagster holds a dynamic root's stored partitions against this asset's, and sees an edit.
            return among if root.space.is_dynamic and asset.space is not root.space else 0

        return evaluate

    def newly_updated(self, node: Condition) -> Evaluate[DagsterRecord]:
        return lambda asset, among: asset.updated and self._pulse(asset.updated & asset.space.listed)

    def data_version_changed(self, node: Condition) -> Evaluate[DagsterRecord]:
        return lambda asset, among: asset.changed and self._pulse(asset.changed & asset.space.listed)

    def cron_tick_passed(self, node: Condition) -> Evaluate[DagsterRecord]:
        alarm, scope = self.surroundings.alarm(node, Engine.DAGSTER), self.scope
        return lambda asset, among: self._pulse(among) if alarm.rang == scope.now else 0

    def _pulse(self, bits: int) -> int:
        """What has happened since the last evaluation, of which the first knows nothing."""
        self.scope.unsettled = True
        return 0 if self.scope.root.initial else bits

    def newly_requested(self, node: Condition) -> Evaluate[DagsterRecord]:
        scope = self.scope

        def evaluate(asset: DagsterRecord, among: int) -> int:
            if asset.previously_requested:
                scope.unsettled = True
            return asset.previously_requested

        return evaluate

    def will_be_requested(self, node: Condition) -> Evaluate[DagsterRecord]:
        scope, can_share_run = self.scope, cache(_can_share_run)

        def evaluate(asset: DagsterRecord, among: int) -> int:
            if not asset.requested or not can_share_run(scope.root, asset):
                return 0
            scope.unsettled = True
            return asset.requested

        return evaluate

    def code_version_changed(self, node: Condition) -> Evaluate[DagsterRecord]:
        scope = self.scope

        def evaluate(asset: DagsterRecord, among: int) -> int:
            version = scope.new[node.op, asset] = asset.asset.code_version
            return 0 if scope.old.get((node.op, asset)) in (None, version) else self._pulse(among)

        return evaluate

    def ran_with_root(self, node: Condition) -> Evaluate[DagsterRecord]:
        scope = self.scope

        def evaluate(asset: DagsterRecord, among: int) -> int:
            run = asset.last_run
            return (
                among & asset.last_partition
                if run and run.names_its_assets and scope.root in run.parts and asset is not scope.root
                else 0
            )

        return evaluate

    def last_run_has_tags(self, node: Condition) -> Evaluate[DagsterRecord]:
        matches = tag_filter(node)
        return lambda asset, among: (
            among & asset.last_partition if asset.last_run and matches(asset.last_run.tags) else 0
        )

    def any_new_run_has_tags(self, node: Condition) -> Evaluate[DagsterRecord]:
        matches = tag_filter(node)

        def evaluate(asset: DagsterRecord, among: int) -> int:
            if not asset.updates or asset.observed:
                return 0
            bits = union(update.bits for update in asset.updates if matches(update.tags))
            if node.op is Op.ALL_NEW_RUNS_HAVE_TAGS:
                bits &= ~union(update.bits for update in asset.updates if not matches(update.tags))
            return self._pulse(bits & asset.space.listed)

        return evaluate

    all_new_runs_have_tags = any_new_run_has_tags


def is_aligned(root: DagsterRecord, asset: DagsterRecord) -> bool:
    """Whether their partitions let the two share a run."""
    deps = root.asset.deps if root.space.partitioned else ()
    mapping = next((dep.mapping for dep in deps if dep.key == asset.key), None)
    return root.space is asset.space and (mapping is None or mapping.kind in _SAME_RUN)


def _can_share_run(root: DagsterRecord, asset: DagsterRecord) -> bool:
    return (
        is_aligned(root, asset)
        and root.sensor == asset.sensor
        and asset.asset.kind is AssetKind.MATERIALIZABLE
    )
