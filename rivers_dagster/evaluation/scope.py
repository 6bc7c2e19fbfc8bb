"""What a compiled tree can see besides the asset that it is given."""

from collections.abc import Sequence
from typing import Generic, Protocol

from rivers_dagster.conditions import Condition
from rivers_dagster.engine import Engine
from rivers_dagster.evaluation.alarms import Alarm
from rivers_dagster.evaluation.records import Latches, R
from rivers_dagster.partitions.links import Link


class Scope(Generic[R]):
    """The evaluation that is under way."""

    __slots__ = ("change", "new", "now", "old", "reads_root", "root", "unsettled")
    now: float
    root: R
    old: Latches
    new: Latches
    unsettled: bool
    """Something was true that will not be on the next tick, so that one cannot be passed over."""
    reads_root: bool
    """A leaf on a dep has a value that a change to the root alone could alter."""

    def __init__(self) -> None:
        self.change = 0
        """Numbers the changes to assets."""


class Surroundings(Protocol[R]):
    scope: Scope[R]
    last_tick: float

    def alarm(self, node: Condition, engine: Engine) -> Alarm: ...

    def targets(self, operator: Condition, asset: R) -> Sequence[tuple[R, Link]]: ...
