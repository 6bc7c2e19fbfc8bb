"""A condition in one engine's meaning, rewritten to mean the same in the other's. Imports neither engine."""

from rivers_dagster.lowering.result import Fidelity, Lowered, Mode, summarize
from rivers_dagster.lowering.scope import MissingFact
from rivers_dagster.lowering.whole import lower, lower_graph

__all__ = ["Fidelity", "Lowered", "MissingFact", "Mode", "lower", "lower_graph", "summarize"]
