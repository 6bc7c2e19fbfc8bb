"""Giving a project's definitions object another name, in every module that has it."""

import ast
from collections.abc import Collection, Iterator
from pathlib import Path

from rivers_codemods.edits import Edits
from rivers_codemods.index import Binding, Index, Kind, Module


def rename_root(
    index: Index, root: Binding, new: str, renamed: dict[Path, str], shared: Collection[Module] = ()
) -> Iterator[Edits]:
    """Notes in `renamed` each module that offers the new name in the place of the old.

    A `shared` module has other roots too, so the new name is not for this one there.
    """
    renamed[root.module.path] = root.name
    own = Edits(root.module)
    own.replace(root.node, new)
    yield own
    if root is not root.rivals[-1]:
        return
    for module in index.modules.values():
        if root.name in module.text:
            edits = Edits(module)
            if _rename_imports(index, root, new, edits, module in shared) or module is root.module:
                renamed[module.path] = root.name
                rename_export(index, root.name, new, edits)
            _rename_uses(index, root, new, edits)
            yield edits


def offer_beside(
    index: Index, root: Binding, new: str, renamed: dict[Path, str], shared: Collection[Module]
) -> Iterator[Edits]:
    """For a root that keeps its name: each module that only passes it on passes on `new` too."""
    renamed[root.module.path] = root.name
    for binding in passed_on(index, root):
        module = binding.module
        if module not in shared and new not in index.scopes[module].top.names:
            renamed[module.path] = root.name
            edits = Edits(module)
            edits.wrap(binding.node, [f"{new} as {new}, "], [])
            yield edits


def passed_on(index: Index, root: Binding) -> Iterator[Binding]:
    """Each import of the root, under its own name, by a module that does not use it."""
    for module in (one for one in index.modules.values() if root.name in one.text):
        for binding in index.scopes[module].top.names.get(root.name, ()):
            if binding.kind is Kind.IMPORT and index.imported(binding) is root and not index.uses(binding):
                yield binding


def _rename_imports(index: Index, root: Binding, new: str, edits: Edits, is_shared: bool) -> bool:
    """True if the module only passes the name on. One that uses it keeps the old name for itself."""
    scopes, passes_on = index.scopes[edits.module], False
    for binding in scopes.bindings:
        is_root = binding.kind is Kind.IMPORT and index.imported(binding) is root
        if is_root and getattr(binding.node, "name", "") == root.name:
            is_free = new not in scopes.top.names and not is_shared
            if binding.name == root.name and not index.uses(binding) and is_free:
                edits.replace(binding.node, f"{new} as {new}")
                passes_on = True
            else:
                edits.replace(
                    binding.node, f"{new}, " * (binding in index.reexported), f"{new} as {binding.name}"
                )
    return passes_on


def _rename_uses(index: Index, root: Binding, new: str, edits: Edits) -> None:
    for node, target in index.references(edits.module):
        if target in root.rivals:
            if isinstance(node, ast.Attribute):
                edits.rename(node, new)
            elif edits.module is root.module:
                edits.replace(node, new)


def rename_export(index: Index, old: str, new: str, edits: Edits) -> None:
    for listing in index.scopes[edits.module].top.names.get("__all__", ()):
        for node in getattr(listing.value, "elts", ()):
            if isinstance(node, ast.Constant) and node.value == old:
                edits.replace(node, edits.module.source(node).replace(old, new))
