"""Conditions that keep rivers' meaning on Dagster, and the sensors without which Dagster ignores them."""

from typing import Any

import dagster as dg

from rivers_dagster.conditions import ConditionError, RiversCondition
from rivers_dagster.engines.dagster.condition_sensors import automation_sensors
from rivers_dagster.engines.translate import translate_condition
from rivers_dagster.findings import Severity


def condition(source: RiversCondition | None, mode: str = "exact") -> dg.AutomationCondition[Any] | None:
    if source is None:
        return None
    translation = translate_condition(source, mode=mode)
    if translation.condition is None:
        errors = (each.message for each in translation.findings if each.severity is Severity.ERROR)
        raise ConditionError("\n".join(errors))
    translated: dg.AutomationCondition[Any] = translation.condition
    return translated


def automated(definitions: dg.Definitions) -> dg.Definitions:
    """The definitions, with running sensors for all their conditions. rivers evaluates each one unasked."""
    graph = definitions.resolve_asset_graph()
    keys = [
        key.to_user_string() for key in graph.toposorted_asset_keys if graph.get(key).automation_condition
    ]
    sensors = automation_sensors(keys, default_status=dg.DefaultSensorStatus.RUNNING)
    return dg.Definitions.merge(definitions, dg.Definitions(sensors=sensors))
