"""The times at which a cron, a schedule or an outside source triggers an asset."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise
from statistics import median_low

from rivers_dagster.cadence.intent import Slot
from rivers_dagster.cadence.wording import DAY, HOUR, times
from rivers_dagster.cron import zone
from rivers_dagster.cron.ticks import timetable
from rivers_dagster.engine import Engine

_SAMPLE = 9


class Driver(Enum):
    GATE = auto()
    """A cron in the asset's condition."""
    SCHEDULE = auto()
    ARRIVAL = auto()


@dataclass(frozen=True, eq=False)
class Pace:
    driver: Driver
    slots: tuple[Slot, ...]
    """Empty for arrivals at single moments."""
    ticks: Sequence[float]
    """The slots, or the arrivals, that fall in the simulated time."""
    upcoming: Sequence[float]
    """`ticks`, and several more after them."""
    period: float
    """The usual time from one tick to the next."""

    @property
    def timezone(self) -> str:
        return self.slots[0].timezone if self.slots else "UTC"

    @property
    def sample(self) -> Sequence[float]:
        """Enough ticks to show the pattern."""
        return self.ticks if len(self.ticks) > 1 else self.upcoming

    @property
    def intended(self) -> str:
        return self.show(self.sample)

    def show(self, moments: Sequence[float]) -> str:
        return times(moments, self.timezone, self.period)

    def after(self, moment: float) -> float:
        index = bisect_right(self.upcoming, moment)
        return self.upcoming[index] if index < len(self.upcoming) else float("inf")

    def latest(self, moment: float) -> float:
        index = bisect_right(self.upcoming, moment)
        return self.upcoming[index - 1] if index else float("-inf")

    def is_like(self, other: "Pace") -> bool:
        """Whether the two tick about as often as each other."""
        return other.period / 1.5 < self.period < other.period * 1.5

    def cycle(self, moment: float) -> object:
        """The local hour that `moment` is in for an hourly pace, and its local day for a slower one."""
        local = datetime.fromtimestamp(moment, zone(self.timezone))
        return local.date(), (local.hour * HOUR + local.minute * 60) // min(self.period, DAY)

    def marks_periods(self) -> bool:
        """Whether the slots are like `@daily` and `@hourly`, which say how often, more than when."""
        local = datetime.fromtimestamp(self.upcoming[0], zone(self.timezone))
        return (local.hour * HOUR + local.minute * 60) % min(self.period, DAY) == 0


@lru_cache(maxsize=8192)
def pace_of(
    driver: Driver,
    slots: tuple[Slot, ...],
    moments: tuple[float, ...],
    engine: Engine,
    start: float,
    end: float,
) -> Pace | None:
    """None if it never ticks."""
    found = {moment for moment in moments if moment > start}
    for slot in slots:
        table = timetable(slot.cron, slot.timezone, engine)
        found.update(table.between(start, end))
        later: float | None = end
        for _ in range(_SAMPLE):
            if later := later and table.after(later):
                found.add(later)
    upcoming = sorted(found)
    if not upcoming:
        return None
    period = median_low([later - earlier for earlier, later in pairwise(upcoming)] or [float("inf")])
    return Pace(driver, slots, upcoming[: bisect_right(upcoming, end)], upcoming, period)
