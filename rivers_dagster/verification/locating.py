"""Finding a project's definitions without being told where they are, and without importing it."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rivers_dagster.engines.references import PROJECT_FILES, Reference, named_by_project, resolve
from rivers_dagster.errors import RiversDagsterError

_BUILDERS = {
    "Definitions",
    "CodeRepository",
    "load_from_defs_folder",
    "load_defs",
    "definitions",
    "repository",
}
_MENTIONS = re.compile(rb"Definitions|CodeRepository|\bdefs\b|\brepo|definitions")


def locate(path: Path, sources: Mapping[Path, bytes]) -> list[Reference]:
    """The code locations that `path` holds or is a part of. `sources` are the Python files in it.

    A project file is believed first. Failing that, the files that build definitions are looked for.
    """
    real = path.resolve()
    project = next((folder for folder in (real, *real.parents) if _is_project(folder)), None)
    named = _named(project) if project else []
    here = (each for each in named if each.file and (each.file.is_relative_to(real) or _holds(each, real)))
    if found := list(dict.fromkeys(here)):
        return found
    builders = [file.resolve() for file, raw in sources.items() if _builds_definitions(raw)]
    if real.is_file():
        return [_in_project(real, real.parent)] if builders else []
    builders = [file for file in builders if not _is_test(file.relative_to(real))] or builders
    folders = {folder for file in builders for folder in file.parents if folder.is_relative_to(real)}
    nested = {each for folder in folders for each in _named(folder) if each.file}
    found = sorted(nested, key=lambda each: str(each.file))
    # A part that is merged into a larger whole lies below it, or is imported by it.
    covered = [folder for each in found if (folder := _top_package(each))]
    loose = [file for file in builders if not any(file.is_relative_to(folder) for folder in covered)]
    outermost = [file for file in loose if not any(other.parent in file.parents[1:] for other in loose)]
    imported = {name for file in outermost for name in _imported_names(file)}
    tops = [file for file in outermost if file.stem not in imported] or outermost
    found += [_in_project(file, real) for file in sorted(tops)]
    # The project may name a module that is installed, and not in the folder.
    return found or (named if project == real else [])


def _is_project(folder: Path) -> bool:
    return any((folder / name).is_file() for name in PROJECT_FILES)


def _named(folder: Path) -> list[Reference]:
    with suppress(RiversDagsterError):
        return named_by_project(folder)
    return []


def _holds(reference: Reference, path: Path) -> bool:
    return _top_package(reference) in path.parents


def _top_package(reference: Reference) -> Path:
    top = reference.root / reference.module.partition(".")[0]
    return top if top.is_dir() else top.with_suffix(".py")


def _in_project(file: Path, given: Path) -> Reference:
    reference = resolve(file)
    root = reference.root
    # A project above the given folder counts only if the package is its own.
    own = (folder for folder in file.parents if folder.is_relative_to(given) or folder / "src" == root)
    usual = given if root.is_relative_to(given) else root
    return replace(reference, workdir=next(filter(_is_project, own), usual))


def _is_test(path: Path) -> bool:
    return any(re.fullmatch(r"tests?|conftest|test_.*|.*_tests?", Path(part).stem) for part in path.parts)


def _builds_definitions(raw: bytes) -> bool:
    return bool(_MENTIONS.search(raw)) and any(map(_is_root, _top_level(_parse(raw))))


def _parse(raw: bytes) -> list[ast.stmt]:
    try:
        return ast.parse(raw).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def _top_level(body: Iterable[ast.AST]) -> Iterator[ast.AST]:
    for node in body:
        yield node
        if isinstance(node, ast.If | ast.Try | ast.With | ast.ExceptHandler):
            yield from _top_level(ast.iter_child_nodes(node))


def _is_root(node: ast.AST) -> bool:
    if isinstance(node, ast.FunctionDef):
        return any(_names(decorator) & _BUILDERS for decorator in node.decorator_list)
    if not (isinstance(node, ast.Assign | ast.AnnAssign) and isinstance(node.value, ast.Call)):
        return False
    target = node.targets[0] if isinstance(node, ast.Assign) else node.target
    return bool(_names(node.value) & _BUILDERS) or _names(target) == {"defs"}


def _names(node: ast.expr) -> set[str]:
    """The parts of a dotted name, or of the one that is called."""
    if isinstance(node, ast.Call):
        return _names(node.func)
    if isinstance(node, ast.Attribute):
        return {node.attr, *_names(node.value)}
    return {node.id} if isinstance(node, ast.Name) else set()


def _imported_names(file: Path) -> Iterator[str]:
    """The last part of each name that the file imports, but for its own."""
    for node in _top_level(_parse(file.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            dotted = [alias.name for alias in node.names] + [getattr(node, "module", None) or ""]
            yield from {name.rpartition(".")[2] for name in dotted} - {file.stem}
