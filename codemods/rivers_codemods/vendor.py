"""Copying the helpers that a port uses into the project, which then needs only rivers."""

import ast
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from rivers_codemods.files.change import Change
from rivers_codemods.files.discovery import VENDORED, top_package
from rivers_codemods.files.source import Source
from rivers_codemods.files.tree import top_folder
from rivers_codemods.index import Index, Kind
from rivers_codemods.ruff_style import restyle
from rivers_codemods.runner import Plan
from rivers_dagster import errors
from rivers_dagster.engines.references import resolve
from rivers_dagster.errors import RiversDagsterError

_PACKAGE = "rivers_dagster"
_HOME = Path(errors.__file__).parent
_COMPAT = f"{_PACKAGE}.compat"
_MEMBER = r"(?:integrations\.(?:\w+\.(?=\w+\.))*)?\w+"
"""A name of `compat`, or the module of an integration that a name comes from."""
_USE = re.compile(rf"(?:{_PACKAGE}|(?:[\w.]+\.)?{VENDORED})(?:\.(\w+)(?:\.({_MEMBER}))?|$)")


def vendor(plan: Plan, paths: Sequence[Path]) -> None:
    """Add the copies to the plan, and point its imports at them."""
    changes = {change.path: change for change in plan.changes}
    sources = {
        path: Source.decode(path, changes[path].after) if path in changes else source
        for path, source in plan.sources.items()
    }
    users = {path: each for path, each in sources.items() if _PACKAGE in each.text or VENDORED in each.text}
    index = Index({path: source.text for path, source in users.items()})
    uses = list(_uses(index))
    if not uses:
        return
    package, folders = _place(list(dict.fromkeys(path for path, _ in uses)), top_folder(paths))
    texts = {path: _renamed(module.text, module.tree, package) for path, module in index.modules.items()}
    texts = {path: text for path, text in texts.items() if text != users[path].text}
    plan.findings += restyle({path: users[path].text for path in texts}, texts)
    for path, text in texts.items():
        changes[path] = replace(
            changes.get(path, Change(path, users[path].raw, b"")), after=users[path].encode(text)
        )
    copies = dict(_closure({name for _, name in uses if name}, package))
    for folder in folders:
        for name, content in copies.items():
            path = folder / VENDORED / name
            path = Path(os.path.relpath(path)) if not paths[0].is_absolute() else path
            if (before := path.read_bytes() if path.exists() else None) != content:
                changes[path] = Change(path, before, content)
    plan.changes = list(changes.values())
    plan.is_vendored = True


def _uses(index: Index) -> Iterator[tuple[Path, str | None]]:
    """Each name of `compat` that a file uses, and each integration that it imports."""
    for path, module in index.modules.items():
        for binding in index.scopes[module].bindings:
            source = index.imported(binding) if binding.kind is Kind.IMPORT else None
            if (
                isinstance(source, str)
                and ".compat.integrations." in source
                and (named := _USE.match(source))
            ):
                yield path, named[2]
        for node, target in index.references(module):
            if found := isinstance(target, str) and _USE.match(target):
                if found[1] != "compat":
                    raise RiversDagsterError(
                        f"{path}:{node.lineno} uses {target}, which cannot be vendored.\n"
                        "What is bridged needs Dagster installed. Port it first, or drop --vendor."
                    )
                yield path, found[2]


def _place(users: Sequence[Path], top: Path) -> tuple[str, list[Path]]:
    """The copy's dotted name, and the folders that get it. In a package, it is installed with the package."""
    common = Path(os.path.commonpath([path.resolve().parent for path in users]))
    if package := top_package(common):
        package = top if top.is_relative_to(package) else package
        references = [resolve(path) for path in users]
        root = min((each.root.resolve() for each in references), key=lambda folder: len(folder.parts))
        return ".".join([*package.relative_to(root).parts, VENDORED]), [package]
    roots = {resolve(path).root.resolve() for path in users}
    return VENDORED, sorted({root if root.is_relative_to(top) else top for root in roots})


def _imports(tree: ast.AST) -> Iterator[ast.Import | ast.ImportFrom]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = (
                [node.module or ""]
                if isinstance(node, ast.ImportFrom)
                else [each.name for each in node.names]
            )
            if any(name.partition(".")[0] == _PACKAGE for name in names):
                yield node


def _renamed(text: str, tree: ast.AST, package: str) -> str:
    lines = text.split("\n")
    for node in _imports(tree):
        if isinstance(node, ast.Import) and not all(each.asname for each in node.names):
            raise RiversDagsterError(
                f"Write `{ast.unparse(node)}` as `from {_PACKAGE} import compat`, to vendor it."
            )
        lines[node.lineno - 1] = re.sub(
            rf"\b(from|import)(\s+){_PACKAGE}\b", rf"\1\2{package}", lines[node.lineno - 1]
        )
    return "\n".join(lines)


def _closure(names: set[str], package: str) -> Iterator[tuple[str, bytes]]:
    """The files that these names of `compat` need, by their place in the copy."""
    header = f"# Copied from rivers-dagster {version('rivers-dagster')} (Apache-2.0) by `migrate --vendor`.\n"
    pending, seen = [_COMPAT], {_COMPAT, _PACKAGE}
    # The package's own __init__ serves the tool, and the copy has no use for it.
    yield "__init__.py", header.encode()
    yield "ruff.toml", f'{header}exclude = ["*"]\n'.encode()
    while pending:
        module = pending.pop()
        file = _file_of(module)
        assert file
        text = file.read_text("utf-8")
        text = _exports(text, names) if module == _COMPAT else text
        tree = ast.parse(text)
        yield file.relative_to(_HOME).as_posix(), (header + _renamed(text, tree, package)).encode()
        members = [f"{_COMPAT}.{name}" for name in names] if module == _COMPAT else []
        for needed in [module.rpartition(".")[0], *members, *_imported(_imports(tree))]:
            if needed not in seen and _file_of(needed):
                seen.add(needed)
                pending.append(needed)


def _imported(statements: Iterable[ast.Import | ast.ImportFrom]) -> Iterator[str]:
    for node in statements:
        if isinstance(node, ast.ImportFrom):
            yield node.module or ""
        yield from (
            f"{node.module}.{each.name}" if isinstance(node, ast.ImportFrom) else each.name
            for each in node.names
        )


def _file_of(module: str) -> Path | None:
    """Asks for the exact spelling, as some file systems take `Selection` for `selection`."""
    *folders, name = module.split(".")[1:] or [""]
    folder = _HOME.joinpath(*folders)
    entries = {entry.name for entry in folder.iterdir()} if folder.is_dir() else set()
    return (
        folder / f"{name}.py"
        if f"{name}.py" in entries
        else folder / name / "__init__.py"
        if name in entries
        else None
    )


def _exports(text: str, names: set[str]) -> str:
    """`compat/__init__.py`, with only the names that are in use."""
    lines = ['"""The helpers that this project\'s ported code uses."""', ""]
    exported = []
    for node in _imports(ast.parse(text)):
        if isinstance(node, ast.ImportFrom) and (
            used := [each.name for each in node.names if each.name in names]
        ):
            lines.append(f"from {node.module} import {', '.join(used)}")
            exported += used
    return "\n".join([*lines, "", "__all__ = [", *(f'    "{name}",' for name in sorted(exported)), "]", ""])
