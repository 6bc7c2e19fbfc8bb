"""What will not work in Dagster as it does in rivers."""

import warnings
from collections.abc import Iterable

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.findings import Finding, Severity


class DifferenceWarning(UserWarning):
    """The definitions load, and one part of them acts otherwise than in rivers."""


def report(findings: Iterable[Finding]) -> None:
    """Refuse what would lose work, and warn of the rest."""
    findings = list(findings)
    if errors := [_text(each) for each in findings if each.severity is Severity.ERROR]:
        raise RiversDagsterError("\n".join(["This repository cannot run in Dagster as it is.", *errors]))
    for finding in findings:
        if finding.severity is Severity.WARNING:
            warnings.warn(_text(finding), DifferenceWarning, stacklevel=4)


def _text(finding: Finding) -> str:
    place = f"{finding.file}:{finding.line}: " if finding.file else ""
    return f"{place}{finding.message} [{finding.rule}]"
