"""Another package's decorator above `@asset`, which only adds to what describes the asset."""

import ast

from rivers_codemods.index import Function
from rivers_codemods.to_rivers.analysis.known_assets import static_key
from rivers_codemods.to_rivers.analysis.literals import keyword, known_key
from rivers_codemods.to_rivers.analysis.site import DagsterProject
from rivers_codemods.to_rivers.analysis.symbols import name_of

_DECORATORS = ("metaxy.ext.dagster.metaxify", "metaxy.ext.dagster.metaxify.metaxify")


def set_aside_spec_decorators(project: DagsterProject) -> None:
    """Move each from its function to `project.spec_decorators`, so that all rules see `@asset` on top."""
    index = project.index
    for module in (one for one in index.modules.values() if one.mentions("metaxify")):
        for node, target in index.references(module):
            call = index.parent(node) if target in _DECORATORS else None
            function = index.parent(call) if isinstance(call, ast.Call) else None
            if isinstance(function, Function) and _only_describes(project, function, call):
                project.spec_decorators[function] = function.decorator_list.pop(0)
                project.claimed.add(node)


def _only_describes(project: DagsterProject, function: Function, call: ast.AST | None) -> bool:
    """Without its `key=`, or with another key than the asset's, it renames the asset."""
    match function.decorator_list:
        case [ast.Call() as first, ast.Call() as asset, *_] if first is call:
            is_plain = all(isinstance(one.value, ast.Constant) for one in first.keywords)
            key = known_key(project, keyword(first, "key"))
            return (
                is_plain
                and first.lineno == first.end_lineno
                and name_of(project.index, asset) == "asset"
                and key is not None
                and key == static_key(project, asset, function.name)
            )
    return False
