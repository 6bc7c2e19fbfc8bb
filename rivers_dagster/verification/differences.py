"""Findings that have a name, by which a team can accept them in pyproject.toml."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.findings import Finding, Location, Rule, Severity

TABLE = "tool.rivers-dagster.verify.accept"
UNUSED = Rule("acceptance-unused", Severity.WARNING, "An accepted difference was not found.")


@dataclass(frozen=True, slots=True)
class Difference(Finding):
    name: str = ""
    """`<rule>:<asset, job, schedule, sensor or resource>`."""
    accepted: bool = False


def difference(
    rule: Rule, subject: str, message: str, at: Location | None, asset: str | None = None
) -> Difference:
    file, line = at or (None, None)
    return Difference(rule.id, rule.severity, message, asset, file, line, name=f"{rule.id}:{subject}")


@dataclass(frozen=True, slots=True)
class Acceptances:
    reasons: Mapping[str, str]
    """By the name of each difference."""
    file: Path | None = None

    @classmethod
    def near(cls, folders: Iterable[Path]) -> "Acceptances":
        """From the first pyproject.toml that has the table, in or above one of these folders."""
        for file in (each / "pyproject.toml" for folder in folders for each in (folder, *folder.parents)):
            if file.is_file() and (reasons := _read(file)) is not None:
                return cls(reasons, file)
        return cls({})

    def applied(self, finding: Finding) -> Finding:
        """An error becomes a note if it is accepted, and otherwise says how to accept it."""
        if finding.severity is not Severity.ERROR:
            return finding
        if not isinstance(finding, Difference):
            at = Location(finding.file, finding.line or 1) if finding.file else None
            rule = Rule(finding.rule, finding.severity, "")
            finding = difference(rule, finding.asset or "", finding.message, at, finding.asset)
        if reason := self.reasons.get(finding.name):
            first = finding.message.partition("\n")[0]
            return replace(
                finding, severity=Severity.INFO, message=f"{first}\nAccepted: {reason}", accepted=True
            )
        return replace(
            finding,
            message=f"{finding.message}\nCorrect the port or, if this is meant, accept {finding.name!r}.",
        )

    def unused(self, findings: Iterable[Finding], unchecked: Iterable[str]) -> list[Finding]:
        """`unchecked` are the rules that this run could not have raised."""
        found, at = (
            {each.name for each in findings if isinstance(each, Difference)},
            Location(str(self.file), 1),
        )
        return [
            UNUSED.finding(f"No difference is named {name!r}. Remove it from [{TABLE}].", at)
            for name in self.reasons
            if name not in found and name.partition(":")[0] not in unchecked
        ]


def _read(file: Path) -> Mapping[str, str] | None:
    raw = file.read_bytes()
    if b"accept" not in raw:
        return None
    try:
        table: object = tomllib.loads(raw.decode("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise RiversDagsterError(f"{file} is not valid TOML in UTF-8: {error}") from None
    for name in TABLE.split("."):
        table = table.get(name) if isinstance(table, dict) else None
    if table is None:
        return None
    if not isinstance(table, dict) or not all(
        isinstance(each, str) and each.strip() for each in table.values()
    ):
        raise RiversDagsterError(
            f"In {file}, [{TABLE}] must give a reason for each name, "
            'as in "retries-differ:raw" = "The client retries by itself now."'
        )
    return table
