"""Executing assets and ticks on real Dagster, with an instance in a scratch folder."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import dagster as dg

from rivers_dagster.engines.dagster import private_definitions as private
from rivers_dagster.verification.execution.outcomes import ADDED, check_of, metadata_of
from rivers_dagster.verification.rehearsal.model import Subject
from rivers_dagster.verification.rehearsal.on_dagster import ASSET_JOB, described_requests
from rivers_dagster.verification.values import UNREADABLE, plain

_DEFAULT_MANAGER = "io_manager"
_DATA = (str, int, float, bool, dict, list, type(None))


class DagsterRunner:
    def __init__(self, definitions: dg.Definitions, scratch: Path) -> None:
        self._repository = definitions.get_repository_def()
        self._instance = dg.DagsterInstance.ephemeral(str(scratch))
        self._resources = self._repository.get_top_level_resources()
        self.resources = list(map(private.configurable_of, self._resources.values()))

    def add_partitions(self, name: str, keys: Sequence[str]) -> None:
        self._instance.add_dynamic_partitions(name, keys)

    def tick(self, trigger: Subject, moment: datetime | None) -> dict[str, object]:
        repository = self._repository
        shared: dict[str, Any] = {"repository_def": repository}
        if trigger.kind == "schedule":
            schedule = repository.get_schedule_def(trigger.name)
            context = dg.ScheduleEvaluationContext(
                None, moment, schedule_name=trigger.name, resources=self._needed(schedule), **shared
            )
            with private.with_instance(context, self._instance):
                requests = schedule.evaluate_tick(context).run_requests or ()
            return {"requests": list(described_requests(repository, requests, schedule.job_name))}
        sensor = repository.get_sensor_def(trigger.name)
        sensor_context = dg.build_sensor_context(
            self._instance, sensor_name=trigger.name, resources=self._needed(sensor), **shared
        )
        with private.with_instance(sensor_context, self._instance):
            tick = sensor.evaluate_tick(sensor_context)
        target = sensor.targets[0].job_name if len(sensor.targets) == 1 else None
        added: dict[str, list[str]] = defaultdict(list)
        changes = tick.dynamic_partitions_requests or ()
        for change in (each for each in changes if isinstance(each, dg.AddDynamicPartitionsRequest)):
            added[change.partitions_def_name] += change.partition_keys
        events = (each for each in tick.asset_events if not isinstance(each, dg.AssetCheckEvaluation))
        return {
            "requests": list(described_requests(repository, tick.run_requests or (), target)),
            "cursor": (tick.cursor or None) if sensor.sensor_type.name == "STANDARD" else UNREADABLE,
            ADDED: dict(added),
            "asset events": [
                {
                    "asset": each.asset_key.to_user_string(),
                    "partition": each.partition,
                    "metadata": _entries(each),
                }
                for each in events
            ],
        }

    def _needed(self, trigger: dg.SensorDefinition | dg.ScheduleDefinition) -> Mapping[str, Any]:
        return private.with_dependencies(trigger.required_resource_keys, self._resources)

    def materialize(self, assets: Sequence[str], partition: str | None) -> Mapping[str, dict[str, object]]:
        outcomes: dict[str, dict[str, Any]] = defaultdict(lambda: {"materialized": False, "checks": {}})
        # `execute_in_process` would keep the values in memory, where the next run cannot load them.
        on_disk = dg.FilesystemIOManager(base_dir=self._instance.storage_directory())
        with private.watching_outputs(lambda key, value: outcomes[key].update(value=plain(value))):
            result = self._repository.get_job(ASSET_JOB).execute_in_process(
                instance=self._instance,
                partition_key=partition,
                raise_on_error=False,
                asset_selection=list(map(dg.AssetKey.from_user_string, assets)),
                resources=None if _DEFAULT_MANAGER in self._resources else {_DEFAULT_MANAGER: on_disk},
            )
        for event in result.get_asset_materialization_events():
            made = event.step_materialization_data.materialization
            outcomes[made.asset_key.to_user_string()].update(materialized=True, metadata=_entries(made))
        for check in result.get_asset_check_evaluations():
            found = check_of(check.passed, check.severity.value, check.description, _entries(check))
            outcomes[check.asset_key.to_user_string()]["checks"][check.check_name] = found
        errors = {
            (event.step_key or "").partition(".")[0].split("[")[0]: _cause(event.event_specific_data.error)  # type: ignore[union-attr]
            for event in result.all_events
            if event.is_step_failure or event.is_resource_init_failure
        }
        for asset in assets:
            node, outcome = (
                self._repository.asset_graph.get(dg.AssetKey.from_user_string(asset)),
                outcomes[asset],
            )
            if not outcome["materialized"]:
                outcome["failure"] = errors.get(node.assets_def.node_def.name) or errors.get("")
            elif outcome.get("value") is not None and node.io_manager_key in self._resources:
                outcome["stored value"] = self._read_back(node, partition)
        return outcomes

    def _read_back(self, node: Any, partition: str | None) -> object:
        definition = node.assets_def
        output = definition.node_def.output_def_named(definition.get_output_name_for_asset_key(node.key))
        options = {"python_type": output.dagster_type.typing_type, "partition_key": partition}
        try:
            return plain(self._repository.load_asset_value(node.key, instance=self._instance, **options))
        except Exception:  # an IO manager need not be able to load what it stores
            return UNREADABLE


def _entries(event: Any) -> dict[str, object]:
    values = {name: entry.value for name, entry in event.metadata.items()}
    return metadata_of(
        {name: each if isinstance(each, _DATA) else UNREADABLE for name, each in values.items()}
    )


def _cause(error: Any) -> str:
    while error.cause and (error.cls_name or "").startswith(("Dagster", "RetryRequested")):
        error = error.cause
    return f"{error.cls_name}: {error.message.partition(': ')[2].strip()}"
