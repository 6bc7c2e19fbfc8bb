"""Reading assets in class form, as rivers does when it builds their decorator form."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from rivers_codemods.index import Binding, Function
from rivers_codemods.to_dagster.calls import written_text
from rivers_codemods.to_dagster.porter import REPOSITORIES, Porter

# For each base, its verb and what builds the decorator form.
FORMS = {
    "rivers.Asset": ("materialize", "Asset"),
    "rivers.SingleAsset": ("materialize", "Asset"),
    "rivers.MultiAsset": ("materialize", "Asset.from_multi"),
    "rivers.GraphAsset": ("compose", "Asset.from_graph"),
    "rivers.ExternalAsset": ("observe", "Asset.external"),
}
VERBS = frozenset(verb for verb, _ in FORMS.values())
SETTINGS = frozenset(
    "name tags kinds group code_version io_handler node_io_handler metadata partitions_def deps hooks "  # noqa: SIM905
    "automation_condition backfill_strategy pool pool_slots retry compute actions".split()
)
_ASSET_BASES = {*FORMS, "rivers.DeltaAsset", "rivers.IcebergAsset"}
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")

Assignment = ast.Assign | ast.AnnAssign


def snake(name: str) -> str:
    return _WORD_START.sub("_", name).lower()


def asset_classes(porter: Porter) -> Iterator[ast.ClassDef]:
    for scopes in porter.index.scopes.values() if porter.references(*_ASSET_BASES) else ():
        for node in (binding.node for binding in scopes.bindings):
            if isinstance(node, ast.ClassDef) and porter.bases_of(node) & _ASSET_BASES:
                yield node


def member_name(statement: ast.stmt) -> str | None:
    if isinstance(statement, Function | ast.ClassDef):
        return statement.name
    targets = getattr(statement, "targets", None) or [getattr(statement, "target", None)]
    is_given = isinstance(statement, Assignment) and statement.value and len(targets) == 1
    return getattr(targets[0], "id", None) if is_given else None


def value_of(statement: ast.stmt) -> ast.expr:
    assert isinstance(statement, Assignment) and statement.value
    return statement.value


def asset_name(node: ast.ClassDef) -> str:
    """The asset's name, as far as the class's own body gives it."""
    given = (getattr(each, "value", None) for each in node.body if member_name(each) == "name")
    return written_text(next(given, None)) or snake(node.name)


@dataclass(eq=False)
class AssetClass:
    """An asset class, or a class of the project's that one mixes in."""

    porter: Porter
    node: ast.ClassDef
    binding: Binding
    bases: list["AssetClass"] = field(default_factory=list)
    children: list["AssetClass"] = field(default_factory=list)

    @cached_property
    def _model(self) -> type:
        return type(self.node.name, tuple(base._model for base in self.bases), {"of": self})

    @cached_property
    def mro(self) -> list["AssetClass"]:
        """The class and its bases, in method resolution order."""
        return [vars(each)["of"] for each in self._model.__mro__[:-1]]

    @cached_property
    def members(self) -> dict[str, ast.stmt]:
        """Its own and its inherited members, the bases' first."""
        bodies = (statement for each in reversed(self.mro) for statement in each.node.body)
        return {name: statement for statement in bodies if (name := member_name(statement))}

    @cached_property
    def form(self) -> tuple[str, str] | None:
        bases = self.porter.bases_of(self.node)
        return next((FORMS[base] for base in reversed(FORMS) if base in bases), None)

    @cached_property
    def verb(self) -> Function | None:
        found = self.members.get(self.form[0]) if self.form else None
        return found if isinstance(found, Function) else None

    @cached_property
    def settings(self) -> dict[str, ast.stmt]:
        given = {name: each for name, each in self.members.items() if name in SETTINGS}
        return {name: each for name, each in given.items() if ast.unparse(value_of(each)) != "None"}

    @cached_property
    def outputs(self) -> list[ast.stmt]:
        assignments = (each for each in self.node.body if isinstance(each, Assignment))
        return [each for each in assignments if self.porter.callee(each.value) == "rivers.AssetDef"]

    @cached_property
    def listings(self) -> list[ast.expr]:
        """The uses that refer to the asset, and not to the class."""
        index = self.porter.index
        uses = index.uses(self.binding)
        return [use for use in uses if not isinstance(index.parent(use), ast.ClassDef | ast.Attribute)]

    @cached_property
    def is_asset(self) -> bool:
        """Whether it is listed as an asset. If no repository is found, each class with no subclass is."""
        return bool(self.listings) or not (self.children or self.porter.references(*REPOSITORIES))


def hierarchies(porter: Porter) -> list[list[AssetClass]]:
    """The groups of classes that inheritance connects. Each is rewritten whole or not at all."""
    index = porter.index
    classes: dict[ast.AST, AssetClass] = {}
    found = []
    for first in asset_classes(porter):
        hierarchy, pending = [], [first]
        while pending:
            node = pending.pop()
            if node not in classes and (binding := index.binding(node)):
                hierarchy.append(classes.setdefault(node, AssetClass(porter, node, binding)))
                pending += index.family(node)
        for each in hierarchy:
            bindings = filter(None, map(index.binding, each.node.bases))
            each.bases = [classes[base.node] for base in bindings if base.node in classes]
            for base in each.bases:
                base.children.append(each)
        found += [hierarchy] if hierarchy else []
    return found


def own_class(function: Function) -> str | None:
    """The name of a classmethod's `cls` parameter."""
    first = [*function.args.posonlyargs, *function.args.args][:1]
    return first[0].arg if first and "classmethod" in map(ast.unparse, function.decorator_list) else None


def is_literal(node: ast.expr) -> bool:
    try:
        ast.literal_eval(node)
    except (ValueError, TypeError):
        return False
    return True
