"""`defs` becomes `repo`, in every module that has it."""

import ast
from collections.abc import Iterator
from pathlib import Path

from rivers_codemods.edits import Edits
from rivers_codemods.index import Binding, Index, Kind, Module


def rename_to_repo(index: Index, root: Binding, renamed: dict[Path, str]) -> Iterator[Edits]:
    """Notes in `renamed` each module that offers the new name in the place of the old."""
    renamed[root.module.path] = root.name
    own = Edits(root.module)
    own.replace(root.node, "repo")
    yield own
    if root is not root.rivals[-1]:
        return
    for module in index.modules.values():
        if root.name in module.text:
            edits = Edits(module)
            if _rename_imports(index, root, edits) or module is root.module:
                renamed[module.path] = root.name
                _rename_export(index, module, root.name, edits)
            _rename_uses(index, root, edits)
            yield edits


def _rename_imports(index: Index, root: Binding, edits: Edits) -> bool:
    """True if the module only passes the name on. One that uses it keeps the old name for itself."""
    scopes, passes_on = index.scopes[edits.module], False
    for binding in scopes.bindings:
        if (
            binding.kind is Kind.IMPORT
            and index.imported(binding) is root
            and getattr(binding.node, "name", "") == root.name
        ):
            is_export = (
                binding.name == root.name and not index.uses(binding) and "repo" not in scopes.top.names
            )
            is_both = not is_export and binding in index.reexported
            edits.replace(
                binding.node, "repo as repo" if is_export else f"{'repo, ' * is_both}repo as {binding.name}"
            )
            passes_on |= is_export
    return passes_on


def _rename_uses(index: Index, root: Binding, edits: Edits) -> None:
    for node, target in index.references(edits.module):
        if target in root.rivals:
            if isinstance(node, ast.Attribute):
                edits.rename(node, "repo")
            elif edits.module is root.module:
                edits.replace(node, "repo")


def _rename_export(index: Index, module: Module, name: str, edits: Edits) -> None:
    for listing in index.scopes[module].top.names.get("__all__", ()):
        for node in getattr(listing.value, "elts", ()):
            if isinstance(node, ast.Constant) and node.value == name:
                edits.replace(node, module.source(node).replace(name, "repo"))
