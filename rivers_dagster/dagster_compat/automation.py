"""Conditions that keep rivers' meaning on Dagster, and the sensors that evaluate them."""

from functools import lru_cache
from typing import Any

import dagster as dg

from rivers_dagster.conditions import Condition, ConditionError, RiversCondition
from rivers_dagster.engines.dagster.condition_sensors import automation_sensors
from rivers_dagster.engines.translate import translate_condition
from rivers_dagster.findings import Severity


def condition(source: object, mode: str = "exact") -> dg.AutomationCondition[Any] | None:
    if not isinstance(source, RiversCondition):
        return None if source is None else _translated(source, mode)
    return _cached(source.tree, mode)


@lru_cache
def _cached(tree: Condition, mode: str) -> dg.AutomationCondition[Any]:
    return _translated(RiversCondition(tree), mode)


def _translated(source: object, mode: str) -> dg.AutomationCondition[Any]:
    translation = translate_condition(source, mode=mode)
    if translation.condition is None:
        errors = (each.message for each in translation.findings if each.severity is Severity.ERROR)
        raise ConditionError("\n".join(errors))
    translated: dg.AutomationCondition[Any] = translation.condition
    return translated


def automated(definitions: dg.Definitions) -> dg.Definitions:
    """Add running sensors for all conditions of the definitions, as rivers evaluates every condition."""
    graph = definitions.resolve_asset_graph()
    keys = [
        key.to_user_string() for key in graph.toposorted_asset_keys if graph.get(key).automation_condition
    ]
    sensors = automation_sensors(keys, default_status=dg.DefaultSensorStatus.RUNNING)
    return dg.Definitions.merge(definitions, dg.Definitions(sensors=sensors))
