"""What passes between a rivers step and the Dagster run inside it. All of it is picklable."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from pydantic import BaseModel

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import Partitions


class StepFailed(RiversDagsterError):
    """Holds the error of the Dagster code, with the frames of the user's own files."""


class Kind(Enum):
    ASSETS = auto()
    ELSEWHERE = auto()
    """An asset that Dagster does not compute, though it may have checks for it."""
    OPS = auto()
    """A whole job of ops."""
    CHECKS = auto()
    """The checks that a job selects without their assets."""


@dataclass(frozen=True)
class Step:
    kind: Kind
    keys: tuple[str, ...]
    partitions: Partitions | None = None
    job: str | None = None
    """For `OPS` and `CHECKS`."""
    unsure: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each output, the deps that can fail or be skipped without rivers holding it back."""
    watched: frozenset[str] = frozenset()
    """The outputs whose every update a condition must see. On rivers it sees only new data versions."""
    resources: tuple[str, ...] = ()


@dataclass(frozen=True)
class Call:
    """One execution of a step."""

    run_id: str
    keys: Sequence[str]
    partitions: Sequence[str] = ()
    config: BaseModel | None = None
    resources: Mapping[str, BaseModel] = field(default_factory=dict)


@dataclass
class Produced:
    metadata: dict[str, Any]
    data_version: str | None
    is_update: bool


@dataclass
class Result:
    outputs: dict[str, Produced] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    failed_partitions: dict[str, str] = field(default_factory=dict)
    messages: list[tuple[int, str]] = field(default_factory=list)
    """The log, if the step ran in another process than rivers meant it to."""
