"""Launch errors and warnings, each with its path in the document."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.findings import Rule, Severity

Path: TypeAlias = tuple[str | int, ...]

UNKNOWN = Rule("launch-unknown-name", Severity.ERROR, "A section, asset, resource or field does not exist.")
INVALID = Rule("launch-invalid-value", Severity.ERROR, "A value has the wrong type, or its class refuses it.")
MISSING = Rule("launch-missing-field", Severity.ERROR, "A field without a default is not set.")
NO_COUNTERPART = Rule("launch-no-counterpart", Severity.ERROR, "The other engine cannot be told this.")
DIFFERS = Rule("launch-differs", Severity.WARNING, "A setting is left out, ignored or applied otherwise.")


@dataclass(frozen=True, slots=True)
class Problem:
    """Its message never quotes a value from the document: any of them may be a secret."""

    rule: Rule
    path: Path
    message: str

    @property
    def is_error(self) -> bool:
        return self.rule.severity is Severity.ERROR

    def __str__(self) -> str:
        return f"{dotted(self.path)}: {self.message}" if self.path else self.message


def dotted(path: Path) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).removeprefix(".")


def errors_in(problems: Iterable[Problem]) -> list[Problem]:
    return [problem for problem in problems if problem.is_error]


class LaunchError(RiversDagsterError):
    """A launch document or run config was refused. `problems` holds every reason."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class LaunchWarning(UserWarning):
    """The conversion is usable, but one setting does not act the same on the other engine."""
