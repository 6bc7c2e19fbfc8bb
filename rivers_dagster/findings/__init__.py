"""Findings, and the formats in which they are printed."""

from rivers_dagster.findings.model import Cause, Definition, Finding, Location, Report, Rule, Severity, Status

__all__ = ["Cause", "Definition", "Finding", "Location", "Report", "Rule", "Severity", "Status"]
