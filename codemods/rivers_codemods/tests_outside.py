"""The tests that a port will break, because they import ported modules and are not among the paths."""

import os
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from rivers_codemods.files.discovery import discover
from rivers_codemods.files.git import repository_of
from rivers_codemods.files.source import UnreadableSource, read_source
from rivers_dagster.findings import Finding, Location, Rule, Severity

TESTS_OUTSIDE = Rule("tests-outside", Severity.WARNING, "Tests outside the paths import ported modules.")

_TESTS = re.compile(r"tests?|.*_tests?|(test_.*|.*_test|conftest)\.py")
_IMPORT = re.compile(r"^[ \t]*(?:from|import)[ \t](?:[^(\n]*\([^)]*|.*)", re.MULTILINE)


def tests_outside(
    roots: Sequence[Path], given: Collection[Path], changed: Sequence[Path]
) -> Iterator[Finding]:
    names = {
        path.parent.name if path.stem == "__init__" else path.stem for path in changed if path.suffix == ".py"
    }
    inside = {path.resolve() for path in given}
    for place in dict.fromkeys(place for root in roots for place in _near(root.resolve()) if names):
        files = (path for path in discover([place]).ending(".py") if path not in inside)
        if broken := next((path for path in files if _imports_any(path, names)), None):
            paths = shlex.join(os.path.relpath(path) for path in (*roots, place))
            message = (
                f"The tests in {os.path.relpath(place)} import ported modules, and will fail where they use "
                f"Dagster's API. Port them too: rivers-dagster migrate {paths}"
            )
            yield TESTS_OUTSIDE.finding(message, Location(os.path.relpath(broken), 1))


def _near(root: Path) -> Iterator[Path]:
    """The test files and folders beside a path, or beside a folder above it in its project."""
    projects = (folder for folder in (root, *root.parents) if (folder / "pyproject.toml").is_file())
    top = next(projects, None) or repository_of(root) or root.parent
    for folder in (each for each in root.parents if each.is_relative_to(top)):
        with suppress(OSError):
            entries = (each for each in sorted(folder.iterdir()) if _TESTS.fullmatch(each.name))
            yield from (each for each in entries if each.is_dir() or each.suffix == ".py")


def _imports_any(path: Path, modules: Collection[str]) -> bool:
    with suppress(UnreadableSource):
        statements = " ".join(_IMPORT.findall(read_source(path).text))
        return any(word in modules for word in re.findall(r"\w+", statements))
    return False
