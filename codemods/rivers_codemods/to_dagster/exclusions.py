"""The code that the user excludes from a port, by a skip comment or by `--select`."""

import ast
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from rivers_codemods import comments
from rivers_codemods.index import Module
from rivers_codemods.to_dagster.calls import text_of
from rivers_codemods.to_dagster.porter import Porter
from rivers_dagster.errors import RiversDagsterError, did_you_mean

_SELECTABLE = ("asset", "task", "job", "schedule", "sensor")


def skipped(module: Module) -> Iterator[ast.stmt]:
    if comments.skips_file(module):
        yield from module.tree.body
    elif module.mentions("rivers-dagster:"):
        statements = (node for node in ast.walk(module.tree) if isinstance(node, ast.stmt))
        yield from (each for each in statements if comments.skips(module, each))


def unselected(porter: Porter) -> list[ast.AST]:
    """The definitions that `--select` leaves out."""
    patterns = list(filter(None, porter.options.select))
    if not patterns:
        return []
    names = {
        node: _names(porter, name, kind, node)
        for name, kind, node in porter.definitions
        if kind in _SELECTABLE
    }
    chosen = set()
    for pattern in patterns:
        found = {node for node in names if _matches(porter, node, names[node], pattern)}
        if not found and not _was_ported(porter):
            hint = did_you_mean(pattern, {name for each in names.values() for name in each})
            raise RiversDagsterError(f"--select {pattern!r} matches no definition.{hint}")
        chosen |= found
    return [node for node in names if node not in chosen]


def _was_ported(porter: Porter) -> bool:
    """Whether part of the project is Dagster code already, which a `--select` pattern may then match."""
    targets = (target for module in porter.modules for _, target in porter.index.references(module))
    return any(str(each).startswith("dagster.") for each in targets if isinstance(each, str))


def _names(porter: Porter, name: str, kind: str, node: ast.AST) -> list[str]:
    calls = getattr(node, "decorator_list", [node])
    groups = (each.value for call in calls for each in getattr(call, "keywords", ()) if each.arg == "group")
    names = [name, getattr(node, "name", name), f"kind:{kind}"]
    return [*names, *(f"group:{text_of(porter, each)}" for each in groups)]


def _matches(porter: Porter, node: ast.AST, names: list[str], pattern: str) -> bool:
    path = porter.index.module_of(node).path.absolute()
    is_named = any(fnmatchcase(name, pattern) for name in names)
    return is_named or path.match(pattern) or path.is_relative_to(Path(pattern).absolute())
