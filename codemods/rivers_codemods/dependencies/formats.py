"""Reading and editing the files that list dependencies. Comments and layout are kept."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

import tomlkit
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from rivers_codemods.index.module import Module

_COMMENT = re.compile(r"(^|\s)#.*")


class DependencyFile(Protocol):
    def listed(self) -> list[Requirement]: ...

    def edit(self, beside: str, add: Sequence[str], remove: Collection[str]) -> str:
        """The new text. Additions go where the package `beside` is first listed."""
        ...


def open_file(path: Path, text: str) -> DependencyFile:
    """Raises `ValueError` or `SyntaxError` if the text does not parse."""
    if path.name == "pyproject.toml":
        return _Pyproject(text)
    return _SetupScript(path, text) if path.name == "setup.py" else _Requirements(text)


def parse_requirement(text: object) -> Requirement | None:
    with suppress(InvalidRequirement):
        if isinstance(text, str):
            requirement = Requirement(text)
            requirement.name = canonicalize_name(requirement.name)
            return requirement
    return None


def _name(text: object) -> str | None:
    return requirement.name if (requirement := parse_requirement(text)) else None


class _Requirements:
    def __init__(self, text: str) -> None:
        self._lines = text.splitlines(keepends=True)
        self._entries = [parse_requirement(_COMMENT.sub("", line).strip(" \t\n\\")) for line in self._lines]

    def listed(self) -> list[Requirement]:
        return list(filter(None, self._entries))

    def edit(self, beside: str, add: Sequence[str], remove: Collection[str]) -> str:
        names = [entry and entry.name for entry in self._entries]
        lines = ["" if name in remove else line for name, line in zip(names, self._lines, strict=True)]
        lines[names.index(beside)] += "".join(f"{each}\n" for each in add)
        return "".join(lines)


class _Pyproject:
    def __init__(self, text: str) -> None:
        self._document = tomlkit.parse(text)

    def _at(self, *keys: str) -> Any:
        value: Any = self._document
        for key in keys:
            value = value.get(key, {}) if isinstance(value, Mapping) else {}
        return value

    def _collections(self) -> Iterator[Any]:
        """Arrays of requirements, and Poetry's tables of them. Those of the package itself come first."""
        yield self._at("project", "dependencies")
        yield self._at("tool", "poetry", "dependencies")
        for table in (self._at("project", "optional-dependencies"), self._at("dependency-groups")):
            yield from table.values() if isinstance(table, Mapping) else ()
        yield self._at("tool", "uv", "dev-dependencies")
        yield self._at("tool", "poetry", "dev-dependencies")
        for group in self._at("tool", "poetry", "group"):
            yield self._at("tool", "poetry", "group", group, "dependencies")

    def listed(self) -> list[Requirement]:
        collections = (one for one in self._collections() if isinstance(one, Mapping | list))
        return [found for one in collections for entry in one if (found := parse_requirement(entry))]

    def edit(self, beside: str, add: Sequence[str], remove: Collection[str]) -> str:
        for collection in (one for one in self._collections() if isinstance(one, Mapping | list)):
            entries = list(collection)
            names = list(map(_name, entries))
            if beside in names:
                self._add(collection, names.index(beside) + 1, add)
                add = ()
            for position, entry in reversed(list(enumerate(collection))):
                if _name(entry) in remove:
                    del collection[position if isinstance(collection, list) else entry]  # type: ignore[union-attr]
        return self._document.as_string()

    def _add(self, collection: Any, position: int, add: Sequence[str]) -> None:
        for offset, text in enumerate(add):
            if isinstance(collection, list):
                collection.insert(position + offset, text)
                continue
            requirement = Requirement(text)
            version, table = str(requirement.specifier) or "*", tomlkit.inline_table()
            table.update(version=version, extras=sorted(requirement.extras))
            collection[requirement.name] = table if requirement.extras else version


class _SetupScript:
    def __init__(self, path: Path, text: str) -> None:
        self._module = Module(path, text)
        keywords = [one for one in ast.walk(self._module.tree) if isinstance(one, ast.keyword)]
        given = (
            one.value
            for name in ("install_requires", "extras_require")
            for one in keywords
            if one.arg == name
        )
        lists = (node for value in given for node in ast.walk(value) if isinstance(node, ast.List))
        self._entries = [
            (entry, found)
            for one in lists
            for entry in one.elts
            if isinstance(entry, ast.Constant) and (found := parse_requirement(entry.value))
        ]

    def listed(self) -> list[Requirement]:
        return [requirement for _, requirement in self._entries]

    def edit(self, beside: str, add: Sequence[str], remove: Collection[str]) -> str:
        text = self._module.text
        anchor = next(entry for entry, requirement in self._entries if requirement.name == beside)
        for entry, requirement in sorted(
            self._entries, key=lambda one: self._module.span(one[0]), reverse=True
        ):
            start, end = self._module.span(entry)
            quote, line_start = text[end - 1], self._module.offset(entry.lineno)
            is_alone = not text[line_start:start].strip()
            kept = [] if requirement.name in remove else [text[start:end]]
            kept += (f"{quote}{each}{quote}" for each in add if entry is anchor)
            if not kept:
                rest = re.compile(r",?[ \t]*(\n?)").match(text, end)
                assert rest
                start, end = (line_start, rest.end()) if is_alone and rest[1] else (start, rest.start(1))
            separator = f",\n{self._module.indent(entry.lineno)}" if is_alone else ", "
            text = text[:start] + separator.join(kept) + text[end:]
        return text
