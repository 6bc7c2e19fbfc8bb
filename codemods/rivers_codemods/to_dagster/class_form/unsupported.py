"""Finding why a hierarchy of asset classes cannot be rewritten as decorated functions."""

import ast
from collections.abc import Iterator, Sequence

from rivers_codemods import comments
from rivers_codemods.index import Function
from rivers_codemods.index.sinks import Sinks
from rivers_codemods.to_dagster.class_form.asset_classes import (
    FORMS,
    SETTINGS,
    VERBS,
    AssetClass,
    Assignment,
    is_literal,
    member_name,
    own_class,
    value_of,
)
from rivers_codemods.to_dagster.exclusions import skipped

_BINDERS = (["classmethod"], ["staticmethod"])


def obstacles(hierarchy: Sequence[AssetClass], sinks: Sinks) -> Iterator[str]:
    """The reasons, each as a sentence. Take only the first, as later checks rely on earlier ones."""
    for check in (_statement, _body, _reads):
        yield from (f"{each.node.name} {problem}." for each in hierarchy for problem in check(each))
    for each in hierarchy:
        yield from (f"{each.node.name} {problem}." for problem in _asset(each, sinks))


def attributes_read(each: AssetClass) -> Iterator[ast.AST | None]:
    """The uses of the class, by its name or as `cls`, other than listing or subclassing it."""
    index = each.porter.index
    above = map(index.parent, index.uses(each.binding))
    yield from (node for node in above if isinstance(node, ast.Attribute))
    for method in each.node.body:
        if isinstance(method, Function) and own_class(method):
            binding = index.binding([*method.args.posonlyargs, *method.args.args][0])
            yield from map(index.parent, index.uses(binding) if binding else ())


def _statement(each: AssetClass) -> Iterator[str]:
    porter, node, index = each.porter, each.node, each.porter.index
    if not isinstance(index.parent(node), ast.Module) or len(each.binding.rivals) > 1:
        yield "is not defined once, at the top level of its module"
    if node.decorator_list or node.keywords:
        yield "has a decorator or a metaclass"
    if len(each.bases) + sum(porter.name_of(base) in FORMS for base in node.bases) < len(node.bases):
        yield "has a base that may bring actions or settings of its own"
    for place in (node, *index.uses(each.binding)):
        module = index.module_of(place)
        if comments.skips_file(module) or any(porter.is_inside(place, held) for held in skipped(module)):
            yield "is used by code that is marked `rivers-dagster: skip`"


def _body(each: AssetClass) -> Iterator[str]:
    porter, lines = each.porter, {each.node.lineno}
    for statement in each.node.body:
        name = member_name(statement)
        if statement.lineno in lines or not (
            name or isinstance(statement, ast.Expr | ast.Pass | ast.AnnAssign)
        ):
            yield "has more in its body than a list of attributes and methods"
        lines.add(statement.end_lineno or 0)
        given = porter.index.values(statement.value) if isinstance(statement, Assignment) and name else []  # type: ignore[arg-type]
        inside = (
            node for value in (*given, *getattr(statement, "decorator_list", ())) for node in ast.walk(value)
        )
        names = set(map(porter.name_of, inside))
        if name == "actions" or names & {"rivers.action", "rivers.AssetAction"}:
            yield "has actions, which Dagster has not"
        if statement in each.outputs:
            if each.children:
                yield "hands its outputs down"
        elif name in SETTINGS and not isinstance(statement, Assignment):
            yield f"computes its `{name}`"
        elif name not in SETTINGS and "rivers.AssetDef" in names:
            yield f"builds its output `{name}` elsewhere"
        if name in VERBS and list(map(ast.unparse, getattr(statement, "decorator_list", ()))) not in _BINDERS:
            yield f"has a `{name}` that is not a plain classmethod"
        if name == "__init_subclass__" or (name in VERBS and any(map(_needs_class, ast.walk(statement)))):
            yield f"has a `{name}` that works only inside a class"


def _needs_class(node: ast.AST) -> bool:
    name = getattr(node, "id", getattr(node, "attr", ""))
    return name in ("super", "__class__") or (name.startswith("__") and not name.endswith("__"))


def _reads(each: AssetClass) -> Iterator[str]:
    """Check attribute reads. Settings, outputs and actions leave the class; only a literal can be copied."""
    index = each.porter.index
    moved = _moved([each])
    moved_below = _moved([each, *_descendants(each)])
    for node in attributes_read(each):
        if not isinstance(node, ast.Attribute):
            yield "passes `cls` on"
        elif node.attr in (moved if index.binding(node.value) is each.binding else moved_below) or (
            node.attr in SETTINGS and not isinstance(node.ctx, ast.Load)
        ):
            yield f"has its `{node.attr}` used by other code"
    for binding in index.scopes[each.binding.module].bindings:
        if binding.scope.node is each.node and binding.name in moved and index.uses(binding):
            yield f"has its `{binding.name}` used by other code"


def _moved(classes: Sequence[AssetClass]) -> set[str | None]:
    moved = {
        *VERBS,
        "__subclasses__",
        "__dict__",
        *(member_name(one) for each in classes for one in each.outputs),
    }
    given = (pair for each in classes for pair in each.members.items())
    return moved | {name for name, one in given if name in SETTINGS and not is_literal(value_of(one))}


def _descendants(each: AssetClass) -> Iterator[AssetClass]:
    for child in each.children:
        yield child
        yield from _descendants(child)


def _asset(each: AssetClass, sinks: Sinks) -> Iterator[str]:
    index, module = each.porter.index, each.binding.module
    if not each.is_asset:
        yield from () if each.children else ["is listed in no repository"]
        return
    if each.form is None or (each.verb is None and each.form[0] != "observe"):
        yield "has no function for rivers to run"
    if each.verb and index.module_of(each.verb) is not module:
        yield f"inherits its `{each.verb.name}` from another module"
    if any(sinks.of(use) or index.enclosing(use, ast.arg) for use in each.listings):
        yield "is used for more than to list it"
    if any(
        use not in each.listings and index.module_of(use) is not module for use in index.uses(each.binding)
    ):
        yield "is an asset, and a class to another module too"
