"""A condition whose value depends on something that a simulation cannot know."""

from collections.abc import Iterator

from rivers_dagster.cadence.problem import Problem
from rivers_dagster.cadence.study import Study
from rivers_dagster.cadence.wording import listed
from rivers_dagster.findings import Rule, Severity

RULE = Rule("not-simulated", Severity.WARNING, "A condition cannot be simulated, so it was not audited.")


def report(study: Study) -> Iterator[Problem]:
    for each in study.timeline.unsimulated:
        lines = [f"{each.asset} was not audited, as it {each.reason.rstrip('.')}."]
        if each.dependants:
            lines.append(f"Nor was what depends on it: {listed(each.dependants)}.")
        yield Problem(RULE, each.asset, tuple(lines))
