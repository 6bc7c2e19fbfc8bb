"""Load a target again in a fresh process, to see where its conditions are written or what an edit would do.

A condition may reach an asset through variables, parameters, tables and other modules. Reading the source can
only guess at that route, so the import is watched: each expression that yields a condition is recorded.
"""

import ast
import copy
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from importlib import import_module
from importlib.machinery import SourceFileLoader
from multiprocessing import get_context
from pathlib import Path
from types import CodeType
from typing import Any, TypeVar, cast

from rivers_dagster.cadence.origins import Origins, Site
from rivers_dagster.cadence.source_conditions import source_condition
from rivers_dagster.conditions import Condition
from rivers_dagster.engine import Engine
from rivers_dagster.engines.importing import is_user_file
from rivers_dagster.engines.read import read_graph
from rivers_dagster.engines.references import Reference, Workspace
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import Graph

_KEYWORD = "automation_condition"
_LABEL = "rivers-dagster route "
_HOOK = "__rivers_dagster_seen__"
_READERS = {
    Engine.DAGSTER: "rivers_dagster.engines.dagster.conditions",
    Engine.RIVERS: "rivers_dagster.rivers_internals.conditions",
}
_Result = TypeVar("_Result")


def trace(reference: Reference | Workspace) -> Origins:
    return _in_fresh_process(_trace, reference)


def graph_with(reference: Reference | Workspace, texts: Mapping[Path, str]) -> Graph:
    """The graph that the target would have if these files held these texts. Nothing is written."""
    return _in_fresh_process(_graph_with, reference, texts)


def _in_fresh_process(function: Callable[..., _Result], *arguments: object) -> _Result:
    # Not a fork server: a process has just one, and it keeps the environment that it started with.
    try:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            return pool.submit(function, *arguments).result()
    except BrokenProcessPool:
        raise RiversDagsterError("The process that loads the target again ended without an answer.") from None


def _compile_with(replacement: Callable[[Path], ast.Module | None]) -> None:
    """Have this process import what `replacement` gives for a file, which bypasses the bytecode cache."""
    original = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        tree = replacement(Path(loader.path).resolve())
        return compile(tree, loader.path, "exec", dont_inherit=True) if tree else original(loader, name)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]


def _graph_with(reference: Reference | Workspace, texts: Mapping[Path, str]) -> Graph:
    _compile_with(lambda path: ast.parse(texts[path], path) if path in texts else None)
    return read_graph(reference)


def _trace(reference: Reference | Workspace) -> Origins:
    watcher, roots = _Watcher(), [root.resolve() for root in reference.roots]

    def is_watched(path: Path) -> bool:
        return any(map(path.is_relative_to, roots)) and is_user_file(str(path))

    vars(sys.modules["builtins"])[_HOOK] = watcher.seen
    _compile_with(lambda path: watcher.instrumented(path) if is_watched(path) else None)
    for key, asset in read_graph(reference).assets.items():
        label = getattr(source_condition(asset.condition), "label", None) or ""
        if label.startswith(_LABEL):
            watcher.origins.routes[key] = watcher.delivered[int(label.removeprefix(_LABEL))]
    return watcher.origins


class _Watcher:
    def __init__(self) -> None:
        self.origins = Origins()
        self.sites: list[tuple[Site, bool, bool]] = []
        self.delivered: list[tuple[Site, ...]] = []
        # Holding each copy keeps its id from being used again.
        self.routes: dict[int, tuple[object, tuple[Site, ...], Condition]] = {}
        self.classes: dict[type, str | None] = {}

    def instrumented(self, path: Path) -> ast.Module:
        self.origins.imported.add(path)
        tree = ast.parse(path.read_bytes(), path)
        self.instrument(tree, path)
        return ast.fix_missing_locations(tree)

    def instrument(self, tree: ast.Module, path: Path) -> None:
        pending: list[ast.AST] = [tree]
        while pending:
            parent = pending.pop()
            for name, value in ast.iter_fields(parent):
                if name in ("annotation", "returns", "pattern", "type_params") or isinstance(
                    parent, ast.JoinedStr
                ):
                    continue
                children = value if isinstance(value, list) else [value]
                pending += [child for child in children if isinstance(child, ast.AST)]
                wrapped = [self.wrapped(child, parent, name, path) for child in children]
                setattr(parent, name, wrapped if isinstance(value, list) else wrapped[0])

    def wrapped(self, node: Any, parent: ast.AST, role: str, path: Path) -> Any:
        kinds = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.BinOp, ast.UnaryOp)
        if (
            not isinstance(node, kinds)
            or role == "func"
            or not isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        ):
            return node
        site = Site(path, node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0)
        combines = isinstance(parent, ast.BinOp | ast.UnaryOp | ast.Attribute | ast.AugAssign)
        self.sites.append((site, _is_delivery(node, parent), combines))
        call = ast.Call(ast.Name(_HOOK, ast.Load()), [node, ast.Constant(len(self.sites) - 1)], [])
        return ast.copy_location(call, node)

    def seen(self, value: Any, number: int) -> Any:
        """What stands in for `value` from here on: a copy, if it is a condition, that knows its route."""
        kind = type(value)
        if issubclass(kind, type) and _class_of(value) and value.__module__.startswith(tuple(Engine)):
            self.origins.class_names.add(self.sites[number][0])
        if kind not in self.classes:
            self.classes[kind] = _class_of(kind)
        if not (name := self.classes[kind]):
            return value
        site, delivers, combines = self.sites[number]
        _, route, tree = self.routes.get(id(value)) or (value, (), _tree_of(value, name))
        route = (*route, site)
        self.origins.classes[site] = name
        self.origins.values.setdefault(site, set()).add(tree)
        if combines:
            self.origins.combined.update(route)
        if delivers:
            self.delivered.append(route)
        stand_in = value.with_label(f"{_LABEL}{len(self.delivered) - 1}") if delivers else copy.copy(value)
        self.routes[id(stand_in)] = stand_in, route, tree
        return stand_in


def _is_delivery(node: ast.AST, parent: ast.AST) -> bool:
    """Whether the expression hands a condition to an asset."""
    match parent:
        case ast.keyword(arg=name):
            return name == _KEYWORD
        case ast.Dict(keys=keys, values=values):
            return any(
                each is node and getattr(key, "value", None) == _KEYWORD
                for key, each in zip(keys, values, strict=True)
            )
        case ast.Call(func=ast.Name(id="defer") | ast.Attribute(attr="defer")):
            return True
    return False


def _class_of(kind: type) -> str | None:
    """The public name of the condition class that `kind` is or derives from."""
    for base in kind.__mro__:
        package = base.__module__.partition(".")[0]
        if base.__name__ == "AutomationCondition" and package in set(Engine):
            return f"{package}.AutomationCondition"
        if base.__name__ in ("DagsterCondition", "RiversCondition"):
            return f"rivers_dagster.conditions.{base.__name__}"
    return None


def _tree_of(value: Any, class_name: str) -> Condition:
    package = class_name.partition(".")[0]
    if package not in set(Engine):
        return cast(Condition, value.tree)
    return cast(Condition, import_module(_READERS[Engine(package)]).read(value))
