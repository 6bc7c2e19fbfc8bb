"""Which units a port may touch: not tests, nor what is skipped, read-only or not selected."""

import ast
import re
from collections.abc import Collection, Iterable, Mapping
from fnmatch import fnmatchcase
from os.path import commonpath
from pathlib import Path

from rivers_codemods import comments
from rivers_codemods.index import Binding, Function, Module
from rivers_codemods.to_rivers.analysis.literals import keyword
from rivers_codemods.to_rivers.analysis.reachability import closure
from rivers_codemods.to_rivers.analysis.site import DagsterProject
from rivers_codemods.to_rivers.analysis.symbols import DEFINITIONS_CALLS, ValueKind
from rivers_codemods.to_rivers.analysis.units import Entry, Obstacle, Unit
from rivers_codemods.to_rivers.planning.inventory import NOT_SELECTED
from rivers_dagster.errors import RiversDagsterError, did_you_mean
from rivers_dagster.findings import Location

_TEST_FILE = re.compile(r"test_.*|.*_test|conftest")
_IMPORTS_PYTEST = re.compile(r"^(import pytest$|from pytest import)", re.MULTILINE)
_TEST_FOLDER = re.compile(r"tests?|.*_tests")
_GIVE_PATH = "Give migrate the whole project."
_DROP_COMMENT = "Delete the comment to port it."
_SELECTABLE = frozenset(
    {
        ValueKind.ASSET,
        ValueKind.EXTERNAL_ASSET,
        ValueKind.CHECK,
        ValueKind.JOB,
        ValueKind.SCHEDULE,
        ValueKind.SENSOR,
        ValueKind.COMPONENT,
    }
)


def outside_units(project: DagsterProject) -> set[Unit]:
    """Tests, and the code under `if __name__ == "__main__":`. They use a project without being part of it."""
    index, units = project.index, project.units
    folders = index.finder.folders
    depth = len(Path(commonpath([Path(*folder) for folder in folders.values()])).parts) if folders else 0
    tests = {
        module
        for path, module in index.modules.items()
        if any(map(_TEST_FOLDER.fullmatch, folders[path][depth:]))
        or (_TEST_FILE.fullmatch(path.stem) and _has_tests(module))
        or _IMPORTS_PYTEST.search(module.text)
    }
    others = [module for module in index.modules.values() if module not in tests]
    tests -= {
        target.module
        for module in others
        for _, target in index.references(module)
        if isinstance(target, Binding)
    }
    scripts = [units.of(one) for module in others for one in module.tree.body if _is_main(one)]
    return _with_inner(scripts).union(*(units.by_module[module] for module in tests))


def script_functions(project: DagsterProject) -> set[Unit]:
    """What only `__main__` runs, in a module that nothing else uses. Call it once the sites are found."""
    found: set[Unit] = set()
    roots = {site.unit for name in DEFINITIONS_CALLS for site in project.sites.get(name, ())}
    for module, units in project.units.by_module.items():
        mains = [project.units.of(one) for one in module.tree.body if _is_main(one)]
        users = (edge.source for unit in (units if mains else ()) for edge in unit.users if edge.node)
        if not mains or any(one.module is not module and one not in project.outside for one in users):
            continue
        mains += (unit for unit in units if _is_command(unit.node))
        functions = [unit for unit in units if isinstance(unit.node, Function | ast.ClassDef)]
        own = _with_inner(one for one in functions if not one.entries) & closure(mains, _used)
        loaded = [one for one in units if not one.parent and one not in own and one not in mains]
        own -= closure(loaded, _used)
        if roots.isdisjoint(own):
            found |= own
    return found


def _is_command(node: ast.AST) -> bool:
    """A command of a Click or Typer program, which `__main__` runs without naming it."""
    decorators = (getattr(one, "func", one) for one in getattr(node, "decorator_list", ()))
    return any(getattr(one, "attr", "") == "command" for one in decorators)


def _used(unit: Unit) -> list[Unit]:
    return [edge.target for edge in unit.edges if edge.target.module is unit.module]


def _with_inner(units: Iterable[Unit]) -> set[Unit]:
    return closure(units, lambda unit: (edge.target for edge in unit.edges if edge.target.parent is unit))


def _has_tests(module: Module) -> bool:
    return module.path.stem == "conftest" or "def test" in module.text


def _is_main(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == "__name__ == '__main__'"


def check_selection(project: DagsterProject) -> None:
    """After an earlier port, a pattern may name what is ported already."""
    entries = [(unit, one) for unit in project.units for one in unit.entries if one.kind in _SELECTABLE]
    for pattern in filter(None, () if project.has_repository else project.options.select):
        if not any(_matches(project, unit, entry, pattern) for unit, entry in entries):
            hint = did_you_mean(pattern, {name for found in entries for name in _names(project, *found)})
            raise RiversDagsterError(f"--select {pattern!r} matches no definition.{hint}")


def hold_back(project: DagsterProject, read_only: Collection[Path], texts: Mapping[Path, str]) -> None:
    for module, units in project.units.by_module.items():
        whole = (
            "is not among the paths to port"
            if module.path in read_only
            else "is marked skip-file"
            if comments.skips_file(module)
            else None
        )
        for unit in units:
            statement = (
                unit.node if isinstance(unit.node, ast.stmt) else project.index.enclosing(unit.node, ast.stmt)
            )
            if whole and unit.uses_dagster:
                advice = _GIVE_PATH if module.path in read_only else _DROP_COMMENT
                unit.block(f"{module.path.name} {whole}", unit.node, advice, f"its file {whole}")
            elif unit.uses_dagster and _is_skipped(project, unit, statement):
                unit.block("it is marked `rivers-dagster: skip`", unit.node, _DROP_COMMENT)
            elif project.options.select and _is_passed_over(project, unit):
                unit.block(NOT_SELECTED, unit.entries[0].node, "Widen --select to port it.")
    for path, error in project.index.broken.items():
        if not (error.text or "").lstrip().startswith(("%", "!")):  # with IPython's magics, it is a script
            _pin_imports(project, Location(str(path), error.lineno or 1), texts[path])


def _is_skipped(project: DagsterProject, unit: Unit, statement: ast.stmt | None) -> bool:
    nested = [project.index.enclosing(entry.node, ast.stmt) for entry in unit.entries]
    return any(one and comments.skips(unit.module, one) for one in (statement, *nested))


def _is_passed_over(project: DagsterProject, unit: Unit) -> bool:
    entries = [entry for entry in unit.entries if entry.kind in _SELECTABLE]
    return bool(entries) and not any(
        _matches(project, unit, entry, pattern)
        for entry in entries
        for pattern in filter(None, project.options.select)
    )


def _names(project: DagsterProject, unit: Unit, entry: Entry) -> list[str]:
    holder = project.index.parent(entry.node)
    group = project.constant(keyword(entry.node, "group_name"))
    names = [
        entry.name,
        getattr(holder, "name", ""),
        getattr(unit.node, "name", ""),
        f"kind:{entry.kind}",
        f"group:{group}",
    ]
    return [name for name in names if name]


def _matches(project: DagsterProject, unit: Unit, entry: Entry, pattern: str) -> bool:
    path = unit.module.path.absolute()
    return (
        any(fnmatchcase(name, pattern) for name in _names(project, unit, entry))
        or path.match(pattern)
        or path.is_relative_to(Path(pattern).absolute())
    )


def _pin_imports(project: DagsterProject, at: Location, text: str) -> None:
    """A file that does not parse stays as it is, so what it imports from the project has to as well."""
    for found in re.finditer(
        r"^[ \t]*from[ \t]+(\.*)([\w.]*)[ \t]+import[ \t]+(\([^)]*\)|.*)", text, re.MULTILINE
    ):
        finder = project.index.finder
        place = finder.find(Path(at.file), found[2], len(found[1]))
        module = project.index.modules.get(finder.files.get(place or ()) or Path())
        names = project.index.scopes[module].top.names if module else {}
        for name in re.findall(r"\w+", found[3]):
            for binding in names.get(name, ()):
                target = project.index.imported(binding) if isinstance(binding.node, ast.alias) else binding
                unit = project.units.of(target.node) if isinstance(target, Binding) else None
                if unit and unit.makes:
                    unit.obstacles.append(Obstacle(f"{Path(at.file).name} uses it and does not parse", at))
