"""A condition that would request all of an asset's partitions once it is ported."""

import ast

from rivers_codemods.to_rivers.known_assets import written_deps
from rivers_codemods.to_rivers.literals import keyword
from rivers_codemods.to_rivers.neighbourhood import PERIODS
from rivers_codemods.to_rivers.site import Project
from rivers_codemods.to_rivers.symbols import name_of
from rivers_dagster.conditions import Condition, Op
from rivers_dagster.findings import Rule, Severity

EVERY_PARTITION = Rule(
    "condition-every-partition", Severity.ERROR, "One update of a dep would request every partition."
)


def every_partition_requested(project: Project, tree: Condition, asset: ast.Call) -> str | None:
    """Where two assets' windows differ in length, the port's edge covers all partitions of both."""
    own = _period(project, asset)
    if own is None or not _follows_deps_unbounded(tree):
        return None
    for name, dep in written_deps(project, asset):
        if _period(project, dep) not in (None, own):
            return (
                f"rivers cannot map the windows of {name} to this asset's, so one update there requests "
                "every partition here. Keep `in_latest_time_window()` in the condition, or request the "
                "partitions from a sensor."
            )
    return None


def _follows_deps_unbounded(tree: Condition) -> bool:
    nodes = list(tree.walk())
    of_deps = (one for node in nodes if node.op is Op.ANY_DEPS for one in node.walk())
    is_bounded = any(node.op is Op.IN_LATEST_TIME_WINDOW for node in nodes)
    return not is_bounded and any(node.op is Op.NEWLY_UPDATED for node in of_deps)


def _period(project: Project, asset: ast.AST) -> str | None:
    given = keyword(asset, "partitions_def")
    names = (name_of(project.index, value) for value in (project.index.values(given) if given else ()))
    return next((name for name in names if name in PERIODS), None)
