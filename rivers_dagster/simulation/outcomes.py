"""How each simulated step ends: its length, a failure, a kept data version and failed checks."""

from datetime import datetime

from rivers_dagster.simulation.plan import Plan
from rivers_dagster.simulation.replay import StepOutcome, nearest


class _Pending:
    """Moments that each apply to the first step that starts at or after them."""

    def __init__(self, plan: Plan, key: str, entries: tuple[str | datetime, ...]) -> None:
        self._coming = plan.moments(key, entries)[::-1]

    def take(self, started: float) -> bool:
        before = len(self._coming)
        while self._coming and self._coming[-1] <= started:
            self._coming.pop()
        return len(self._coming) < before


class Outcomes:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._recorded = {key: each for key, each in plan.replay.outcomes.items() if each}
        self._pending = {
            key: (
                _Pending(plan, key, own.fails),
                _Pending(plan, key, own.unchanged),
                {name: _Pending(plan, key, times) for name, times in own.check_fails.items()},
            )
            for key, own in plan.scenario.assets.items()
            if own.fails or own.unchanged or own.check_fails
        }
        self.scripted = {*self._recorded, *self._pending}
        """The assets whose steps do not all end alike."""

    def next(self, key: str, started: float) -> StepOutcome:
        """The outcome of the asset's step that starts now. Call it once for each step."""
        if key in self._recorded:
            return nearest(self._recorded[key], started)
        takes = self._plan.takes(key)
        if key not in self._pending:
            return StepOutcome(started, takes, failed=False, changed=True)
        fails, unchanged, checks = self._pending[key]
        if fails.take(started):
            return StepOutcome(started, takes, failed=True, changed=False)
        failed_checks = frozenset(name for name, pending in checks.items() if pending.take(started))
        return StepOutcome(started, takes, False, not unchanged.take(started), failed_checks)
