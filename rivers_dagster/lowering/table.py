"""The one table of lowerings. The adapters, the codemods and ported code all go through it."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from rivers_dagster.conditions import Condition, Op
from rivers_dagster.conditions.tree import CHECK_AND_FRESHNESS_OPS
from rivers_dagster.engine import Engine
from rivers_dagster.lowering import common, crons, native, to_dagster, to_rivers, windows
from rivers_dagster.lowering.result import Mode
from rivers_dagster.lowering.scope import Scope

Lowering = Callable[[Scope, Condition], Condition]


class Row(NamedTuple):
    to_rivers: Lowering
    to_dagster: Lowering
    native: Lowering = native.leaf

    def choose(self, source: Engine, mode: Mode) -> Lowering:
        if mode is Mode.NATIVE:
            return self.native
        return self.to_rivers if source is Engine.DAGSTER else self.to_dagster


def _all(lowering: Lowering) -> Row:
    return Row(lowering, lowering, lowering)


TABLE: Mapping[Op, Row] = {
    Op.AND: _all(common.junction),
    Op.OR: _all(common.junction),
    Op.NOT: _all(common.negation),
    Op.NEWLY_TRUE: Row(to_rivers.newly_true, to_dagster.latch, native.latch),
    Op.SINCE: Row(to_rivers.since, to_dagster.latch, native.latch),
    Op.SINCE_LAST_HANDLED: Row(common.unsupported, to_dagster.since_last_handled, native.latch),
    Op.ANY_DEPS: Row(to_rivers.deps, to_dagster.deps, native.deps),
    Op.ALL_DEPS: Row(to_rivers.deps, to_dagster.deps, native.deps),
    Op.ON_ASSETS: Row(to_rivers.on_assets, to_dagster.on_assets, native.on_assets),
    Op.ANY_DOWNSTREAM: Row(to_rivers.any_downstream, common.unsupported, to_rivers.any_downstream),
    Op.MISSING: Row(to_rivers.missing, to_dagster.missing),
    Op.RUN_IN_PROGRESS: Row(to_rivers.run_in_progress, to_dagster.borrowed),
    Op.BACKFILL_IN_PROGRESS: _all(common.same),
    Op.EXECUTION_FAILED: Row(to_rivers.execution_failed, to_dagster.borrowed),
    Op.NEWLY_UPDATED: Row(to_rivers.newly_updated, to_dagster.newly_updated),
    Op.NEWLY_REQUESTED: Row(common.same, to_dagster.newly_requested),
    Op.WILL_BE_REQUESTED: Row(to_rivers.will_be_requested, to_dagster.will_be_requested),
    Op.CODE_VERSION_CHANGED: Row(to_rivers.code_version_changed, to_dagster.borrowed),
    Op.DATA_VERSION_CHANGED: Row(to_rivers.data_version_changed, to_dagster.data_version_changed),
    Op.INITIAL_EVALUATION: Row(
        common.initial_evaluation, to_dagster.initial_evaluation, common.initial_evaluation
    ),
    Op.CRON_TICK_PASSED: Row(crons.rewritten, to_dagster.cron_tick_passed, crons.rewritten),
    Op.IN_LATEST_TIME_WINDOW: Row(
        windows.in_latest_time_window, to_dagster.in_latest_time_window, native.in_latest_time_window
    ),
    Op.RAN_WITH_ROOT: Row(to_rivers.last_run, to_dagster.last_run),
    Op.LAST_RUN_HAS_TAGS: Row(to_rivers.last_run, to_dagster.last_run),
    Op.ANY_NEW_RUN_HAS_TAGS: Row(to_rivers.new_runs, to_dagster.new_runs),
    Op.ALL_NEW_RUNS_HAVE_TAGS: Row(to_rivers.new_runs, to_dagster.new_runs),
    **dict.fromkeys((Op.OPAQUE, *CHECK_AND_FRESHNESS_OPS), _all(common.unsupported)),
}
