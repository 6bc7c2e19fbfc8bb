"""A scenario made from an instance's history, in which runs take and end as the real ones did."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

from rivers_dagster.simulation.scenario import Scenario


class StepOutcome(NamedTuple):
    started: float
    takes: float
    failed: bool
    changed: bool
    """False if the asset kept its data version."""
    failed_checks: frozenset[str] = frozenset()


class Replay(Scenario):
    outcomes: Mapping[str, Sequence[StepOutcome]] = {}
    """Each asset's real steps, in the order of their starts."""
    built: Mapping[str, Sequence[str]] = {}
    """The partitions that each partitioned asset had at the start."""
    first_seen: Mapping[str, Mapping[str, float]] = {}
    """When each partition of an asset was first requested. A dynamic key is added just before that."""


def nearest(outcomes: Sequence[StepOutcome], started: float) -> StepOutcome:
    index = bisect_left(outcomes, started, key=attrgetter("started"))
    return min(outcomes[max(index - 1, 0) : index + 1], key=lambda each: abs(each.started - started))
