"""The immutable condition tree that both engines are read into, and each engine's way of building it."""

from rivers_dagster.conditions.dagster_builder import DagsterCondition
from rivers_dagster.conditions.rivers_builder import RiversCondition
from rivers_dagster.conditions.tree import ALWAYS, NEVER, Condition, ConditionError, Op

__all__ = ["ALWAYS", "NEVER", "Condition", "ConditionError", "DagsterCondition", "Op", "RiversCondition"]
