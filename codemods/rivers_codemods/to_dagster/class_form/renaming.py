"""Naming the functions that replace an asset class, and updating every module that uses it."""

import ast
import builtins
import keyword
import re
from collections.abc import Iterator

from rivers_codemods.index import Binding, Index, Kind, Module
from rivers_codemods.renaming import rename_export
from rivers_codemods.to_dagster.class_form.asset_classes import AssetClass


def free_name(name: str, suffix: str, each: AssetClass, generated: set[str]) -> str:
    """A name that is unused in every module that uses the class. It is added to `generated`."""
    index = each.porter.index
    uses = index.uses(each.binding)
    modules = {each.binding.module, *map(index.module_of, uses)}
    modules |= {one.module for one in imports_of(each)}
    has_stars = any(index.scopes[module].stars for module in modules)
    taken = {*generated, *dir(builtins), *keyword.kwlist}
    for module in index.scopes if has_stars else modules:
        taken |= index.scopes[module].top.names.keys()
    for function in filter(None, map(index.function_around, uses)):
        taken |= {getattr(node, "id", getattr(node, "arg", "")) for node in ast.walk(function)}
    while name in taken:
        name += suffix
    generated.add(name)
    return name


def rename(each: AssetClass, new: str) -> None:
    """Rename the class wherever it is listed, imported or exported."""
    index, old = each.porter.index, each.node.name
    for use in each.listings:
        edits = each.porter.edits(use)
        if isinstance(use, ast.Attribute) and use.attr == old:
            edits.rename(use, new)
        elif getattr(use, "id", None) == old:
            edits.replace(use, new)
    imports = [one for one in imports_of(each) if one.module in each.porter.modules]
    for binding in imports:
        each.porter.edits(binding.node).replace(
            binding.node, re.sub(rf"\b{old}\b", new, binding.module.source(binding.node))
        )
        index.reexported.add(binding)  # Or it would be dropped, as the uses of its old name are gone.
    for module in {each.binding.module, *(one.module for one in imports)}:
        rename_export(index, old, new, each.porter.modules[module])


def import_path(index: Index, home: Module, importer: Module) -> str:
    """The module's path as the project's own imports spell it, or else a relative one."""
    finder = index.finder
    place = next(place for place, path in finder.files.items() if path == home.path)
    for module in (importer, *index.scopes):
        for binding in (one for one in index.scopes[module].bindings if one.kind is Kind.IMPORT):
            statement = index.parent(binding.node)
            dotted = getattr(statement, "module", getattr(binding.node, "name", "")) or ""
            level = getattr(statement, "level", 0)
            if (module is importer or not level) and finder.find(importer.path, dotted, level) == place:
                return "." * level + dotted
    folder = finder.folders[importer.path]
    shared = sum(folder[:depth] == place[:depth] for depth in range(1, len(folder) + 1))
    return "." * (len(folder) - shared + 1) + ".".join(place[shared:])


def imports_of(each: AssetClass) -> Iterator[Binding]:
    index = each.porter.index
    for module in (one for one in index.scopes if one.mentions(each.node.name)):
        bindings = (one for one in index.scopes[module].bindings if one.kind is Kind.IMPORT)
        yield from (one for one in bindings if index.imported(one) is each.binding)
