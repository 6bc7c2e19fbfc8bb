"""When the time partitions in a set of bits begin, end and come to exist."""

from bisect import bisect_left
from typing import NamedTuple

from rivers_dagster.cadence.study import Study
from rivers_dagster.engine import Engine
from rivers_dagster.graph import TimeWindows
from rivers_dagster.graph.partitions import time_dimension
from rivers_dagster.partitions.clocks import widths
from rivers_dagster.partitions.links import union
from rivers_dagster.partitions.spaces import Space
from rivers_dagster.partitions.windows import Windows


class TimeDimension(NamedTuple):
    """An asset's time windows, be they its only dimension or one of several."""

    space: Space
    name: str | None
    windows: Windows
    definition: TimeWindows
    end_offset: int
    width: float
    """Of the longest window, in seconds."""

    def span(self, bits: int) -> tuple[float, float]:
        """From the start of the oldest of these partitions to the end of the newest."""
        spans = self.windows.spans(union(box[self.name] for box in self.space.boxes(bits)))
        return spans[-1][0], spans[0][1]

    def exists_from(self, bits: int) -> float:
        """When the newest of these partitions is first listed."""
        return self.windows.moved(self.span(bits)[1], -self.end_offset, rounding=bisect_left)

    @property
    def defined(self) -> int:
        """The partitions that exist at the end of the simulation, and those that will."""
        box = {name: each.listed for name, each in self.space.dimensions.items()}
        return self.space.fill({**box, self.name: self.windows.defined})


def time_dimension_of(study: Study, key: str) -> TimeDimension | None:
    space, definition = study.space(key), time_dimension(study.graph.assets[key].partitions)
    for name, windows in space.dimensions.items():
        if definition and isinstance(windows, Windows):
            end_offset = 1 if study.engine is Engine.RIVERS else definition.end_offset
            return TimeDimension(
                space, name, windows, definition, end_offset, widths(definition, study.engine)[1]
            )
    return None


def oldest(bits: int) -> int:
    return 1 << bits.bit_length() - 1


def newest(bits: int) -> int:
    return bits & -bits


def named(space: Space, bits: int) -> str:
    """The keys of a few partitions, or the count and range of many."""
    if (number := bits.bit_count()) <= 2:
        return " and ".join(space.keys(bits))
    return f"{number:,} partitions from {' to '.join(space.keys(oldest(bits) | newest(bits)))}"
