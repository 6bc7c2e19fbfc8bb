"""Making ported files pass the ruff checks that their originals passed.

ruff runs on a scratch mirror of the project, so it finds the project's own settings and first-party packages.
"""

import json
import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from rivers_codemods.files.git import repository_of
from rivers_codemods.index.module import parse
from rivers_codemods.long_lines import statement_at, wrap_string
from rivers_dagster.findings import Finding, Location, Rule, Severity

NOT_FORMATTED = Rule("not-formatted", Severity.WARNING, "The port may not pass the project's ruff settings.")

_TOOL_TABLE = re.compile(rb"^[ \t]*\[tool\.ruff[.\]]", re.MULTILINE)
_TOO_LONG = "E501"
_SAFE_TO_FIX = re.compile(r"(I|COM|Q|W|E[1-3]|ISC|UP|RUF0(10|22)|RUF100|F401|F541|C4|PIE|RET50[1-5])\d*")
"""Rules of layout and spelling. The fix of any other could change what a ported definition does."""


class _Violation(NamedTuple):
    code: str
    line: int


class _RuffFailed(Exception):
    pass


def restyle(before: Mapping[Path, str], after: dict[Path, str]) -> list[Finding]:
    """Changes `after`. A file whose project has no ruff settings is left as it is."""
    by_root: dict[Path, list[Path]] = defaultdict(list)
    for path in after:
        if root := _settings_root(path.resolve().parent):
            by_root[root].append(path)
    _settings_root.cache_clear()
    findings = []
    for root, paths in by_root.items():
        with TemporaryDirectory(prefix="rivers-dagster-") as scratch:
            mirror = _Mirror(root, Path(scratch).resolve() / root.name, paths)
            try:
                after |= _restyle(mirror, before, after)
            except _RuffFailed as error:
                message = f"ruff could not run with this project's settings ({error}). Run it yourself."
                findings.append(NOT_FORMATTED.finding(message, Location(str(paths[0]), 1)))
    return findings


@cache
def _settings_root(folder: Path) -> Path | None:
    """The outermost folder in the repository that has ruff settings, which inner ones may `extend`."""
    is_top = folder == folder.parent or repository_of(folder) == folder
    if above := None if is_top else _settings_root(folder.parent):
        return above
    pyproject = folder / "pyproject.toml"
    has_table = pyproject.is_file() and _TOOL_TABLE.search(pyproject.read_bytes())
    return (
        folder
        if has_table or any((folder / name).is_file() for name in ("ruff.toml", ".ruff.toml"))
        else None
    )


class _Mirror:
    """The files to restyle are copies, and all else is a link to the project."""

    def __init__(self, root: Path, copy: Path, paths: Collection[Path]) -> None:
        self._top = copy
        self.places = {path: copy / path.resolve().relative_to(root) for path in paths}
        self._paths = {place: path for path, place in self.places.items()}
        folders = {above for place in self._paths for above in place.parents if above.is_relative_to(copy)}
        for folder in sorted(folders):
            folder.mkdir(exist_ok=True)
            for entry in (root / folder.relative_to(copy)).iterdir():
                if (place := folder / entry.name) not in folders and place not in self._paths:
                    place.symlink_to(entry)

    def write(self, texts: Mapping[Path, str]) -> None:
        for path, place in self.places.items():
            if path in texts:
                place.write_bytes(texts[path].encode())

    def read(self, path: Path) -> str:
        return self.places[path].read_bytes().decode()

    def violations(self, paths: Iterable[Path]) -> dict[Path, list[_Violation]]:
        found = defaultdict(list)
        for each in json.loads(self.run(["check", "--no-fix", "--output-format=json"], paths) or "[]"):
            found[self._paths[Path(each["filename"])]].append(
                _Violation(each["code"] or "", each["location"]["row"])
            )
        return found

    def format(self, paths: Iterable[Path], *options: str) -> None:
        self.run(["format", "--config", 'format.line-ending="lf"', *options], paths)

    def run(self, arguments: list[str], paths: Iterable[Path]) -> str:
        from ruff.__main__ import find_ruff_bin

        if not (files := [self.places[path] for path in paths]):
            return ""
        done = subprocess.run(
            [find_ruff_bin(), *arguments, "--no-cache", "--force-exclude", *files],
            cwd=self._top,
            env={name: value for name, value in os.environ.items() if not name.startswith("RUFF_")},
            capture_output=True,
            text=True,
        )
        if done.returncode > 1 and not done.stdout:
            raise _RuffFailed(done.stderr.strip().splitlines()[-1].strip())
        return done.stdout


def _restyle(mirror: _Mirror, before: Mapping[Path, str], after: Mapping[Path, str]) -> dict[Path, str]:
    paths = list(mirror.places)
    mirror.write(before)
    failed = {path: {one.code for one in found} for path, found in mirror.violations(paths).items()}
    mirror.format(paths)
    formatted = [path for path in paths if mirror.read(path) == before[path]]

    def new_violations(among: Iterable[Path]) -> dict[Path, list[_Violation]]:
        """Of the rules that each original passed."""
        found = mirror.violations(among).items()
        new = {path: [one for one in every if one.code not in failed.get(path, ())] for path, every in found}
        return {path: every for path, every in new.items() if every}

    mirror.write(after)
    mirror.format(formatted)
    left = new_violations(paths)
    for codes, group in _by_codes(left):
        if fixable := [code for code in codes if _SAFE_TO_FIX.fullmatch(code)]:
            options = ["--fix-only", "--no-unsafe-fixes", f"--fixable={','.join(fixable)}"]
            mirror.run(["check", *options], group)
    mirror.format(path for path in formatted if path in left)
    left = new_violations(left)
    for path in left.keys() - formatted:
        _format_long_statements(mirror, path, left[path])
    left = new_violations(left)
    for path, found in left.items():
        text = mirror.read(path)
        for line in sorted({one.line for one in found if one.code == _TOO_LONG}, reverse=True):
            text = wrap_string(text, line)
        mirror.write({path: text})
    mirror.format(path for path in formatted if path in left)
    for codes, group in _by_codes(new_violations(left)):
        # An undefined name or the like is a fault to be seen, and no matter of style.
        if silenced := [code for code in codes if not re.fullmatch(r"F\d+|E9\d+|[a-z-]*", code)]:
            mirror.run(["check", "--add-noqa", f"--select={','.join(silenced)}"], group)
    return {path: mirror.read(path) for path in paths}


def _by_codes(found: Mapping[Path, list[_Violation]]) -> Iterator[tuple[frozenset[str], list[Path]]]:
    groups = defaultdict(list)
    for path, violations in found.items():
        groups[frozenset(one.code for one in violations)].append(path)
    return iter(groups.items())


def _format_long_statements(mirror: _Mirror, path: Path, found: Iterable[_Violation]) -> None:
    """In a file that ruff does not format, only the statements that became too long are formatted."""
    if lines := {one.line for one in found if one.code == _TOO_LONG}:
        tree = parse(mirror.read(path))
        for first, last in sorted({statement_at(tree, line) for line in lines}, reverse=True):
            mirror.format([path], f"--range={first}-{last + 1}")
