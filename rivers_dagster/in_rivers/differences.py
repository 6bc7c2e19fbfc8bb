"""What will not run on rivers as it did on Dagster. Building the repository warns of each."""

import warnings
from collections.abc import Iterable, Iterator, Sequence

import dagster as dg

from rivers_dagster.conditions import legacy
from rivers_dagster.engines.dagster.hosted.executors import ExecutorSettings
from rivers_dagster.errors import some
from rivers_dagster.findings import Finding, Rule, Severity
from rivers_dagster.graph import Graph

UNEVALUATED = Rule("not-automated", Severity.WARNING, "No run is started to meet a legacy freshness policy.")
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


def unevaluated(repository: dg.RepositoryDefinition, graph: Graph) -> Iterator[Finding]:
    has_policy_below = repository.asset_graph.get_downstream_legacy_freshness_policies
    if keys := [
        key
        for key, asset in graph.assets.items()
        if asset.condition and legacy.is_policy(asset.condition) and not asset.partitions
        if any(node.name == "materialize_on_required_for_freshness" for node in asset.condition.walk())
        if has_policy_below(asset_key=dg.AssetKey.from_user_string(key))
    ]:
        yield UNEVALUATED.finding(
            f"The AutoMaterializePolicy of {some(keys)} will not start runs to meet a LegacyFreshnessPolicy. "
            "Add a materialize_on_cron rule, or use AutomationCondition.on_cron()."
        )


def executors(chosen: Sequence[ExecutorSettings]) -> Iterator[Finding]:
    if others := sorted({each.foreign for each in chosen if each.foreign}):
        yield OTHER_EXECUTOR.finding(
            f"Steps will run on this machine, not on the executor {some(others)}. "
            "Pass `default_executor` to choose a rivers one."
        )
