"""The assumptions of a simulation, as sentences."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta

from rivers_dagster.conditions import Op
from rivers_dagster.conditions.pruning import can_request
from rivers_dagster.engine import Engine
from rivers_dagster.errors import some
from rivers_dagster.graph import BackfillPolicy
from rivers_dagster.graph.partitions import time_dimension
from rivers_dagster.simulation.arrivals import unknown_arrivals, untriggered
from rivers_dagster.simulation.plan import Plan

_NAMES_SHOWN = 5


def assumptions(plan: Plan) -> tuple[str, ...]:
    return (*_defaults(plan), *_arrivals(plan), *_triggers(plan), *_partitions(plan), *_conditions(plan))


def _names(names: Collection[str]) -> str:
    return some(sorted(names), _NAMES_SHOWN)


def _length(length: timedelta) -> str:
    seconds = length.total_seconds()
    return f"{seconds / 60:g}m" if seconds and not seconds % 60 else f"{seconds:g}s"


def _defaults(plan: Plan) -> Iterator[str]:
    scenario, given = plan.scenario, plan.given
    if given.start is None:
        yield f"Automation starts at {scenario.start:%Y-%m-%d %H:%M:%S} UTC (start)."
    if given.tick is None:
        yield f"Conditions are evaluated every {_length(timedelta(seconds=plan.tick))} (tick)."
    if "history" not in given.model_fields_set:
        others = " other" * any(each.history for each in given.assets.values())
        yield f"Every{others} asset starts materialized and up to date (history)."
    if "takes" not in given.model_fields_set:
        others = " other" * any(each.takes is not None for each in given.assets.values())
        yield f"Every{others} asset takes {_length(scenario.takes)} to run (takes)."
    failures = "" if any(each.fails for each in given.assets.values()) else ", none fails"
    others = " other" * any(each.unchanged for each in given.assets.values())
    yield f"Runs start without waiting for a free slot{failures}, and each{others} changes its asset's data."


def _arrivals(plan: Plan) -> Iterator[str]:
    assumed, by_cron = unknown_arrivals(plan.source, plan.given), defaultdict(list)
    for key, cron in assumed.items():
        by_cron[cron].append(key)
    for cron, keys in by_cron.items():
        yield f'Updates to {_names(keys)} arrive at "{cron}", as the definitions do not say when (arrives).'
    if silent := [asset.key for asset in untriggered(plan.source, plan.given) if asset.key not in assumed]:
        yield f"No update to {_names(silent)} arrives, as no sensor could report one (arrives)."
    if outside := [key for key, own in plan.given.assets.items() if _all_outside(own.arrives or (), plan)]:
        yield f"No update to {_names(outside)} arrives, as the moments given are outside the simulated days."


def _all_outside(entries: Collection[str | datetime], plan: Plan) -> bool:
    moments = [each.timestamp() for each in entries if isinstance(each, datetime)]
    return 0 < len(moments) == len(entries) and not any(plan.start <= each < plan.end for each in moments)


def _triggers(plan: Plan) -> Iterator[str]:
    source = plan.source
    schedules = [schedule for schedule, times in plan.schedules if times]
    if stopped := [each.name for each in schedules if not each.running]:
        yield f"The schedules that start stopped have been switched on: {_names(stopped)}."
    if decided := [each.name for each in schedules if each.has_function]:
        yield f"The schedules that have a function ask for a run on every tick: {_names(decided)}."
    if refused := [schedule.name for schedule, times in plan.schedules if not times]:
        yield f"The schedules whose crons {plan.engine.display} refuses never run: {_names(refused)}."
    if any(not asset.evaluated and can_request(asset.condition) for asset in source.assets.values()):
        yield "Dagster's automation sensor, which starts stopped, has been switched on."
    if len({sensor.interval for sensor in source.sensors if sensor.evaluates_conditions}) > 1:
        yield "The automation sensors, whose intervals differ, all evaluate on the same ticks."


def _partitions(plan: Plan) -> Iterator[str]:
    assets = plan.graph.assets
    filled = {key for _, keys in plan.arrivals for key in keys}
    filled.update(key for schedule, _ in plan.schedules for key in schedule.assets)
    if any(assets[key].partitions for key in filled):
        yield (
            "An arrival or a schedule fills the latest time window, every static key, "
            "or the newest dynamic key, of which each arrival adds one."
        )
    if plan.engine is Engine.RIVERS:
        if any(time_dimension(asset.partitions) for asset in assets.values()):
            yield "The clock of rivers' host, which its time partitions follow, is set to UTC."
        if any(
            each.partitions and can_request(each.condition) and each.backfill_policy != BackfillPolicy()
            for each in assets.values()
        ):
            yield "rivers runs a backfill's partitions one after another, as it does without a run queue."


def _conditions(plan: Plan) -> Iterator[str]:
    if plan.engine is not plan.source.engine:
        yield (
            f"On {plan.engine.display}, conditions keep their spelling: "
            "each preset is its own of the same name."
        )
    trees = {asset.condition for asset in plan.source.assets.values() if asset.condition}
    legacy = {tree for tree in trees if any(node.name and node.op is not Op.OPAQUE for node in tree.walk())}
    if keys := [key for key, asset in plan.source.assets.items() if asset.condition in legacy]:
        yield f"The legacy policies of {_names(keys)} act as their nearest automation conditions."
