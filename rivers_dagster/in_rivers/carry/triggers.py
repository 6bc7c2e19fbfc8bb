"""Sensor cursors, used run keys, and what people have switched on or off in Dagster."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import rivers as rs

from rivers_dagster.engines.dagster.instance_state import InstanceState, Trigger
from rivers_dagster.errors import RiversDagsterError, did_you_mean
from rivers_dagster.findings import Finding, Rule, Severity
from rivers_dagster.host.triggers.state import TriggerState, TriggerStore
from rivers_dagster.in_rivers.carry.project import Project
from rivers_dagster.in_rivers.carry.writes import RIVERS_IS_AHEAD

SWITCHED = Rule("carry-switched", Severity.WARNING, "A trigger is on in one engine and off in the other.")

CARRIED = "Cursor carried from Dagster."
_EVALUATES_CONDITIONS = ("AUTO_MATERIALIZE", "AUTOMATION")
_HAS_PLAIN_STATE = ("STANDARD", "UNKNOWN", "ASSET", "MULTI_ASSET", "SCHEDULE")


@dataclass
class TriggerPlan:
    states: dict[tuple[str, str], TriggerState] = field(default_factory=dict)
    """For each ported or adapted trigger, by kind and name."""
    cursors: dict[str, str] = field(default_factory=dict)
    """For rivers' own sensors, whose cursor only a tick can store."""
    run_keys: dict[str, list[str]] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)


def plan_triggers(
    source: InstanceState, project: Project, storage: rs.Storage | None, location: str | None
) -> TriggerPlan:
    """A cursor is carried as it is, even if it holds ids of events: the carried events keep theirs."""
    plan = TriggerPlan()
    for trigger in stored_triggers(source, project, location):
        plan.findings += _switched(trigger, project)
        if trigger.kind in _HAS_PLAIN_STATE:
            _plan_state(plan, trigger, project, storage)
    for name in project.sensors:
        keys = sorted(source.run_keys(name, location))
        store = storage and TriggerStore(storage, "sensor", name)
        if new := [key for key in keys if not (store and store.is_used(key))]:
            plan.run_keys[name] = new
    return plan


def _plan_state(plan: TriggerPlan, trigger: Trigger, project: Project, storage: rs.Storage | None) -> None:
    kind, name = "schedule" if trigger.kind == "SCHEDULE" else "sensor", trigger.name
    is_hosted = (kind, name) in project.hosted
    if not (trigger.cursor or (is_hosted and trigger.ticked)) or (kind, trigger.switched_on) == (
        "schedule",
        False,
    ):
        return
    stored = TriggerStore(storage, kind, name).load() if storage and is_hosted else None
    tick = next(iter(storage.get_ticks(name, 1)), None) if storage else None
    own_tick = tick.timestamp / 1e9 if tick and tick.skip_reason != CARRIED else 0
    if ((stored.last_tick or 0) if stored else own_tick) > trigger.ticked:
        message = f"The {kind} {name} has ticked on rivers since it did on Dagster. Its state stays."
        plan.findings.append(RIVERS_IS_AHEAD.finding(message))
    elif is_hosted:
        known = {"cursor": trigger.cursor, "last_run_key": trigger.last_run_key}
        state = replace(stored or TriggerState(), last_tick=trigger.ticked or None, **known)  # type: ignore[arg-type]
        plan.states |= {(kind, name): state} if state != stored else {}
    elif trigger.cursor and not (tick and tick.cursor == trigger.cursor):
        plan.cursors[name] = trigger.cursor


def stored_triggers(source: InstanceState, project: Project, location: str | None) -> Iterator[Trigger]:
    every = list(source.triggers())
    locations = sorted({each.location for each in every})
    if location is not None and location not in locations:
        hint = did_you_mean(location, locations) or f" It has: {', '.join(locations) or 'none'}."
        raise RiversDagsterError(f"The instance has no sensor or schedule of {location!r}.{hint}")
    named = defaultdict(list)
    for each in every:
        is_defined = each.name in (project.schedules if each.kind == "SCHEDULE" else project.sensors)
        if location in (None, each.location) and (is_defined or each.kind in _EVALUATES_CONDITIONS):
            named[each.kind == "SCHEDULE", each.name].append(each)
    for (_, name), found in sorted(named.items()):
        if found[0].kind not in _EVALUATES_CONDITIONS and len({each.cursor for each in found} - {None}) > 1:
            places = ", ".join(sorted(each.location for each in found))
            raise RiversDagsterError(f"The sensor {name} has a cursor in each of {places}. Add --location.")
        yield max(found, key=lambda each: (each.cursor is not None, each.ticked))


def _switched(trigger: Trigger, project: Project) -> Iterator[Finding]:
    """The switch of a ported or adapted trigger is stored. For rivers' own, only the default counts."""
    if project.hosts(trigger.name):
        return
    if trigger.kind in _EVALUATES_CONDITIONS:
        kind, will_run = "automation sensor", project.has_conditions
    elif trigger.kind == "SCHEDULE":
        kind, will_run = "schedule", project.schedules[trigger.name]
    else:
        kind, will_run = "sensor", project.sensors[trigger.name]
    if trigger.switched_on not in (None, will_run):
        state, effect, option = ("off", "run", "stop") if will_run else ("on", "not run", "start")
        yield SWITCHED.finding(
            f"The {kind} {trigger.name} was switched {state} in Dagster, and on rivers it will {effect}.\n"
            f"Change its default_status, or give from_dagster {option}=[{trigger.name!r}]."
        )


def cursor_sensor(name: str, cursor: str, selection: list[str]) -> rs.Sensor:
    def tick(context: rs.SensorEvaluationContext) -> rs.SensorResult:  # type: ignore[type-arg]
        return rs.SensorResult(cursor=cursor, skip_reason=CARRIED)

    return rs.Sensor(tick, name=name, asset_selection=selection, default_status=rs.SensorStatus.Running)
