"""How each unit depends on the others."""

import ast
import re

from rivers_codemods.index import Binding, Function, Index, Kind, Module
from rivers_codemods.index.finder import Place
from rivers_codemods.index.flow import argument_for
from rivers_codemods.index.scopes import parameters
from rivers_codemods.to_rivers.analysis.symbols import (
    CHECK_BUILDERS,
    DBT_LOOKUPS,
    ValueKind,
    name_of,
    value_kinds,
)
from rivers_codemods.to_rivers.analysis.units import Link, Unit, Units, changed_by, parts_of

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
_KEY_TAKERS = frozenset({"AssetSelection", "AssetDep", "define_asset_job", *DBT_LOOKUPS})
_ANOMALY_CHECKS = "dagster_cloud.anomaly_detection.build_anomaly_detection_freshness_checks"
_ASSETS = frozenset({ValueKind.ASSET, ValueKind.EXTERNAL_ASSET})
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
    if _is_only_tested(index, node):
        return
    link = None
    for home in homes:
        if home is not source and not _is_within(source, home):
            link = link or _link_of(index, source, node)
            source.link(home, link, node)


def _is_only_tested(index: Index, node: ast.expr) -> bool:
    """As in `len(assets)`, and in `resources if resources else None`. It is as long with either's members."""
    choice = index.parent(node)
    if isinstance(choice, ast.Call) and getattr(choice.func, "id", "") == "len":
        return all(parts_of(value) is not None for value in index.values(node))
    is_test = isinstance(choice, ast.IfExp) and choice.test is node
    return is_test and index.binding(getattr(choice, "body", None)) is index.binding(node)


def _is_within(unit: Unit | None, other: Unit) -> bool:
    while unit and unit is not other:
        unit = unit.parent
    return unit is not None


def _link_of(index: Index, source: Unit, node: ast.expr) -> Link:
    parent = index.parent(node)
    whole = parent if isinstance(parent, ast.Call) and parent.func is node else node
    value = source.node if isinstance(source.node, ast.expr) else getattr(source.node, "value", None)
    is_member = source.parent is None or any(edge.link is Link.HOLDS for edge in source.users)
    if whole is value and is_member and (whole is node or _gathers(index, whole)):
        return Link.HOLDS
    if is_member and isinstance(value, ast.Call) and node in _passed_on(index, value):
        return Link.HOLDS
    if is_member and isinstance(value, ast.Call) and value in index.idle:
        return Link.HOLDS  # a part that is dropped, unless the call stays
    if parameter_annotated(index, node):
        return Link.ANNOTATES
    if (argument := key_argument(index, whole)) and not (
        argument is not whole and _holds_check(index, argument)
    ):
        kinds = value_kinds(index, whole)
        if kinds & _ASSETS and kinds <= {*_ASSETS, ValueKind.KEY, ValueKind.OTHER}:
            return Link.NAMES
    return Link.NEEDS


def _holds_check(index: Index, selection: ast.expr) -> bool:
    """Dagster takes a check only in a list of its own definitions."""
    members = filter(None, map(index.binding, parts_of(selection) or ()))
    decorators = (getattr(one.node, "decorator_list", None) for one in members)
    return any(one and name_of(index, one[0]) == "asset_check" for one in decorators)


def _gathers(index: Index, call: ast.expr) -> bool:
    """Whether a call only collects what a function defines, whichever engine that is for."""
    return isinstance(call, ast.Call) and bool(_assembler(index, call)) and not _passed_on(index, call)


def _assembler(index: Index, call: ast.Call) -> Function | None:
    """The function that is called, if it is divided into units because it builds `Definitions`."""
    binding = index.binding(call.func)
    if binding is None or not isinstance(binding.node, Function):
        return None
    returned = binding.node.body[-1]
    value = returned.value if isinstance(returned, ast.Return) else None
    return binding.node if value and ValueKind.DEFINITIONS in value_kinds(index, value) else None


def _passed_on(index: Index, call: ast.Call) -> list[ast.expr]:
    """The definitions that a call takes and gives back, with each member as it was."""
    if (function := _assembler(index, call)) is None:
        return []
    found = []
    for parameter in parameters(function.args):
        given, binding = argument_for(call, function, parameter.arg), index.binding(parameter)
        uses = index.uses(binding) if binding else ()
        if given and uses and all(_is_regathered(index, use) for use in uses):
            found.append(given)
    return found


def _is_regathered(index: Index, use: ast.expr) -> bool:
    """As in `return old`, and in `Definitions(jobs=old.jobs)`."""
    field = index.parent(use)
    if not isinstance(field, ast.Attribute):
        return isinstance(field, ast.Return)
    above = index.parent(field)
    while above and (parts_of(above) is not None or above in index.idle):
        above = index.parent(above)
    is_same_field = isinstance(above, ast.keyword) and above.arg == field.attr
    return is_same_field and name_of(index, index.parent(above or field)) == "Definitions"


def parameter_annotated(index: Index, node: ast.AST) -> ast.arg | None:
    """The parameter in whose annotation a node is."""
    above = index.parent(node)
    while isinstance(above, ast.expr):
        if isinstance(above, ast.Subscript) and (index.qualified(above.value) or "").endswith(".Callable"):
            return None  # the type of what the parameter takes, and not its own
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
        builder = name_of(index, index.parent(parent)) if parent.arg == "assets" else None
        is_checked = builder in (*CHECK_BUILDERS, _ANOMALY_CHECKS)
        return node if is_checked or parent.arg in _KEY_KEYWORDS else None
    is_taken = isinstance(parent, ast.Call) and parent.func is not node and _takes_keys(index, parent)
    return node if is_taken else None


def is_target(index: Index, node: ast.AST) -> bool:
    """Whether the node is all or part of a `target=`, by which a trigger brings its assets with it."""
    return getattr(index.parent(key_argument(index, node) or node), "arg", None) == "target"


def _takes_keys(index: Index, call: ast.Call) -> bool:
    is_ported = (index.qualified(call.func) or "").startswith("rivers_dagster.compat.")
    takes_checks = getattr(call.func, "attr", "") == "checks"
    return not takes_checks and (is_ported or name_of(index, call) in _KEY_TAKERS)
