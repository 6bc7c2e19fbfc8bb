"""What passes between the host and the body of a step. All of it can be sent to another process."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import rivers as rs
from pydantic import BaseModel

from rivers_dagster.graph import Partitions
from rivers_dagster.host.instance import Host
from rivers_dagster.host.steps.errors import FinalFailure, StepFailed
from rivers_dagster.host.steps.limits import StepLimits
from rivers_dagster.host.steps.records import CheckRecord, StepFailure
from rivers_dagster.host.steps.run_resources import DagsterRunId
from rivers_dagster.host.triggers.requests import AssetEvent
from rivers_dagster.host.workers.definitions import SharedDefinitions

SKIPPED = "rivers-dagster/skipped"
"""In the metadata of the observation that stands for an output which was not produced."""

EventMetadata = Mapping[str, str | int | float | bool | rs.MetadataValue | None]


@dataclass(frozen=True)
class Output:
    """One of the step's assets was materialized or observed. Its value has been stored."""

    key: str
    metadata: EventMetadata = field(default_factory=dict)
    data_version: str | None = None
    is_materialization: bool = True
    tags: Sequence[str] | None = None
    by_partition: Mapping[str, "Output"] = field(default_factory=dict)
    """For those of the call's partitions that have a result of their own."""

    def of_partition(self, partition: str | None) -> "Output":
        if not self.by_partition:
            return self
        return self.by_partition.get(partition or "") or replace(self, by_partition={})


class PartitionFailure(NamedTuple):
    partition: str
    message: str


StepEvent = Output | CheckRecord | StepFailure | PartitionFailure | AssetEvent
"""A `StepFailure` is a check's. An `AssetEvent` is of an asset or partition that was not selected."""


@dataclass(frozen=True)
class StepCall:
    """One execution of a body, for one batch of partitions."""

    run_id: str
    keys: Sequence[str]
    """The assets to produce. Their checks run too."""
    checked: Sequence[str] = ()
    """The assets whose checks alone run."""
    partitions: Sequence[str] = ()
    config: BaseModel | None = None
    """What a launch in rivers has set."""
    resources: Mapping[str, object] = field(default_factory=dict)
    """Those that rivers holds, with what a launch has set."""
    inputs: Mapping[str, object] = field(default_factory=dict)
    """The values that rivers has loaded, by asset."""
    asset_metadata: Mapping[str, str] | None = None
    produced: Sequence[Output] = ()
    """What an earlier body of this step produced, which rivers has yet to store."""
    rivers_retries: bool = False
    """Whether rivers would call the step again if the body raised."""
    crashes: int = 0
    """How many workers have died on this call."""
    shared_with: DagsterRunId | None = None
    """The run whose resources it uses. None if it has its own."""

    @property
    def event_partitions(self) -> Sequence[str | None]:
        """An asset has one event for each of these."""
        return [*self.partitions] or [None]


class ConfigQuery(NamedTuple):
    """What to check before a run starts. rivers checks the steps and resources that a launch configures."""

    run_id: str
    steps: Sequence[str]
    """The assets whose own config is to be checked."""
    assets: Sequence[str]
    """Those whose resources are."""
    launched_resources: Mapping[str, Collection[str]]
    """The fields that a launch sets, by resource."""


class StepBody(Protocol):
    """The part of a step that differs between ported and adapted definitions."""

    @property
    def definitions(self) -> SharedDefinitions[object]: ...

    def resource(self, key: str) -> object:
        """A resource as the definitions give it to rivers."""

    def retry_waits(self, call: StepCall, host: Host) -> Sequence[float]:
        """The seconds before each retry of a call whose worker has died."""

    def missing_config(self, query: ConfigQuery, host: Host) -> Iterator[str]:
        """A sentence for each required entry that has no value, and each variable that is not set."""

    def execute(self, call: StepCall, host: Host) -> Iterator[StepEvent]:
        """Raises if the assets' own function fails."""


@dataclass(frozen=True)
class Step:
    names: Mapping[str, str]
    """rivers' name for each output, by its key."""
    bodies: tuple[StepBody, ...]
    step_key: str
    """Dagster's name for the step."""
    partitions: Partitions | None
    batch_size: int | None
    deps: Mapping[str, Sequence[str]]
    """Each output's deps on other steps."""
    unreliable_deps: frozenset[str]
    """The deps that can fail or be skipped without rivers holding this step back."""
    is_multi: bool
    is_external: bool
    """Its asset comes from outside, so the assets below do not wait for it to produce anything."""
    limits: Mapping[str | None, StepLimits]
    """By the job whose executor sets them, and under None for the default executor."""
    holds_outputs: bool
    """Its events wait for its end: for its checks, its hooks, or the result of a retry."""
    rivers_retries: bool
    max_retries: int
    inherits_failures: bool
    """It is below a single asset with checks, and may have to fail the run in that one's place."""

    def final_error(self, message: str) -> BaseException:
        """One that no retry can mend."""
        return FinalFailure(message) if self.rivers_retries else StepFailed(message)
