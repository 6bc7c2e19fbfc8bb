"""The state of Dagster's automation sensors, and the triggers that people have switched on or off."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import rivers as rs

from rivers_dagster.engine import Engine
from rivers_dagster.engines.dagster.instance_state import InstanceState, Trigger
from rivers_dagster.errors import some
from rivers_dagster.evaluation.dagster.state import StateCodec
from rivers_dagster.findings import Finding, Rule, Severity
from rivers_dagster.graph import Graph
from rivers_dagster.host.automation import state
from rivers_dagster.host.automation.evaluator import load_daemon
from rivers_dagster.host.automation.scope import scoped
from rivers_dagster.host.automation.switches import store_switch, stored_switch
from rivers_dagster.host.storage.key_values import code_location
from rivers_dagster.host.triggers.state import TriggerState, TriggerStore
from rivers_dagster.in_rivers.carry.project import Project
from rivers_dagster.in_rivers.carry.writes import RIVERS_IS_AHEAD
from rivers_dagster.partitions.catalog import Catalog

CONDITIONS_OFF = Rule("carry-conditions-off", Severity.WARNING, "No sensor will evaluate some conditions.")


@dataclass
class ConditionPlan:
    switches: dict[str, bool | None] = field(default_factory=dict)
    states: dict[str, state.State] = field(default_factory=dict)
    """By sensor, all of its state but the runs that it has read."""
    findings: list[Finding] = field(default_factory=list)

    @property
    def has_writes(self) -> bool:
        return bool(self.switches or self.states)

    def write(self, storage: rs.Storage) -> None:
        """Call it once the events are written. A sensor reads only later runs, so these are no updates."""
        for sensor, is_on in self.switches.items():
            store_switch(storage, code_location(), sensor, is_on)
        runs = {"": {"horizon": time.time(), "finished": {}, "open": {}}}
        for sensor, carried in self.states.items():
            header = {name: value for name, value in carried.items() if name != "entries"}
            entries = {key: state.entry_text(key, entry) for key, entry in carried["entries"].items()}
            store = TriggerStore(storage, "sensor", sensor)
            packed = state.pack(header | {"runs": runs}, entries)
            store.save(replace(store.load() or TriggerState(), state=packed))


def plan_conditions(
    source: InstanceState,
    project: Project,
    triggers: Iterable[Trigger],
    dynamic: Mapping[str, Sequence[str]],
    storage: rs.Storage | None,
) -> ConditionPlan:
    plan, by_name = ConditionPlan(), {each.name: each for each in triggers}
    for name in filter(project.hosts, by_name):
        if by_name[name].switched_on != (stored_switch(storage, code_location(), name) if storage else None):
            plan.switches[name] = by_name[name].switched_on
    for sensor in project.automation_sensors:
        name = sensor.declared.name
        trigger = by_name.get(name)
        is_on = plan.switches.get(name, stored_switch(storage, code_location(), name) if storage else None)
        evaluated = sensor.evaluated(is_on)
        if off := sorted(sensor.evaluated(True) - evaluated) or (is_on and not evaluated and sensor.keys):
            plan.findings.append(
                CONDITIONS_OFF.finding(
                    f"The conditions of {some(off)} will not run, as the sensor {name} is stopped.\n"
                    f"To start them, give the repository start=[{name!r}]."
                )
            )
        if not (trigger and trigger.cursor and project.conditions):
            continue
        stored = TriggerStore(storage, "sensor", name).load() if storage else None
        known = state.unpack(stored.state) if stored and stored.state else {}
        if (known.get("last_tick") or 0) > trigger.ticked and "backfills" in known:
            message = f"The sensor {name} has ticked on rivers since it did on Dagster. Its state stays."
            plan.findings.append(RIVERS_IS_AHEAD.finding(message))
        else:
            plan.states[name] = _carried(source, trigger.cursor, project.conditions, sensor.keys, dynamic)
    return plan


def _carried(
    source: InstanceState, text: str, graph: Graph, keys: Sequence[str], dynamic: Mapping[str, Sequence[str]]
) -> state.State:
    cursor, now = source.condition_cursor(text), time.time()
    graph, read = scoped(graph, set(keys))
    catalog = Catalog(Engine.DAGSTER, now, now, dynamic, is_live=True)
    for name, present in dynamic.items():
        catalog.set_keys(name, present, exist=True)
    daemon = load_daemon(graph, catalog, set(keys), lambda daemon: _no_evaluation)
    cursor.read_into(daemon)
    codec = StateCodec(daemon)
    records = (each for key, each in daemon.records.items() if key.partition(":")[0] in read)
    entries = {each.key: codec.dump(each, with_facts=False) for each in records}
    return {"evaluation_id": cursor.evaluation_id, "last_tick": cursor.last_tick, "entries": entries}


def _no_evaluation(*arguments: object) -> tuple[int, str | None]:
    raise AssertionError("carry-state evaluates no condition")
