"""What the rehearsal of one side finds out."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple


class Subject(NamedTuple):
    kind: str
    """asset, check, job, op, schedule, sensor, resource or deployment."""
    name: str

    def __str__(self) -> str:
        return f"the {self.kind} {self.name}"

    @property
    def capitalized(self) -> str:
        return f"The {self.kind} {self.name}"


DEPLOYMENT = Subject("deployment", "settings")


class Aspect(StrEnum):
    """One thing that is compared. The value is its name in a message."""

    PARAMETERS = "parameters"
    FUNCTIONS = "functions"
    RESOURCES = "required resources"
    IO_MANAGER = "IO manager"
    CLASS = "class"
    FIELDS = "fields"
    DEFAULTS = "config defaults"
    RUN_CONFIG = "run config"
    RUN_TAGS = "run tags"
    REQUESTS = "requests"
    TARGET = "target"
    WATCHES = "watched events"
    RETRIES = "number of retries"
    RETRY_WAITS = "waits between retries"
    POOLS = "pools"
    LIMITS = "limits"
    BACKFILL = "backfill policy"
    CHECKS = "checks"
    HOOKS = "hooks"
    OPS = "ops"
    GROUP = "group"
    TAGS = "tags"
    KINDS = "kinds"
    OWNERS = "owners"
    METADATA = "metadata"
    CODE_VERSION = "code version"


Facts = Mapping[Aspect, object]
"""Plain data. An aspect that a side cannot tell is left out, and is then not compared."""


@dataclass
class Rehearsal:
    facts: dict[Subject, dict[Aspect, object]] = field(default_factory=dict)
    step_defaults: dict[str, object] = field(default_factory=dict)
    """The config defaults of each asset's step, by the name that a run config gives it."""
    compute_kinds: dict[Subject, str] = field(default_factory=dict)
    """rivers has no such label, so a port may show it as one more kind."""
    failures: dict[Subject, str] = field(default_factory=dict)
    done: Counter[str] = field(default_factory=Counter)
    """How many jobs were launched, triggers ticked and functions bound."""

    error: str | None = None
    """Why the rehearsal itself could not be held."""

    def note(self, subject: Subject, facts: Facts) -> None:
        self.facts.setdefault(subject, {}).update(facts)


MOST_LAUNCHES = 200
JOBS_LAUNCHED, TICKS, FUNCTIONS_BOUND = "jobs launched", "ticks", "functions bound"
