"""`Problem`, the result of a rule, and `Remedy`, a change that may remove it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from rivers_dagster.cadence.source_conditions import with_conditions
from rivers_dagster.conditions import Condition
from rivers_dagster.findings import Rule, Severity
from rivers_dagster.graph import Graph


@dataclass(frozen=True)
class Remedy:
    conditions: Mapping[str, Condition] = field(default_factory=dict)
    """The new condition of each asset that changes."""
    schedules: Mapping[str, str] = field(default_factory=dict)
    """The new cron of each schedule that changes."""

    def __bool__(self) -> bool:
        return bool(self.conditions or self.schedules)

    def apply(self, graph: Graph) -> Graph:
        schedules = tuple(
            replace(each, crons=(self.schedules[each.name],)) if each.name in self.schedules else each
            for each in graph.schedules
        )
        return replace(with_conditions(graph, self.conditions), schedules=schedules)


def merged(remedies: Iterable[Remedy]) -> Remedy:
    """Later ones win."""
    conditions: dict[str, Condition] = {}
    schedules: dict[str, str] = {}
    for remedy in remedies:
        conditions.update(remedy.conditions)
        schedules.update(remedy.schedules)
    return Remedy(conditions, schedules)


@dataclass(frozen=True)
class Problem:
    rule: Rule
    asset: str
    lines: tuple[str, ...]
    """What happens, then why."""
    remedies: Callable[[], Iterable[Remedy]] = tuple
    """Changes worth trying, the likeliest first."""
    advice: str | None = None
    """What to do if no remedy passes its check."""
    minor: bool = False
    details: Callable[[], Iterable[str]] = tuple
    """Further lines that take a simulation to find, so they are asked for only if the problem is shown."""

    @property
    def key(self) -> tuple[str, str]:
        return self.rule.id, self.asset

    @property
    def severity(self) -> Severity:
        return Severity.INFO if self.minor else self.rule.severity
