"""Keeping the files that name a project's definitions true after `defs` has become `repo`, or the reverse."""

import json
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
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

VARIABLES = {Engine.RIVERS: "repo", Engine.DAGSTER: "defs"}
# A table with the lines that follow it, and the blank line before it.
_TABLE = r"(?:^\n)?^\[{}\][ \t]*(?:#.*)?\n(?:(?![ \t]*\[)[^\n]+\n)*"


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
                updates = [source.change(_update_workspace(source.text, set(old_names.values()), to))]
            updates = [change for change in updates if change.after != change.before]
            if real in editable:
                changes += updates
            elif updates and (real.suffix != ".toml" or to is Engine.DAGSTER):
                message = (
                    f"This file is outside the ported paths and was left alone. The definitions are now called "
                    f"`{VARIABLES[to]}` and belong to {to.display}. Update it, or port its whole folder."
                )
                findings.append(PROJECT_FILE_STALE.finding(message, Location(str(real), 1)))
    return changes, findings


def _update_workspace(text: str, old_names: set[str], to: Engine) -> str:
    for node in reversed(list(_attributes(yaml.compose(text)))):
        if node.value in old_names:
            start, end = node.start_mark.index, node.end_mark.index
            text = text[:start] + text[start:end].replace(node.value, VARIABLES[to]) + text[end:]
    return text


def _attributes(document: yaml.Node | None) -> Iterator[yaml.Node]:
    for entries in _values(document, "load_from"):
        for entry in entries.value if isinstance(entries, yaml.SequenceNode) else ():
            for kind in ("python_file", "python_module", "python_package"):
                for options in _values(entry, kind):
                    yield from (
                        node for node in _values(options, "attribute") if isinstance(node, yaml.ScalarNode)
                    )


def _values(node: yaml.Node | None, key: str) -> list[yaml.Node]:
    return (
        [value for name, value in node.value if name.value == key]
        if isinstance(node, yaml.MappingNode)
        else []
    )


def _update_toml(source: Source, old_names: Mapping[Path, str], to: Engine) -> Iterator[Change]:
    reference = resolve(source.path)
    if not (reference.file and _is_renamed(reference, old_names)):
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
    assert reference.file
    file = reference.file.resolve()
    return file in old_names or (
        file.stem == "__init__" and any(file.parent in path.parents for path in old_names)
    )


def _with_table(source: Source, text: str, name: str, line: str) -> Change:
    """The table is added unless the file has one, in any of TOML's spellings."""
    extended = f"{text}\n[{name}]\n{line}\n"
    try:
        tomllib.loads(extended.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError:
        return source.change(text)
    return source.change(extended)
