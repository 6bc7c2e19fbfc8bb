"""Write the audit's fixes into the source that the conditions and schedules came from."""

from rivers_codemods.cadence_fix.planning import Plan, plan

__all__ = ["Plan", "plan"]
