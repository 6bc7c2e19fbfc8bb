"""Writing the run settings of the project's `dagster.yaml` into the port."""

import os
from pathlib import Path

import yaml

from rivers_codemods.edits import Piece, literal
from rivers_codemods.to_rivers.analysis.symbols import compat
from rivers_dagster.errors import RiversDagsterError, some
from rivers_dagster.findings import Finding, Location, Rule, Severity
from rivers_dagster.instance_settings import (
    FromEnvironment,
    Setting,
    TagLimitSetting,
    read_run_settings,
    settings_files,
)

WRITTEN = Rule("run-settings", Severity.INFO, "The port holds the run settings of a dagster.yaml.")
UNSURE = Rule("run-settings-unsure", Severity.WARNING, "A dagster.yaml has run settings that the port lacks.")


def run_settings_argument(module: Path, findings: list[Finding]) -> list[Piece]:
    """For the repository that is made in `module`. Empty if there is nothing to set."""
    found: dict[Path, dict[str, Setting]] = {}
    for file in settings_files(module):
        try:
            found[file] = read_run_settings(yaml.safe_load(file.read_bytes()))
        except (OSError, yaml.YAMLError, RiversDagsterError, RecursionError) as error:
            message = f"Its run settings cannot be read, so the port has the defaults. {error}"
            findings.append(UNSURE.finding(message, _start(file)))
    chosen = next((file for file, settings in found.items() if settings), None)
    if chosen is None:
        return []
    findings.append(
        WRITTEN.finding(f"The port's run_settings hold {some(list(found[chosen]))}.", _start(chosen))
    )
    for file in (file for file, settings in found.items() if settings and settings != found[chosen]):
        message = f"The port follows {_start(chosen).file}. If this file is in use, change them."
        findings.append(UNSURE.finding(message, _start(file)))
    arguments = [[f"{name}=", *_value(value)] for name, value in found[chosen].items()]
    return ["run_settings=", *compat("RunSettings("), *_joined(arguments), ")"]


def _start(file: Path) -> Location:
    return Location(os.path.relpath(file) if file.is_relative_to(Path.cwd()) else str(file), 1)


def _value(value: Setting) -> list[Piece]:
    if isinstance(value, FromEnvironment):
        return [*compat(f"number_in_environment({literal(value.name)})")]
    if isinstance(value, list):
        return ["[", *_joined(list(map(_tag_limit, value))), "]"]
    return [literal(value) if isinstance(value, str) else repr(value)]


def _tag_limit(limit: TagLimitSetting) -> list[Piece]:
    value = "" if limit.value is None else f", value={literal(limit.value)}"
    each = ", per_unique_value=True" * limit.per_unique_value
    return [*compat(f"TagLimit({literal(limit.key)}, {limit.limit}{value}{each})")]


def _joined(parts: list[list[Piece]]) -> list[Piece]:
    return [piece for part in parts for piece in (", ", *part)][1:]
