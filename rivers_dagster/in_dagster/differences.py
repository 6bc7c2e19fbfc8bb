"""Warnings and descriptions for behaviour that differs between Dagster and rivers."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.findings import Finding, Severity

if TYPE_CHECKING:
    import dagster as dg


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


def described(description: str | None, findings: Iterable[Finding]) -> str | None:
    """A definition's description, followed by the differences that concern it."""
    notes = [f"Differs from rivers: {each.message}" for each in findings if each.severity is Severity.WARNING]
    return "\n\n".join(filter(None, [description, *dict.fromkeys(notes)])) or None


def with_differences(
    specs: Mapping[str, "dg.AssetSpec"], findings: Iterable[Finding]
) -> dict[str, "dg.AssetSpec"]:
    by_asset = defaultdict(list)
    for finding in findings:
        if finding.severity is Severity.WARNING:
            by_asset[finding.asset].append(finding)
    return {
        name: spec.replace_attributes(description=described(spec.description, by_asset[name]))
        if name in by_asset
        else spec
        for name, spec in specs.items()
    }


def _text(finding: Finding) -> str:
    place = f"{finding.file}:{finding.line}: " if finding.file else ""
    return f"{place}{finding.message} [{finding.rule}]"
