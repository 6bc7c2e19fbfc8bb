"""Which files under a path belong to the project."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rivers_codemods.files.git import repository_of
from rivers_codemods.files.writing import JOURNAL
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.findings import Finding, Location, Rule, Severity

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

LINK_NOT_FOLLOWED = Rule(
    "link-not-followed",
    Severity.WARNING,
    "A symbolic link leads out of the tree, so its code was not ported.",
)
UNREADABLE_FILE = Rule(
    "unreadable-file", Severity.ERROR, "A file or folder cannot be read, and was left alone."
)

VENDORED = "_rivers_compat"
"""The folder that `--vendor` writes. It is copied with a tree, but holds nothing to port."""

_SUFFIXES = (".py", ".yaml", ".yml", ".toml")
_DEPENDENCY_FILE = re.compile(r"pyproject\.toml|setup\.py|.*requirements.*\.(txt|in)")
_DEPLOYMENT_FILE = re.compile(
    r"(?i:.*dockerfile.*|containerfile.*|makefile|justfile|procfile|jenkinsfile)|.*\.(sh|service|tf|tpl)"
)
_TOOL_FOLDERS = {
    *(".git", ".hg", ".svn"),
    *(".venv", ".tox", ".nox", ".eggs", "__pypackages__", "node_modules", "site-packages"),
    *("__pycache__", ".ipynb_checkpoints", ".mypy_cache", ".pytest_cache", ".ruff_cache"),
}


@dataclass
class Discovered:
    roots: list[Path]
    files: list[Path] = field(default_factory=list)
    """Python, YAML, TOML, dependency and deployment files, spelled from the path that was given."""
    journals: list[Path] = field(default_factory=list)
    """Left by writes that were cut short."""
    findings: list[Finding] = field(default_factory=list)

    def ending(self, *suffixes: str) -> list[Path]:
        return [path for path in self.files if path.name.endswith(suffixes)]


class _Ignore(NamedTuple):
    folder: str
    """Absolute, with a separator at its end."""
    patterns: "GitIgnoreSpec"


def discover(paths: Iterable[Path]) -> Discovered:
    """A path that is named is always taken. Below it, what git ignores and what tools made is left out."""
    given = {}
    for path in paths:
        if not path.exists():
            raise RiversDagsterError(f"{path} does not exist.")
        if not path.is_dir() and not (path.is_file() and _is_wanted(path.name, path.parent)):
            raise RiversDagsterError(f"{path} is not a Python file or a folder.")
        given[path.resolve()] = path
    walk = _Walk(given)
    for real, path in given.items():
        walk.found.journals += [folder / JOURNAL for folder in real.parents if (folder / JOURNAL).is_file()]
        if path.is_dir():
            walk.folder(path, str(real), _inherited(real))
        else:
            walk.file(path, str(real))
    return walk.found


def is_dependency_file(path: Path) -> bool:
    in_folder = path.parent.name == "requirements" and path.suffix in (".txt", ".in")
    return in_folder or _DEPENDENCY_FILE.fullmatch(path.name) is not None


def _is_wanted(name: str, folder: Path) -> bool:
    if name.endswith((".txt", ".in")):
        return is_dependency_file(folder / name)
    return name.endswith(_SUFFIXES) or _DEPLOYMENT_FILE.fullmatch(name) is not None


def top_package(folder: Path) -> Path | None:
    """The outermost package that `folder` is in, or is."""
    package = None
    while (folder / "__init__.py").is_file() and folder != package:
        package, folder = folder, folder.parent
    return package


def is_tool_folder(folder: Path) -> bool:
    """Version control, a cache or an environment, whatever its name. A package is never one."""

    def has(name: str) -> bool:
        return os.path.lexists(os.path.join(folder, name))  # noqa: PTH118

    return folder.name in _TOOL_FOLDERS or (
        (has("pyvenv.cfg") or has("conda-meta")) and not has("__init__.py")
    )


class _Walk:
    def __init__(self, roots: dict[Path, Path]) -> None:
        self.roots = roots
        self.found = Discovered(list(roots.values()))
        self.seen: set[str] = set()

    def file(self, path: Path, real: str) -> None:
        if real not in self.seen:
            self.seen.add(real)
            self.found.files.append(path)

    def folder(self, top: Path, top_real: str, inherited: list[_Ignore]) -> None:
        stack = [(top, top_real, inherited)]
        while stack:
            folder, real, ignores = stack.pop()
            try:
                entries = sorted(os.scandir(real), key=lambda entry: entry.name)
            except OSError as error:
                message = f"The folder cannot be read: {error.strerror}."
                self.found.findings.append(UNREADABLE_FILE.finding(message, Location(str(folder), 1)))
                continue
            if any(entry.name == ".gitignore" for entry in entries):
                ignores = ignores + _read_ignore(Path(real), ".gitignore")
            below = []
            for entry in entries:
                is_folder = entry.is_dir(follow_symlinks=False)
                is_wanted = is_folder or entry.is_symlink() or _is_wanted(entry.name, folder)
                if entry.name == JOURNAL:
                    self.found.journals.append(folder / JOURNAL)
                elif (
                    not is_wanted
                    or entry.name == VENDORED
                    or _is_ignored(entry.path + os.sep * is_folder, ignores)
                ):
                    continue
                elif entry.is_symlink():
                    self._link(folder / entry.name)
                elif is_folder and not is_tool_folder(Path(entry.path)):
                    below.append((folder / entry.name, entry.path, ignores))
                elif entry.is_file():
                    self.file(folder / entry.name, entry.path)
            stack += reversed(below)

    def _link(self, link: Path) -> None:
        """No link is followed. What one points to inside the tree is found under its own name."""
        target = Path(os.path.realpath(link))
        if any(target.is_relative_to(root) for root in self.roots) or is_tool_folder(link):
            return
        if link.suffix == ".py" or (target.is_dir() and any(target.glob("*.py"))):
            message = f"This links to {target}, outside the tree, and was not ported. Give that path too."
            self.found.findings.append(LINK_NOT_FOLLOWED.finding(message, Location(str(link), 1)))


def _inherited(folder: Path) -> list[_Ignore]:
    """The patterns from above `folder`, but for any that would hide all of it."""
    repository = repository_of(folder)
    if repository is None:
        return []
    ignores = _read_ignore(repository, ".git/info/exclude")
    for parent in reversed(folder.parents):
        if parent.is_relative_to(repository):
            ignores += _read_ignore(parent, ".gitignore")
    return [ignore for ignore in ignores if not _is_ignored(f"{folder}{os.sep}", [ignore])]


def _read_ignore(folder: Path, name: str) -> list[_Ignore]:
    path = folder / name
    if not path.is_file():
        return []
    from pathspec import GitIgnoreSpec
    from pathspec.util import lookup_pattern

    patterns = []
    for line in path.read_text("utf-8-sig", "surrogateescape").splitlines():
        try:
            patterns.append(lookup_pattern("gitwildmatch")(line))
        except ValueError:
            continue  # git passes over a malformed pattern too.
    return [_Ignore(os.path.join(folder, ""), GitIgnoreSpec(patterns))]  # noqa: PTH118


def _is_ignored(path: str, ignores: list[_Ignore]) -> bool:
    for folder, patterns in reversed(ignores):
        verdict = patterns.check_file(path.removeprefix(folder)).include
        if verdict is not None:
            return verdict
    return False
