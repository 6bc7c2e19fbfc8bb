"""What will not run on rivers as it did on Dagster. Building the repository warns of each."""

import warnings
from collections.abc import Iterable, Iterator, Sequence

import dagster as dg

from rivers_dagster.conditions import Condition, Op
from rivers_dagster.engine import Engine
from rivers_dagster.engines.dagster.hosted.declared import DeclaredJob
from rivers_dagster.engines.dagster.hosted.executors import Execution
from rivers_dagster.errors import some
from rivers_dagster.findings import Finding, Rule, Severity
from rivers_dagster.graph import Schedule
from rivers_dagster.lowering.crons import differs_at_clock_changes

JOB_CONDITION = Rule("job-condition", Severity.WARNING, "No condition on a job is evaluated.")
CLOCK_CHANGE = Rule(
    "schedule-clock-change", Severity.WARNING, "A schedule ticks otherwise as the clocks change."
)
OTHER_EXECUTOR = Rule(
    "executor-replaced", Severity.WARNING, "Steps run on a rivers executor, not on this one."
)
SETTING = Rule("setting-left-out", Severity.WARNING, "rivers does not follow a setting of Dagster's.")
FRESHNESS = Rule("freshness-policy", Severity.WARNING, "rivers evaluates no freshness policy.")

_RUN_TAGS = {
    "dagster/max_retries": "A failed run is not retried; give the job an `op_retry_policy`.",
    "dagster/max_runtime": "A run that takes too long is not ended.",
    "dagster/priority": "Its runs wait their turn in the queue.",
}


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


def job_conditions(jobs: Iterable[object]) -> Iterator[Finding]:
    if names := [getattr(job, "name", "") for job in jobs if getattr(job, "automation_condition", None)]:
        yield JOB_CONDITION.finding(f"The conditions of the jobs {some(sorted(names))} will not run.")


def clock_changes(schedules: Iterable[Schedule]) -> Iterator[Finding]:
    gates = (
        (each.name, Condition(Op.CRON_TICK_PASSED, cron=cron, timezone=each.timezone))
        for each in schedules
        for cron in each.crons
    )
    names = sorted({name for name, gate in gates if differs_at_clock_changes(gate, Engine.DAGSTER)})
    if names:
        yield CLOCK_CHANGE.finding(
            f"When the clocks change, rivers ticks at other times than Dagster for {some(names)}. "
            "`rivers-dagster audit` shows when."
        )


def settings_left_out(names: Sequence[str]) -> Iterator[Finding]:
    if names:
        yield SETTING.finding(
            f"rivers does not follow {some(names)} in dagster.yaml. Use pools and retry policies instead."
        )


def executors(chosen: Sequence[Execution]) -> Iterator[Finding]:
    if others := sorted({each.foreign for each in chosen if each.foreign}):
        yield OTHER_EXECUTOR.finding(
            f"Steps will run on this machine, not on the executor {some(others)}. "
            "Pass `default_executor` to choose a rivers one."
        )


def run_tags(jobs: Sequence[DeclaredJob]) -> Iterator[Finding]:
    for tag, effect in _RUN_TAGS.items():
        if names := sorted(job.name for job in jobs if str(job.tags.get(tag, 0)) != "0"):
            yield SETTING.finding(f"rivers does not follow the tag {tag} of {some(names)}. {effect}")


def freshness_policies(repository: dg.RepositoryDefinition) -> Iterator[Finding]:
    nodes = repository.asset_graph.asset_nodes
    if names := sorted(node.key.to_user_string() for node in nodes if node.freshness_policy):
        yield FRESHNESS.finding(
            f"Nothing will say when {some(names)} miss their freshness policy. "
            "Run a freshness check on a schedule instead."
        )
