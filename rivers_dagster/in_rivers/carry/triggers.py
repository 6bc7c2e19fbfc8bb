"""Sensor cursors, used run keys, and what people have switched on or off in Dagster."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import rivers as rs

from rivers_dagster.engines.dagster.instance_state import InstanceState, Trigger
from rivers_dagster.errors import RiversDagsterError, did_you_mean
from rivers_dagster.findings import Finding, Rule, Severity
from rivers_dagster.host.triggers.state import TriggerStore
from rivers_dagster.in_rivers.carry.assets import AssetState
from rivers_dagster.in_rivers.carry.project import Project
from rivers_dagster.in_rivers.carry.writes import RIVERS_IS_AHEAD

SWITCHED = Rule("carry-switched", Severity.WARNING, "A trigger is on in one engine and off in the other.")
UNSEEN_EVENTS = Rule(
    "carry-unseen-events", Severity.WARNING, "A sensor had yet to see events that it will not get on rivers."
)

CARRIED = "Cursor carried from Dagster."
_EVALUATES_CONDITIONS = ("AUTO_MATERIALIZE", "AUTOMATION")
_HOLDS_EVENT_IDS = ("ASSET", "MULTI_ASSET")

Cursor = Callable[[int], str]
"""Gives the cursor's text, from the time in nanoseconds at which all the events had been written."""


@dataclass
class TriggerPlan:
    cursors: dict[str, Cursor] = field(default_factory=dict)
    run_keys: dict[str, list[str]] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)


def plan_triggers(
    source: InstanceState,
    project: Project,
    states: Mapping[str, AssetState],
    storage: rs.Storage | None,
    location: str | None,
    writes_events: bool,
) -> TriggerPlan:
    plan = TriggerPlan()
    records = storage.get_asset_records() if storage else []
    newest = max((record.last_timestamp or 0 for record in records), default=0)
    for trigger in _triggers(source, project, location):
        plan.findings += _switched(trigger, project)
        if not trigger.cursor or trigger.kind not in ("STANDARD", "UNKNOWN", *_HOLDS_EVENT_IDS):
            continue
        tick = next(iter(storage.get_ticks(trigger.name, 1)), None) if storage else None
        if tick and tick.skip_reason != CARRIED and tick.timestamp / 1e9 > trigger.ticked:
            message = f"The sensor {trigger.name} has ticked on rivers since it did on Dagster."
            plan.findings.append(RIVERS_IS_AHEAD.finding(f"{message} Its cursor stays."))
        elif trigger.kind in _HOLDS_EVENT_IDS:
            if writes_events or not tick or tick.timestamp < max(newest, trigger.ticked * 1e9):
                plan.cursors[trigger.name] = _read_cursor(trigger, source, states, plan.findings)
        elif not tick or tick.cursor != trigger.cursor:
            plan.cursors[trigger.name] = _read_cursor(trigger, source, states, plan.findings)
    for name in project.sensors:
        keys = sorted(source.run_keys(name, location))
        if new := [
            key for key in keys if not (storage and TriggerStore(storage, "sensor", name).is_used(key))
        ]:
            plan.run_keys[name] = new
    return plan


def _triggers(source: InstanceState, project: Project, location: str | None) -> Iterator[Trigger]:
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
    """rivers stores no such switch. Only the definition's default counts."""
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


def _read_cursor(
    trigger: Trigger, source: InstanceState, states: Mapping[str, AssetState], findings: list[Finding]
) -> Cursor:
    """An asset sensor's cursor holds the ids of Dagster's events. On rivers an event's id is its time."""

    def is_behind(name: str, seen: int) -> bool:
        latest = states[name].latest if name in states else None
        return latest is not None and not latest.is_observation and latest.id > seen

    text = trigger.cursor or ""
    if trigger.kind == "ASSET" and text.isdecimal():
        return (lambda _: "0") if is_behind(source.asset_of(int(text)) or "", int(text)) else str
    if trigger.kind != "MULTI_ASSET":
        return lambda _: text
    watched = {}
    for key, (partition, seen, trailing) in json.loads(text).items():
        name = source.names_in_cursors.get(key, "")
        has_unseen = bool(trailing) or is_behind(name, seen or 0)
        if has_unseen and name in states and states[name].partitions:
            # To leave any unseen would leave them all so, as they are all written now.
            message = f"The sensor {trigger.name} had yet to see some of its partitions, and now will not."
            findings.append(UNSEEN_EVENTS.finding(f"{message} Let it catch up in Dagster.", asset=name))
            has_unseen = False
        watched[key] = (partition, has_unseen)
    return lambda now: json.dumps(
        {
            key: [partition, None if has_unseen else now, {}]
            for key, (partition, has_unseen) in watched.items()
        }
    )


def cursor_sensor(name: str, cursor: str, selection: list[str]) -> rs.Sensor:
    def tick(context: rs.SensorEvaluationContext) -> rs.SensorResult:  # type: ignore[type-arg]
        return rs.SensorResult(cursor=cursor, skip_reason=CARRIED)

    return rs.Sensor(tick, name=name, asset_selection=selection, default_status=rs.SensorStatus.Running)
