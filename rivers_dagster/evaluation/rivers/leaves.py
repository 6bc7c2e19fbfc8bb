"""rivers' leaves.

A leaf is given the asset's listed partitions, or `WHOLE` if the asset is taken as one. rivers has a value
"all" that also covers partitions yet to come, and that is -1 here, as is plain truth.
"""

from functools import cache

from rivers_dagster.conditions import Condition, Op
from rivers_dagster.engine import Engine
from rivers_dagster.evaluation.compiler import Evaluate, tag_filter
from rivers_dagster.evaluation.rivers.history import Backlog
from rivers_dagster.evaluation.rivers.record import RiversRecord, RunKind
from rivers_dagster.evaluation.scope import Surroundings
from rivers_dagster.partitions.links import union
from rivers_dagster.partitions.windows import Windows

WHOLE = ALL = -1


class Leaves:
    """Each method is named for an `Op`, and compiles a node of it."""

    def __init__(self, surroundings: Surroundings[RiversRecord], on_dep: bool) -> None:
        self.surroundings = surroundings
        self.scope = surroundings.scope
        self.on_dep = on_dep

    def missing(self, node: Condition) -> Evaluate[RiversRecord]:
        return lambda asset, among: -(not asset.built) if among == WHOLE else among ^ (among & asset.built)

    def run_in_progress(self, node: Condition) -> Evaluate[RiversRecord]:
        """rivers looks for a dep's running partitions in events that name none."""
        on_dep = self.on_dep

        def evaluate(asset: RiversRecord, among: int) -> int:
            if among == WHOLE:
                return ALL if asset.live else 0
            return 0 if on_dep else among & asset.running

        return evaluate

    def backfill_in_progress(self, node: Condition) -> Evaluate[RiversRecord]:
        return lambda asset, among: asset.in_backfill and _within(asset.in_backfill, among)

    def execution_failed(self, node: Condition) -> Evaluate[RiversRecord]:
        return lambda asset, among: (
            -bool(asset.failed_at or asset.failed) if among == WHOLE else among & asset.failed
        )

    def in_latest_time_window(self, node: Condition) -> Evaluate[RiversRecord]:
        """rivers refuses it on an asset without plain time partitions. It is then taken as Dagster's."""
        lookback, on_dep = node.lookback, self.on_dep

        def evaluate(asset: RiversRecord, among: int) -> int:
            if among == WHOLE:
                return ALL
            return 0 if on_dep and not isinstance(asset.space, Windows) else asset.space.latest(lookback)

        return evaluate

    def initial_evaluation(self, node: Condition) -> Evaluate[RiversRecord]:
        scope = self.scope
        return lambda asset, among: -scope.root.initial

    def code_version_changed(self, node: Condition) -> Evaluate[RiversRecord]:
        return lambda asset, among: -(asset.asset.code_version not in (None, asset.built_with))

    def cron_tick_passed(self, node: Condition) -> Evaluate[RiversRecord]:
        alarm, scope = self.surroundings.alarm(node, Engine.RIVERS), self.scope
        return lambda asset, among: (
            self._pulse(ALL) if alarm.rang == scope.now and not scope.root.initial else 0
        )

    def will_be_requested(self, node: Condition) -> Evaluate[RiversRecord]:
        return lambda asset, among: (
            asset.requested and self._pulse(ALL if among == WHOLE else asset.requested)
        )

    def newly_requested(self, node: Condition) -> Evaluate[RiversRecord]:
        return lambda asset, among: (
            asset.previously_requested and self._pulse(_within(asset.previously_requested, among))
        )

    def _pulse(self, bits: int) -> int:
        self.scope.unsettled = True
        return bits

    def _until_handled(self, bits: int) -> int:
        """A value that a run of the root can clear, and never set."""
        if bits:
            self.scope.reads_root = True
        return bits

    def newly_updated(self, node: Condition) -> Evaluate[RiversRecord]:
        """A pulse on the asset itself. On a dep it holds until the asset has been attempted again."""
        scope, on_dep, backlog = self.scope, self.on_dep, cache(self._backlog)

        def evaluate(asset: RiversRecord, among: int) -> int:
            root = scope.root
            if among != WHOLE:
                if on_dep:
                    return self._until_handled(among & backlog(root, asset).newer(root.space.listed))
                return asset.updated and not root.initial and self._pulse(among & asset.updated)
            if asset is root:
                is_new = asset.updated_at > asset.seen_at and (asset.seen_at or not root.initial)
                return self._pulse(ALL) if is_new else 0
            if root.space.partitioned:
                return self._until_handled(-(asset.updated_at > root.attempts.oldest(root.space.listed)))
            return self._until_handled(-(root.updated_at < asset.updated_at > root.failed_at))

        return evaluate

    def _backlog(self, root: RiversRecord, dep: RiversRecord) -> Backlog:
        ((_, link),) = self.surroundings.targets(Condition(Op.ON_ASSETS, keys=(dep.key,)), root)
        return Backlog(dep.updates, root.attempts, link)

    def data_version_changed(self, node: Condition) -> Evaluate[RiversRecord]:
        scope = self.scope

        def evaluate(asset: RiversRecord, among: int) -> int:
            baseline = scope.root.baselines.get(asset)
            version, at = baseline or (asset.seen_version, asset.seen_at)
            if asset.version == version or (
                version is None and (scope.root.initial or at == asset.updated_at)
            ):
                return 0
            return self._until_handled(ALL) if baseline else self._pulse(ALL)

        return evaluate

    def ran_with_root(self, node: Condition) -> Evaluate[RiversRecord]:
        scope = self.scope

        def evaluate(asset: RiversRecord, among: int) -> int:
            root, bits = scope.root, 0
            if asset is not root and _is_known(asset, among):
                for kind, own in asset.last_runs.items():
                    if root in kind.watchers:
                        bits |= own
            return bits & among

        return evaluate

    def last_run_has_tags(self, node: Condition) -> Evaluate[RiversRecord]:
        matches = tag_filter(node)

        def is_wanted(kind: RunKind) -> bool:
            return bool(kind.tags) and matches(kind.tags)

        return lambda asset, among: (
            _is_known(asset, among)
            and among & union(own for kind, own in asset.last_runs.items() if is_wanted(kind))
        )

    def any_new_run_has_tags(self, node: Condition) -> Evaluate[RiversRecord]:
        matches = tag_filter(node)

        def evaluate(asset: RiversRecord, among: int) -> int:
            if not asset.new_runs or not _is_known(asset, among):
                return 0
            runs = [(matches(tags), _within(bits, among)) for tags, bits in asset.new_runs]
            found = union(bits for is_match, bits in runs if is_match)
            if node.op is Op.ALL_NEW_RUNS_HAVE_TAGS:
                found &= ~union(bits for is_match, bits in runs if not is_match)
            return self._pulse(found)

        return evaluate

    all_new_runs_have_tags = any_new_run_has_tags


def _within(bits: int, among: int) -> int:
    return ALL if among == WHOLE else bits & among


def _is_known(asset: RiversRecord, among: int) -> bool:
    """Runs that the daemon files by partition cannot be seen from an unpartitioned asset."""
    return asset.by_partition != (among == WHOLE)
