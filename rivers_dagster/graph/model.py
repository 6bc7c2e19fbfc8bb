"""A project's definitions, as far as they decide what runs when."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from enum import StrEnum, auto
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from rivers_dagster.conditions import Condition
from rivers_dagster.engine import Engine
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.findings import Location
from rivers_dagster.graph.partitions import PartitionMapping, Partitions


class AssetKind(StrEnum):
    MATERIALIZABLE = auto()
    OBSERVABLE = auto()
    EXTERNAL = auto()
    """Has no function: its events, if any, come from outside."""


@dataclass(frozen=True, slots=True)
class Dep:
    key: str
    mapping: PartitionMapping | None = None
    """The mapping in force, be it written or the engine's default. None if the dep has no partitions."""
    loads: bool = False
    """The dep's value is passed to the function, where other deps only order the work."""


@dataclass(frozen=True, slots=True)
class BackfillPolicy:
    max_partitions_per_run: int | None = None
    """None for a single run."""


@dataclass(frozen=True, slots=True)
class Freshness:
    """A freshness policy. With a `cron`, an update is due within `window` before each of its ticks."""

    window: timedelta
    warn_window: timedelta | None = None
    cron: str | None = None
    timezone: str = "UTC"


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    blocking: bool = False
    condition: Condition | None = None
    in_asset_step: bool = False
    """Its result comes from the asset's own function."""
    additional_deps: tuple[str, ...] = ()
    partitioned: bool = False
    """It has a result for each of the asset's partitions."""


def check_key(asset: str, name: str) -> str:
    """As Dagster prints it."""
    return f"{asset}:{name}"


@dataclass(frozen=True, slots=True)
class Asset:
    key: str
    deps: tuple[Dep, ...] = ()
    """May name the asset itself, for a dependency on its own earlier partitions."""
    kind: AssetKind = AssetKind.MATERIALIZABLE
    partitions: Partitions | None = None
    condition: Condition | None = None
    evaluated: bool = True
    """False if nothing evaluates `condition` by default, as when its Dagster sensor is stopped."""
    defined_elsewhere: bool = field(default=False, compare=False, kw_only=True)
    """An external asset that another code location may define and run."""
    external_mappings: tuple[tuple[str, PartitionMapping], ...] = field(
        default=(), compare=False, kw_only=True
    )
    """The mappings declared on external deps whose partitions this code location does not know."""
    siblings: frozenset[str] = frozenset()
    """Every output of this asset's multi-asset, itself included."""
    can_subset: bool = False
    code_version: str | None = None
    group: str | None = None
    location: Location | None = None
    backfill_policy: BackfillPolicy | None = None
    checks: tuple[Check, ...] = ()
    freshness: Freshness | None = None
    virtual: bool = False
    """Like a view. `resolve_through_virtual` looks at its deps in its place."""
    observe_minutes: float | None = None
    """Dagster's `auto_observe_interval_minutes`."""


@dataclass(frozen=True, slots=True)
class Job:
    name: str
    assets: tuple[str, ...] = ()
    location: Location | None = None
    condition: Condition | None = None
    partitions: Partitions | None = None
    """Read only for a job with a condition."""


@dataclass(frozen=True, slots=True)
class Schedule:
    name: str
    crons: tuple[str, ...]
    job: str
    assets: tuple[str, ...] = ()
    timezone: str = "UTC"
    running: bool = False
    has_function: bool = False
    """A function decides what each tick requests. Without one, a tick asks for one run with no key."""
    from_partitions: bool = False
    """Each tick asks for the job's latest partition."""
    location: Location | None = None


@dataclass(frozen=True, slots=True)
class Sensor:
    name: str
    interval: timedelta
    assets: tuple[str, ...] = ()
    running: bool = False
    evaluates_conditions: bool = False
    """It is one of Dagster's automation sensors. The fields after `location` are theirs."""
    location: Location | None = None
    checks: tuple[str, ...] = ()
    run_tags: tuple[tuple[str, str], ...] = ()
    emit_backfills: bool = True
    """A request for several partitions of an asset becomes a backfill."""
    description: str | None = None
    tags: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Graph:
    engine: Engine
    """The engine whose meaning the conditions, crons and partitions have."""
    assets: Mapping[str, Asset]
    jobs: tuple[Job, ...] = ()
    schedules: tuple[Schedule, ...] = ()
    sensors: tuple[Sensor, ...] = ()

    @cached_property
    def parents(self) -> Mapping[str, tuple[str, ...]]:
        """Each asset's deps, without itself."""
        return {
            key: tuple(dep.key for dep in asset.deps if dep.key != key) for key, asset in self.assets.items()
        }

    @cached_property
    def children(self) -> Mapping[str, tuple[str, ...]]:
        found: dict[str, list[str]] = {key: [] for key in self.assets}
        for key, parents in self.parents.items():
            for parent in parents:
                found[parent].append(key)
        return {key: tuple(children) for key, children in found.items()}

    @cached_property
    def order(self) -> tuple[str, ...]:
        """Every key, parents first."""
        try:
            return tuple(TopologicalSorter(self.parents).static_order())
        except CycleError as error:
            cycle = " -> ".join(error.args[1])
            raise RiversDagsterError(f"The assets form a cycle: {cycle}. Remove one of these deps.") from None
