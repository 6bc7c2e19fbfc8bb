"""What will not run on rivers as it did on Dagster. Building the repository warns of each."""

import warnings
from collections.abc import Iterable, Iterator, Sequence

import dagster as dg

from rivers_dagster.engines.dagster.hosted.executors import ExecutorSettings
from rivers_dagster.errors import some
from rivers_dagster.findings import Finding, Rule, Severity

UNEVALUATED = Rule(
    "not-automated", Severity.WARNING, "A job's condition, or an observation interval, is not followed."
)
OTHER_EXECUTOR = Rule(
    "executor-replaced", Severity.WARNING, "Steps run on a rivers executor, not on this one."
)


class DiffersOnRivers(UserWarning):
    """`finding` says what differs."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding)
        self.finding = finding

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.finding.rule, self.finding.asset, self.finding.message)))


def warn(findings: Iterable[Finding]) -> None:
    for finding in findings:
        warnings.warn(DiffersOnRivers(finding), stacklevel=4)


def unevaluated(repository: dg.RepositoryDefinition, jobs: Iterable[object]) -> Iterator[Finding]:
    nodes = repository.asset_graph.asset_nodes
    if keys := sorted(node.key.to_user_string() for node in nodes if node.auto_observe_interval_minutes):
        yield UNEVALUATED.finding(
            f"auto_observe_interval_minutes will not observe {some(keys)}. Give each an automation_condition."
        )
    if names := [getattr(job, "name", "") for job in jobs if getattr(job, "automation_condition", None)]:
        yield UNEVALUATED.finding(
            f"The conditions of the jobs {some(sorted(names))} will not run. Put them on the assets."
        )


def executors(chosen: Sequence[ExecutorSettings]) -> Iterator[Finding]:
    if others := sorted({each.foreign for each in chosen if each.foreign}):
        yield OTHER_EXECUTOR.finding(
            f"Steps will run on this machine, not on the executor {some(others)}. "
            "Pass `default_executor` to choose a rivers one."
        )
