"""The rivers sensor that stands for one of Dagster's automation sensors."""

import logging
import os
import time
from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY, dataclass

import rivers as rs

from rivers_dagster.conditions import DagsterCondition
from rivers_dagster.errors import some
from rivers_dagster.graph import Sensor
from rivers_dagster.host.automation.backfills import BACKFILL_TAG
from rivers_dagster.host.automation.evaluator import Evaluator, Shared
from rivers_dagster.host.automation.jobs import job_name
from rivers_dagster.host.automation.scope import conditions_of
from rivers_dagster.host.automation.switches import Switches, store_switch, stored_switch
from rivers_dagster.host.automation.takeover import has_rivers_state, rivers_evaluation
from rivers_dagster.host.instance import Host
from rivers_dagster.host.runs.jobs import ANY_JOB
from rivers_dagster.host.storage.key_values import code_location
from rivers_dagster.host.triggers.requests import SensorResult
from rivers_dagster.host.triggers.ticks import Tick, TickContext
from rivers_dagster.host.workers.client import is_server

AUTOMATION_TAG = "rivers-dagster/automation-sensor"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ConditionSensor:
    """Dagster's `AutomationConditionSensorDefinition`. Its conditions are evaluated only while it runs."""

    name: str
    target: object
    running: bool = False
    _: KW_ONLY
    minimum_interval_seconds: int | None = None
    run_tags: Mapping[str, object] | None = None
    emit_backfills: bool = True
    default_condition: DagsterCondition | None = None
    description: str | None = None
    tags: Mapping[str, str] | None = None


class AutomationSensor:
    def __init__(
        self, shared: Shared, sensor: Sensor, switches: Switches, was_always_on: bool = False
    ) -> None:
        """`was_always_on` marks a sensor whose conditions release 0.1.0 evaluated whatever its status."""
        self.shared, self.declared, self._switches = shared, sensor, switches
        self._was_always_on = was_always_on
        targets = {*sensor.assets, *sensor.checks}
        self.keys = [
            key for each in shared.graph.assets.values() for key, _ in conditions_of(each) if key in targets
        ]
        """The assets and checks with conditions that it targets."""
        self._evaluator: Evaluator | None = None

    def evaluated(self, stored: bool | None = None) -> frozenset[str]:
        """Those of `keys` that are switched on, given the sensor's stored switch."""
        is_on = self._switches.is_on
        runs = is_on(self.declared.name, self.declared.running if stored is None else stored)
        return frozenset(key for key in self.keys if is_on(key, is_on(key.partition(":")[0], runs)))

    def stored_switch(self, host: Host) -> bool | None:
        stored = stored_switch(host.storage, host.location, self.declared.name)
        if stored is None and self._was_always_on and rivers_evaluation(host, set(self.keys)):
            stored = True
            if not host.is_preview:
                store_switch(host.storage, host.location, self.declared.name, stored)
        return stored

    def evaluate(self, context: TickContext) -> SensorResult:
        host, name = context.instance, self.declared.name
        if not (evaluated := self.evaluated(self.stored_switch(host))):
            stopped = f"Stopped, as in Dagster. To evaluate its conditions, pass start=[{name!r}]."
            return SensorResult(skip_reason=stopped if self.keys else "None of its assets has a condition.")
        takeover = None if context.state else rivers_evaluation(host, evaluated)
        evaluator = self._evaluator_for(host, evaluated)
        requests, state, failures = evaluator.tick(host, context.state, time.time(), takeover)
        for backfill, failure in failures.items():
            _log.error(failure)
            if host.launcher and not host.is_preview:
                host.launcher.cancel(BACKFILL_TAG, backfill)
        said = " ".join(failures.values()) or f"None of its {len(evaluated):,} conditions asks for a run."
        if unowned := evaluator.unowned:
            said += (
                f" No code location on this store defines {some(unowned)}, and no update has been reported."
            )
        return SensorResult(requests, said, state=state)

    def _evaluator_for(self, host: Host, evaluated: Collection[str]) -> Evaluator:
        if host.is_preview:
            return Evaluator(self.shared, self.declared, evaluated)
        if self._evaluator is None or self._evaluator.evaluated != evaluated:
            self._evaluator = Evaluator(self.shared, self.declared, evaluated)
        return self._evaluator

    def rivers_sensor(self) -> rs.Sensor:
        """rivers cannot switch a sensor that is loaded. One that an unknown store may start has to tick."""
        sensor, status = self.declared, ""
        if self.evaluated(stored=True) != self.evaluated(stored=False) and (storage := _served_storage()):
            stored = stored_switch(storage, code_location(), sensor.name)
            is_taken_over = (
                stored is None and self._was_always_on and has_rivers_state(storage, code_location())
            )
            may_run = bool(self.evaluated(is_taken_over or stored))
            status = (
                ""
                if may_run
                else f" It is stopped, as in Dagster. To start it, pass start=[{sensor.name!r}]."
            )
        elif (may_run := bool(self.evaluated(stored=True))) and not self.evaluated():
            status = " It is stopped, unless carry-state found it running in Dagster."
        # With no selection, requests are not held to one: a multi-asset's other outputs may lie outside it.
        tick = Tick(self.evaluate, evaluate=self.evaluate)
        tick.shown = {key.partition(":")[0] for key in self.keys if not job_name(key)}
        return rs.Sensor(
            tick,
            name=sensor.name,
            job_name=ANY_JOB,
            minimum_interval=f"{int(sensor.interval.total_seconds())}s",
            default_status=rs.SensorStatus.Running if may_run else rs.SensorStatus.Stopped,
            description=(sensor.description or "Evaluates automation conditions as Dagster does.") + status,
            tags={**dict(sensor.tags), AUTOMATION_TAG: "true"},
        )


def _served_storage() -> rs.Storage | None:
    """`rivers dev` and `rivers serve` name their store before they import the project."""
    endpoint = os.environ.get("RIVERS_SURREAL_ENDPOINT")
    return rs.Storage.connect(endpoint) if endpoint and is_server() else None
