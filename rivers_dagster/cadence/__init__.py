"""When each asset really runs, what is wrong with that, and how to fix it."""

from rivers_dagster.cadence.auditing import Audit, audit, examine

__all__ = ["Audit", "audit", "examine"]
