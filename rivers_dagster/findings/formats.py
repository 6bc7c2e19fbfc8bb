"""A report as text, JSON, GitHub annotations or SARIF."""

import json
import re
from collections.abc import Callable
from dataclasses import asdict
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

from rivers_dagster.findings.model import Finding, Report, Severity


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    GITHUB = "github"
    SARIF = "sarif"


_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out control characters, so that a user's text cannot drive the terminal."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def render(report: Report, output: Format) -> str:
    return _RENDERERS[output](report)


def _text(report: Report) -> str:
    blocks = []
    for finding in report.findings:
        place = ":".join(str(part) for part in (finding.file, finding.line, finding.column) if part)
        heading = "  ".join(part for part in (place or finding.asset, finding.severity, finding.rule) if part)
        lines = [heading, *(f"  {line}" for line in finding.message.split("\n"))]
        blocks.append("".join(f"{printable(line)}\n" for line in lines))
    return "\n".join(blocks)


def _timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


def _json(report: Report) -> str:
    document: dict[str, object] = {
        "findings": [
            {key: value for key, value in asdict(finding).items() if key != "column" or value}
            for finding in report.findings
        ]
    }
    if report.definitions is not None:
        document["definitions"] = [asdict(definition) for definition in report.definitions]
    if report.requests is not None:
        document["requests"] = report.requests
    return json.dumps({**document, **report.extra}, indent=2, default=_timestamp) + "\n"


_GITHUB_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_GITHUB_PROPERTY = _GITHUB_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def _annotation(finding: Finding) -> str:
    level = "notice" if finding.severity is Severity.INFO else finding.severity
    properties = {"file": finding.file, "line": finding.line, "col": finding.column, "title": finding.rule}
    listed = ",".join(
        f"{key}={printable(str(value).translate(_GITHUB_PROPERTY))}"
        for key, value in properties.items()
        if value
    )
    return f"::{level} {listed}::{printable(finding.message.translate(_GITHUB_MESSAGE))}\n"


def _github(report: Report) -> str:
    return "".join(map(_annotation, report.findings))


# SARIF viewers read brackets as links and braces as placeholders.
_SARIF_MESSAGE = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})


def _sarif_result(finding: Finding) -> dict[str, object]:
    location: dict[str, Any] = {}
    if finding.file:
        path = PurePath(finding.file)
        uri = ("file://" if path.is_absolute() else "") + quote(path.as_posix(), errors="surrogateescape")
        location["physicalLocation"] = {"artifactLocation": {"uri": uri}}
        if finding.line:
            location["physicalLocation"]["region"] = {
                "startLine": finding.line,
                "startColumn": finding.column or 1,
            }
    if finding.asset:
        location["logicalLocations"] = [{"name": finding.asset}]
    return {
        "ruleId": finding.rule,
        "level": "note" if finding.severity is Severity.INFO else finding.severity,
        "message": {"text": finding.message.translate(_SARIF_MESSAGE)},
        "locations": [location] if location else [],
    }


def _sarif(report: Report) -> str:
    rules = [{"id": rule} for rule in sorted({finding.rule for finding in report.findings})]
    run = {
        "tool": {"driver": {"name": "rivers-dagster", "rules": rules}},
        "results": [_sarif_result(finding) for finding in report.findings],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


_RENDERERS: dict[Format, Callable[[Report], str]] = {
    Format.TEXT: _text,
    Format.JSON: _json,
    Format.GITHUB: _github,
    Format.SARIF: _sarif,
}
