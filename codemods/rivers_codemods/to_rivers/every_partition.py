"""A condition that would request all of an asset's partitions once it is ported."""

import ast
from collections.abc import Iterator

from rivers_codemods.index import Function
from rivers_codemods.index.scopes import parameters
from rivers_codemods.to_rivers.literals import first_argument, keyword, known_key
from rivers_codemods.to_rivers.site import Project
from rivers_codemods.to_rivers.symbols import name_of
from rivers_dagster.conditions import Condition, Op
from rivers_dagster.findings import Rule, Severity

EVERY_PARTITION = Rule(
    "condition-every-partition", Severity.ERROR, "One update of a dep would request every partition."
)

_PERIODS = {f"{period}PartitionsDefinition" for period in ("Hourly", "Daily", "Weekly", "Monthly")}


def every_partition_requested(project: Project, tree: Condition, asset: ast.Call) -> str | None:
    """Where two assets' windows differ in length, the port's edge covers all partitions of both."""
    own = _period(project, asset)
    if own is None or not _follows_deps_unbounded(tree):
        return None
    for name, dep in _deps(project, asset):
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
    return next((name for name in names if name in _PERIODS), None)


def _deps(project: Project, asset: ast.Call) -> Iterator[tuple[str, ast.AST]]:
    """The name and the defining call of each dep and input that the source shows."""
    index, function = project.index, project.index.parent(asset)
    names = {one.arg for one in parameters(function.args)} if isinstance(function, Function) else set()
    written = [*getattr(keyword(asset, "deps"), "elts", ()), *getattr(keyword(asset, "ins"), "values", ())]
    for dep in written:
        argument = {"AssetDep": "asset", "AssetIn": "key"}.get(name_of(index, dep) or "")
        named = (argument and first_argument(dep, argument)) or dep
        names.add(known_key(project, named) or "")
        for value in index.values(named):
            yield ast.unparse(named), next(iter(getattr(value, "decorator_list", ())), value)
    for name in sorted(names):
        for unit in project.assets_by_name.get(name, ()):
            yield from ((name, entry.node) for entry in unit.entries if entry.name == name)
