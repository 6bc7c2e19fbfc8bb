"""Keeping the files that name a project's definitions true after `defs` has become `repo`, or the reverse."""

import json
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path

import yaml

from rivers_codemods.files.change import Change
from rivers_codemods.files.source import Source, read_source
from rivers_dagster.engine import Engine
from rivers_dagster.engines.references import PROJECT_FILES, Reference, resolve
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.findings import Finding, Location, Rule, Severity

PROJECT_FILE_STALE = Rule(
    "project-file-stale", Severity.WARNING, "A project file outside the ported paths names the old variable."
)

ENTRY_MODULE = "repository"
_ENTRY = (
    "from dagster.components import load_defs\n\nfrom {} import {} as folder\n\ndefs = load_defs(folder)\n"
)
VARIABLES = {Engine.RIVERS: "repo", Engine.DAGSTER: "defs"}
_LOCATIONS = {
    "python_file": "relative_path",
    "python_module": "module_name",
    "python_package": "package_name",
}
# A table with the lines that follow it, and the blank line before it.
_TABLE = r"(?:^\n)?^\[{}\][ \t]*(?:#.*)?\n(?:(?![ \t]*\[)[^\n]+\n)*"


def entry_modules(files: Iterable[Path]) -> Iterator[Source]:
    """A module that collects the definitions, for each project that has Dagster load its folder by itself."""
    for path in (each for each in files if each.name == "pyproject.toml"):
        with suppress(RiversDagsterError):
            reference = resolve(path)
            package, _, folder = reference.module.rpartition(".")
            inside = reference.root.relative_to(reference.workdir).joinpath(*package.split("."))
            if (
                reference.autoload
                and package
                and not (file := path.parent / inside / f"{ENTRY_MODULE}.py").exists()
            ):
                yield Source.decode(file, _ENTRY.format(package, folder).encode())


def entry_of(reference: Reference) -> Reference:
    return replace(reference, module=f"{reference.module.rpartition('.')[0]}.{ENTRY_MODULE}", autoload=False)


def update_project_files(
    files: Iterable[Path], renamed: Mapping[Path, str], to: Engine
) -> tuple[list[Change], list[Finding]]:
    """`renamed` gives the old name of the variable in each module where it changed."""
    old_names = {path.resolve(): name for path, name in renamed.items()}
    editable = {path.resolve(): path for path in files if path.name in PROJECT_FILES}
    above = {folder / name for path in old_names for folder in path.parents for name in PROJECT_FILES}
    changes, findings = [], []
    for real in sorted(editable.keys() | {path for path in above if path.is_file()}) if renamed else ():
        with suppress(RiversDagsterError, ValueError, yaml.YAMLError):
            source = read_source(editable.get(real, real), "utf-8" if real.suffix == ".toml" else None)
            if real.suffix == ".toml":
                updates = list(_update_toml(source, old_names, to))
            else:
                updates = [source.change(_update_workspace(source.text, old_names, to))]
            updates = [change for change in updates if change.after != change.before]
            if real in editable:
                changes += updates
            elif updates and (real.suffix != ".toml" or to is Engine.DAGSTER):
                message = (
                    "This file is outside the ported paths and was left alone. The definitions are now "
                    f"`{VARIABLES[to]}` and belong to {to.display}. Update it, or port its whole folder."
                )
                findings.append(PROJECT_FILE_STALE.finding(message, Location(str(real), 1)))
    return changes, findings


def _update_workspace(text: str, old_names: Mapping[Path, str], to: Engine) -> str:
    for place, node in reversed(list(_attributes(yaml.compose(text)))):
        if any(node.value == name and _ends_with(path, place) for path, name in old_names.items()):
            start, end = node.start_mark.index, node.end_mark.index
            text = text[:start] + text[start:end].replace(node.value, VARIABLES[to]) + text[end:]
    return text


def _attributes(document: yaml.Node | None) -> Iterator[tuple[list[str], yaml.Node]]:
    """Each `attribute`, with the parts of the name of its file or module."""
    entries = (entry for listed in _values(document, "load_from") for entry in listed.value)
    for entry, (kind, field) in product(entries, _LOCATIONS.items()):
        for options in _values(entry, kind):
            for place, attribute in zip(_values(options, field), _values(options, "attribute"), strict=False):
                name = str(place.value).removesuffix(".py" if kind == "python_file" else "")
                yield [part for part in re.split(r"[./\\]", name) if part not in ("", "__init__")], attribute


def _ends_with(module: Path, parts: list[str]) -> bool:
    place = module.parent if module.stem == "__init__" else module.with_suffix("")
    return list(place.parts[-len(parts) :]) == parts


def _values(node: yaml.Node | None, key: str) -> list[yaml.Node]:
    return (
        [value for name, value in node.value if name.value == key]
        if isinstance(node, yaml.MappingNode)
        else []
    )


def _update_toml(source: Source, old_names: Mapping[Path, str], to: Engine) -> Iterator[Change]:
    reference = resolve(source.path)
    reference = entry_of(reference) if reference.autoload else reference
    if not _is_renamed(reference, old_names):
        return
    module = json.dumps(reference.module, ensure_ascii=False)
    is_pyproject = source.path.name == "pyproject.toml"
    text = source.text
    if to is Engine.RIVERS:
        # rivers' own command line reads this table, so `rivers dev` needs no argument.
        if is_pyproject:
            yield _with_table(source, text, "tool.rivers.module", f"path = {module}")
        return
    table = "tool.rivers.module" if is_pyproject else "module"
    text = re.sub(_TABLE.format(re.escape(table)), "", text, flags=re.MULTILINE)
    # The table may be written inline, and then stays.
    text = re.sub(r"""(\brepo_var\s*=\s*["'])repo\b""", r"\1defs", text)
    tools = tomllib.loads(text.removeprefix("\ufeff")).get("tool", {})
    if is_pyproject and not {"dagster", "dg"} & tools.keys():
        yield _with_table(source, text, "tool.dagster", f"module_name = {module}")
        return
    yield source.change(text)
    workspace = source.path.with_name("workspace.yaml")
    if not is_pyproject and not workspace.exists():
        folder = json.dumps(reference.root.relative_to(reference.workdir).as_posix())
        entry = f"  - python_module:\n      module_name: {module}\n      working_directory: {folder}\n"
        yield Change(workspace, None, f"load_from:\n{entry}".encode())


def _is_renamed(reference: Reference, old_names: Mapping[Path, str]) -> bool:
    """A package may only pass on the variable of a module inside it."""
    place = reference.root.joinpath(*reference.module.split(".")).resolve()
    return any(path == place.with_suffix(".py") or place in path.parents for path in old_names)


def _with_table(source: Source, text: str, name: str, line: str) -> Change:
    """The table is added unless the file has one, in any of TOML's spellings."""
    extended = f"{text}\n[{name}]\n{line}\n"
    try:
        tomllib.loads(extended.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError:
        return source.change(text)
    return source.change(extended)
