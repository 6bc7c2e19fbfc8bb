"""What the source says about the asset that an expression names."""

import ast
from collections.abc import Iterator

from rivers_codemods.index import Function
from rivers_codemods.index.scopes import parameters
from rivers_codemods.to_rivers.analysis.literals import first_argument, keyword, known_key
from rivers_codemods.to_rivers.analysis.site import DagsterProject, Site
from rivers_codemods.to_rivers.analysis.symbols import LOADERS, name_of


def single_asset(project: DagsterProject, node: ast.expr, decorator: str = "asset") -> Function | None:
    """The function of the one `@asset` that a name means."""
    binding = project.index.binding(node)
    if binding and len(binding.rivals) == 1 and isinstance(function := binding.node, Function):
        return (
            function
            if name_of(project.index, next(iter(function.decorator_list), None)) == decorator
            else None
        )
    return None


def is_ported(project: DagsterProject, node: ast.AST | None) -> bool:
    """For a finisher to ask, once that is decided."""
    return node is not None and not project.units.of(node).stays


def static_key(project: DagsterProject, maker: ast.AST, default: str | None) -> str | None:
    """The key that a call or decorator gives its asset, before any loader's prefix."""
    if (
        key := first_argument(maker, "key")
        if name_of(project.index, maker) != "asset"
        else keyword(maker, "key")
    ):
        return known_key(project, key)
    name = known_key(project, given) if (given := keyword(maker, "name")) else default
    if name and (given := keyword(maker, "key_prefix")):
        prefix = known_key(project, given)
        return prefix and f"{prefix}/{name}"
    return name


def prefixing_loaders(project: DagsterProject) -> list[Site]:
    """The loaders that may give an asset another key than its own."""
    sites = (one for name in LOADERS for one in project.sites.get(name, ()))
    return [one for one in sites if one.call and (len(one.call.args) > 2 or keyword(one.call, "key_prefix"))]


def has_loader_prefix(project: DagsterProject) -> bool:
    return bool(prefixing_loaders(project))


def listed_assets(project: DagsterProject, selection: ast.expr) -> list[ast.expr] | None:
    """The members of a selection that is a plain list, or an `AssetSelection.assets(...)`."""
    if isinstance(selection, ast.List | ast.Tuple):
        return selection.elts
    if isinstance(selection, ast.Call) and not selection.keywords:
        is_plain = (project.index.qualified(selection.func) or "").endswith("AssetSelection.assets")
        return selection.args if is_plain else None
    return None


def partitions_of(project: DagsterProject, asset: ast.expr) -> ast.AST | None:
    """The call that makes the partitions of the asset that a name means, or else the expression for them."""
    binding = project.index.binding(asset)
    decorators = getattr(binding and binding.node, "decorator_list", None) or [None]
    given = keyword(decorators[0], "partitions_def")
    values = project.index.values(given) if given else []
    return values[0] if len(values) == 1 else given


def written_deps(project: DagsterProject, asset: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    """The name and the defining call of each dep and input that the source shows."""
    index, function = project.index, project.index.parent(asset)
    names = {one.arg for one in parameters(function.args)} if isinstance(function, Function) else set()
    written = [*getattr(keyword(asset, "deps"), "elts", ()), *getattr(keyword(asset, "ins"), "values", ())]
    for dep in written:
        argument = {"AssetDep": "asset", "AssetIn": "key"}.get(name_of(index, dep) or "")
        named = (argument and first_argument(dep, argument)) or dep
        names.add(known_key(project, named) or "")
        for value in index.values(named):
            yield ast.unparse(named), next(iter(getattr(value, "decorator_list", ())), value)
    for name in sorted(names):
        for unit in (*project.assets_by_name.get(name, ()), *project.externals_by_name.get(name, ())):
            yield from ((name, entry.node) for entry in unit.entries if entry.name == name)
