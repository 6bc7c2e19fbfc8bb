"""What both daemons keep about assets and runs."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, Self, TypeVar

from rivers_dagster.graph import Asset
from rivers_dagster.partitions.links import Link
from rivers_dagster.partitions.spaces import Space

Tags = tuple[tuple[str, str], ...]
Latches = dict[Hashable, Any]


class Record:
    """One asset. Every set of partitions here is an integer in the terms of `space`."""

    __slots__ = (
        "asset",
        "built",
        "changed_at",
        "changed_deps",
        "checks",
        "condition",
        "deps",
        "followers",
        "in_backfill",
        "initial",
        "invalidated_at",
        "is_dirty",
        "key",
        "latches",
        "previously_requested",
        "rank",
        "requested",
        "space",
        "step",
        "watchers",
    )

    def __init__(self, asset: Asset, space: Space) -> None:
        self.key = asset.key
        self.asset = asset
        self.space = space
        self.rank = 0
        """Its place in the order of evaluation."""
        self.step = 0
        """The number of its step."""
        self.deps: list[tuple[Self, Link]] = []
        self.checks: list[tuple[Self, Link]] = []
        self.watchers: list[Self] = []
        """The assets whose conditions look at this one."""
        self.followers: set[Self] = set()
        """Those of them that look again only at deps that have changed."""
        self.changed_deps: dict[Self, None] = {}
        """Of a follower, the latest last."""
        self.changed_at = 0
        self.is_dirty = True
        """It may have changed since a live sensor last stored it."""
        self.invalidated_at = 0
        """The number of the last change after which its dep operators must visit every dep."""
        self.condition: Callable[[Self, int], int] | None = None
        self.latches: Latches = {}
        self.initial = True
        self.requested = 0
        """By the tick that is under way."""
        self.previously_requested = 0
        """By its last evaluation."""
        self.built = 0
        self.in_backfill = 0


R = TypeVar("R", bound=Record)


@dataclass(eq=False, slots=True)
class Flight(Generic[R]):
    """A run, or a run for each of several partitions, all in step."""

    parts: Mapping[R, int]
    tags: Tags = ()
    landed: set[R] = field(default_factory=set)
    ended: bool = False
    failed: bool = False
    id: str = ""
    """Set for a real run."""
    created: float = 0
    """Orders runs by their creation."""
    names_its_assets: bool = True
    """False for a run of a whole job, whose selection Dagster leaves empty."""
