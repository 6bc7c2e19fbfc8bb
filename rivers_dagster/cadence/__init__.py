"""The cadence audit: simulate a project, report when its assets run at unintended times, and check fixes."""

from rivers_dagster.cadence.auditing import Audit, audit, examine

__all__ = ["Audit", "audit", "examine"]
