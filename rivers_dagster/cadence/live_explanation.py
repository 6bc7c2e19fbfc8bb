"""Why an asset did or did not run, from the stored state of a live automation sensor."""

import time
from dataclasses import replace
from typing import Any

import rivers as rs

from rivers_dagster.cadence.explanation import Explanation, build_explanation
from rivers_dagster.cadence.wording import count, listed, moment
from rivers_dagster.engine import Engine
from rivers_dagster.engines.rivers.assembled import host_of
from rivers_dagster.engines.rivers.repository import describe
from rivers_dagster.errors import RiversDagsterError, did_you_mean
from rivers_dagster.evaluation.dagster.record import DagsterRecord
from rivers_dagster.host.automation import state
from rivers_dagster.host.automation.evaluator import Evaluator
from rivers_dagster.host.automation.sensor import AutomationSensor
from rivers_dagster.host.instance import Host
from rivers_dagster.host.locations import reading
from rivers_dagster.host.triggers.state import TriggerStore
from rivers_dagster.simulation.explanation import value_of
from rivers_dagster.simulation.timeline import moment as as_datetime

_EXACT = "%H:%M:%S"


def explain_live(repository: rs.CodeRepository, storage: rs.Storage, key: str) -> Explanation:
    """What the sensor's next tick would make of the asset or check. This writes nothing."""
    host = host_of(describe(repository))
    if not isinstance(host, Host) or host.conditions is None:
        raise RiversDagsterError(
            "Only an adapted repository, or a port that is not vendored, can be explained from a live store."
        )
    assets = host.conditions.graph.assets
    if key.partition(":")[0] not in assets:
        raise RiversDagsterError(f"There is no asset {key!r}.{did_you_mean(key, assets)}")
    sensor = next((each for each in host.conditions.sensors if key in each.keys), None)
    if sensor is None:
        raise RiversDagsterError(f"{key} has no condition that an automation sensor evaluates.")
    bound, host.bound = host.bound, reading(storage)
    try:
        return _explain_next_tick(host.for_preview(), sensor, key)
    finally:
        host.bound = bound


def _explain_next_tick(host: Host, sensor: AutomationSensor, key: str) -> Explanation:
    name, now = sensor.declared.name, time.time()
    stored = TriggerStore(host.storage, "sensor", name, host.location).load()
    text = stored.state if stored else None
    known = state.unpack(text) if text else {}
    entries = known.get("entries", {})
    # The deployment may pass `start`, which a Dagster target does not show.
    evaluated = sensor.evaluated(sensor.stored_switch(host)) | {
        k for k in sensor.keys if "cursor" in entries.get(k, {})
    }
    evaluator = Evaluator(sensor.shared, sensor.declared, evaluated | {key}, [key])
    evaluator.tick(host, text, now)
    records = evaluator.daemon.records
    if key not in evaluated:
        status = f"Its sensor, {name}, is stopped. To start it, pass start=[{name!r}]."
    elif known.get("last_tick"):
        status = f"Its sensor, {name}, last ticked at {moment(known['last_tick'], clock=_EXACT)}."
    else:
        status = f"Its sensor, {name}, has not ticked on this store, in the code location {host.location}."
    explanation = build_explanation(
        key,
        Engine.DAGSTER,
        as_datetime(now),
        value_of(evaluator.daemon.notes[key]),
        lambda each: _status(records[each]),
    )
    explanation.reasons.extend([_last_request(key, entries.get(key, {}).get("last_request")), status])
    return replace(explanation, requested=explanation.requested and key in evaluated)


def _status(record: DagsterRecord) -> str:
    at = record.materialized_at
    facts = [
        f"was last materialized at {moment(at, clock=_EXACT)}"
        if at
        else "has a result"
        if record.built
        else "is missing"
    ]
    facts += ["is running"] * bool(record.running) + ["is in a backfill"] * bool(record.in_backfill)
    facts += ["has failed"] * bool(record.failed | record.unread_failures)
    return f"{record.key} {', and '.join(facts)}."


def _last_request(key: str, request: Any) -> str:
    if not request:
        return f"Its condition has not requested {key} on this store."
    what = f"{count(request['partitions'], 'partition')} of {key}" if request["partitions"] else key
    facts = ["it was missing"] * request["missing"]
    facts += [f"{listed(request['updated'])} had been updated"] if request["updated"] else []
    facts += [f"{listed(request['requested'])} ran with it"] if request["requested"] else []
    when = moment(request["at"], clock=_EXACT)
    return f"Its condition last requested {what} at {when}" + (
        f", when {' and '.join(facts)}." if facts else "."
    )
