"""The options and the result of a port."""

import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from rivers_dagster.findings import Cause, Definition, Finding, Location, Rule, Severity

SYNTAX_ERROR = Rule("syntax-error", Severity.ERROR, "A file does not parse, and is left alone.")


@dataclass(frozen=True, slots=True)
class Options:
    select: tuple[str, ...] = ()
    """Patterns for the definitions to port. Empty means all of them."""
    conditions: str = "exact"
    native: tuple[str, ...] = ()
    """Patterns for the assets that get rivers' own conditions, when not all do."""
    progress: Callable[[int, int], None] | None = None
    """Told how many modules are done, and how many there are."""


@dataclass(slots=True)
class Migration:
    texts: dict[Path, str] = field(default_factory=dict)
    """The new text of each file that changed."""
    findings: list[Finding] = field(default_factory=list)
    definitions: list[Definition] = field(default_factory=list)
    renamed: dict[Path, str] = field(default_factory=dict)
    """The files whose definitions object has a new name, with its old one."""
    beside: dict[str, str] = field(default_factory=dict)
    """For each of a module's several repository functions, the variable that holds its port."""
    bare_module: Path | None = None
    """The module of bare assets that was given a `repo`."""
    causes: list[Cause] = field(default_factory=list)
    still_importing: list[Path] = field(default_factory=list)
    """The files that import the source engine after the port."""
    has_earlier_port: bool = False
    requirements: dict[Path, set[str]] = field(default_factory=dict)
    """The packages that each ported file needs, beside rivers and this one."""


def syntax_errors(broken: Mapping[Path, SyntaxError], read_only: Collection[Path]) -> list[Finding]:
    return [
        SYNTAX_ERROR.finding(
            f"Python {sys.version_info.major}.{sys.version_info.minor} cannot parse this file ({error.msg}). "
            "It is left as it is, with all that depends on it. Correct the file, or run migrate on the "
            "Python that the project uses.",
            Location(str(path), error.lineno or 1),
        )
        for path, error in broken.items()
        if path not in read_only
    ]
