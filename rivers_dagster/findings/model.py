"""Findings, the rules that raise them, and the report that holds them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple


class Severity(StrEnum):
    ERROR = "error"
    """Work would be lost, corrupted or never done. Sets exit status 1."""
    WARNING = "warning"
    """Behaviour differs in a way that a person should weigh."""
    INFO = "info"


class Status(StrEnum):
    """How far a definition was ported, from best to worst."""

    NATIVE = "native"
    COMPAT = "compat"
    BRIDGED = "bridged"
    MANUAL = "manual"


class Location(NamedTuple):
    file: str
    line: int


@dataclass(frozen=True, slots=True)
class Finding:
    rule: str
    severity: Severity
    message: str
    asset: str | None = None
    file: str | None = None
    line: int | None = None
    column: int | None = None


@dataclass(frozen=True, slots=True)
class Rule:
    """One kind of finding. Declare it beside the code that raises it."""

    id: str
    severity: Severity
    summary: str

    def finding(self, message: str, at: Location | None = None, asset: str | None = None) -> Finding:
        file, line = at or (None, None)
        return Finding(self.id, self.severity, message, asset, file, line)


@dataclass(frozen=True, slots=True)
class Definition:
    """One row of a migration's inventory."""

    name: str
    kind: str
    file: str
    line: int
    status: Status


@dataclass(frozen=True, slots=True)
class Cause:
    """One reason why definitions are not ported, at the first place where it applies."""

    reason: str
    advice: str
    file: str
    line: int
    definitions: int
    """How many it holds back. A definition may have several causes."""


@dataclass(frozen=True, slots=True)
class Report:
    findings: Sequence[Finding] = ()
    definitions: Sequence[Definition] | None = None
    requests: Mapping[str, Mapping[str, Sequence[datetime]]] | None = None
    """Engine, then asset, then the times at which the asset is requested."""
    extra: Mapping[str, object] = field(default_factory=dict)
    """Further top-level keys of the JSON output."""

    @property
    def has_errors(self) -> bool:
        return any(finding.severity is Severity.ERROR for finding in self.findings)
