"""What the tool has to say about a project, and the formats it says it in."""

from rivers_dagster.findings.model import Definition, Finding, Location, Report, Rule, Severity, Status

__all__ = ["Definition", "Finding", "Location", "Report", "Rule", "Severity", "Status"]
