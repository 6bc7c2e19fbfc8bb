"""How each unit depends on the others."""

import ast
import re

from rivers_codemods.index import Binding, Function, Index, Kind, Module
from rivers_codemods.index.finder import Place
from rivers_codemods.to_rivers.symbols import Thing, name_of, things
from rivers_codemods.to_rivers.units import Link, Unit, Units, changed_by, parts_of

_KEY_KEYWORDS = frozenset(
    {
        "deps",
        "additional_deps",
        "non_argument_deps",
        "asset",
        "asset_key",
        "selection",
        "asset_selection",
        "target",
    }
)
_KEY_TAKERS = frozenset({"AssetSelection", "AssetDep", "define_asset_job"})
_ASSETS = frozenset({Thing.ASSET, Thing.EXTERNAL_ASSET})
_IMPORTS_DAGSTER = re.compile(r"^\s*(from|import)\s+dagster", re.MULTILINE)


def link_module(index: Index, units: Units, module: Module, broken_texts: dict[Place, str]) -> None:
    for node, target in index.references(module):
        if isinstance(target, Binding):
            if target.kind is not Kind.PARAMETER:
                _link_reference(index, units, node, target)
        elif isinstance(target, tuple) and _IMPORTS_DAGSTER.search(broken_texts.get(target, "")):
            units.of(node).block(f"it uses {target[-1]}.py, which does not parse", node)


def _link_reference(index: Index, units: Units, node: ast.expr, target: Binding) -> None:
    source = units.of(node)
    homes = dict.fromkeys(units.of(rival.node) for rival in target.rivals if rival.kind is not Kind.IMPORT)
    if changed_by(source.node) is node:
        for home in homes:
            home.link(source, Link.HOLDS)
        return
    link = None
    for home in homes:
        if home is not source and not _is_within(source, home):
            link = link or _link_of(index, source, node)
            source.link(home, link, node)


def _is_within(unit: Unit | None, other: Unit) -> bool:
    while unit and unit is not other:
        unit = unit.parent
    return unit is not None


def _link_of(index: Index, source: Unit, node: ast.expr) -> Link:
    parent = index.parent(node)
    whole = parent if isinstance(parent, ast.Call) and parent.func is node else node
    value = source.node if isinstance(source.node, ast.expr) else getattr(source.node, "value", None)
    is_member = source.parent is None or any(edge.link is Link.HOLDS for edge in source.users)
    if whole is value and is_member and (whole is node or _gathers(index, node)):
        return Link.HOLDS
    if parameter_annotated(index, node):
        return Link.ANNOTATES
    if key_argument(index, whole):
        kinds = things(index, whole)
        if kinds & _ASSETS and kinds <= {*_ASSETS, Thing.KEY, Thing.OTHER}:
            return Link.NAMES
    return Link.NEEDS


def _gathers(index: Index, callee: ast.expr) -> bool:
    """Whether this is a function that is divided into units because it builds `Definitions`."""
    binding = index.binding(callee)
    if binding is None or not isinstance(binding.node, Function):
        return False
    returned = binding.node.body[-1]
    value = returned.value if isinstance(returned, ast.Return) else None
    return value is not None and things(index, value) >= {Thing.DEFINITIONS}


def parameter_annotated(index: Index, node: ast.AST) -> ast.arg | None:
    """The parameter in whose annotation a node is."""
    above = index.parent(node)
    while isinstance(above, ast.expr):
        above = index.parent(above)
    return above if isinstance(above, ast.arg) else None


def key_argument(index: Index, node: ast.AST) -> ast.expr | None:
    """The argument, or `.key`, of which only asset keys are wanted and that this node is a part of."""
    parent = index.parent(node)
    if isinstance(parent, ast.Attribute):
        return parent if parent.attr in ("key", "keys") else None
    while isinstance(parent, ast.expr) and node in (parts_of(parent) or ()):
        node, parent = parent, index.parent(parent)
    if not isinstance(node, ast.expr):
        return None
    if isinstance(parent, ast.keyword):
        return node if parent.arg in _KEY_KEYWORDS else None
    is_taken = isinstance(parent, ast.Call) and parent.func is not node and _takes_keys(index, parent)
    return node if is_taken else None


def _takes_keys(index: Index, call: ast.Call) -> bool:
    is_ported = (index.qualified(call.func) or "").startswith("rivers_dagster.compat.")
    return is_ported or name_of(index, call) in _KEY_TAKERS
