"""The template, JSON Schema and validation of a launch document."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

from rivers_dagster.engine import Engine
from rivers_dagster.findings import Rule, Severity
from rivers_dagster.launch.conversion import to_document
from rivers_dagster.launch.document import AssetLaunch, LaunchDocument, plain
from rivers_dagster.launch.forms import Field, Form, Kind, loosened, record, write_schema
from rivers_dagster.launch.models import form_of
from rivers_dagster.launch.prefill import unset
from rivers_dagster.launch.problems import MISSING, LaunchError, Path, Problem, errors_in
from rivers_dagster.launch.secrets import is_public
from rivers_dagster.launch.surface import Config, Surface, at, put

MISSING_IF_LAUNCHED = Rule(
    "launch-missing-elsewhere", Severity.WARNING, "An asset that the document omits has a required field."
)


def engine_of(value: Any) -> Engine:
    """Whose kind of document this is. One that fits both is taken as a launch document."""
    if not isinstance(value, Mapping) or "assets" in value:
        return Engine.RIVERS
    resources = value.get("resources")
    is_run_config = (
        not {"ops", "loggers", "inputs"}.isdisjoint(value)
        or at(value, ("execution", "config"), False) is not False
        or (
            isinstance(resources, Mapping)
            and bool(resources)
            and all(isinstance(each, Mapping) and each.keys() == {"config"} for each in resources.values())
        )
    )
    return Engine.DAGSTER if is_run_config else Engine.RIVERS


def _configs(surface: Surface, selection: Collection[str] | None) -> Iterator[tuple[Path, Config]]:
    for name in surface.reading_config(surface.selected(selection)):
        if config := surface.entries[name].config:
            yield ("assets", name, "config"), config
    for key, config in surface.resources.items():
        yield ("resources", key), config


def template(surface: Surface, selection: Collection[str] | None = None) -> dict[str, Any]:
    """The document that rivers' dialog opens with."""
    document: dict[str, Any] = {"assets": {}, "resources": {}, "execution": {}}
    for path, config in _configs(surface, selection):
        if (values := config.prefilled()) or path[0] == "assets":
            put(document, path, values)
    for name in surface.selected(selection):
        metadata = surface.entries[name].metadata or {}
        if shown := {key: value for key, value in metadata.items() if is_public(key, value)}:
            put(document, ("assets", name, "metadata"), shown)
    document["assets"] = dict(sorted(document["assets"].items()))
    return document


def unset_fields(surface: Surface, selection: Collection[str] | None = None) -> Iterator[tuple[Path, bool]]:
    """Each field that the template cannot fill, and whether a launch without it is refused."""
    for path, config in _configs(surface, selection):
        yield from unset(config.form, path)


def changes(surface: Surface, document: Any) -> Any:
    """`document` without the values that the template has too, as rivers' dialog sends it."""
    document = surface.with_rivers_names(plain(document))
    assets = at(document, ("assets",))
    for name in assets if isinstance(assets, dict) else ():
        if name in surface.entries:
            entry = surface.entries[name]
            _drop_equal(
                document, ("assets", name, "config"), entry.config.prefilled() if entry.config else {}
            )
            _drop_equal(document, ("assets", name, "metadata"), entry.metadata or {})
    for key in surface.resources:
        _drop_equal(document, ("resources", key), surface.resources[key].prefilled())
    return _pruned(document, {"assets": 2, "resources": 1})


def _drop_equal(document: Any, path: Path, shown: Mapping[str, Any]) -> None:
    if isinstance(given := at(document, path), dict):
        put(document, path, {name: part for name, part in given.items() if (name, part) not in shown.items()})


def _pruned(value: Any, depths: Mapping[str, int]) -> Any:
    """Without the parts that are left empty, down to each one's depth. Below that, `{}` is a value."""
    if not isinstance(value, dict):
        return value
    parts = dict(value)
    for name, depth in depths.items():
        if depth and isinstance(parts.get(name), dict):
            parts[name] = _pruned(parts[name], dict.fromkeys(parts[name], depth - 1))
    return {name: part for name, part in parts.items() if part != {}}


def schema(surface: Surface, selection: Collection[str] | None = None) -> dict[str, Any]:
    """The JSON Schema of a launch document. An asset that it omits may be one that is not launched."""
    parts = form_of(AssetLaunch).fields
    assets = {}
    for name in surface.selected(selection):
        entry, fields = surface.entries[name], {}
        if entry.config:
            form = loosened(entry.config.form) if entry.siblings else entry.config.form
            fields["config"] = Field(form, description=parts["config"].description)
        if entry.metadata is not None:
            known = {
                key: Field(Form(Kind.STRING), default=value)
                for key, value in entry.metadata.items()
                if is_public(key, value)
            }
            metadata = replace(parts["metadata"].form, fields=known)
            fields["metadata"] = Field(metadata, description=parts["metadata"].description)
        assets[name] = Field(record(fields))
    resources = {key: Field(config.form) for key, config in surface.resources.items()}
    sections = dict(form_of(LaunchDocument).fields)
    sections["assets"] = replace(sections["assets"], form=record(assets))
    sections["resources"] = replace(sections["resources"], form=record(resources))
    header = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "Launch document"}
    return header | write_schema(record(sections))


def review(surface: Surface, value: Any, selection: Collection[str] | None = None) -> list[Problem]:
    """Every problem of a launch document or a run config.

    Without a `selection`, the launch is taken to be of the assets that it names, or of all if it names none.
    """
    try:
        if engine_of(value) is Engine.DAGSTER:
            conversion = to_document(surface, value, as_run_config=True)
            document, problems = conversion.result, conversion.problems
        else:
            document = surface.with_rivers_names(plain(value))
            problems = surface.check(document)
    except LaunchError as error:
        return list(error.problems)
    named = at(document, ("assets",)) or {}
    if not isinstance(document, dict) or not isinstance(named, dict):
        return problems
    if not errors_in(problems):
        problems += surface.unread_config(named)
    is_certain = selection is not None or not (named or errors_in(problems))
    for name in surface.reading_config(surface.selected(selection)):
        if isinstance(given := named.get(name, {}), dict) and "config" not in given:
            for problem in surface.check_unconfigured(name):
                is_refused = is_certain or name in named or problem.rule is not MISSING
                problems.append(problem if is_refused else _if_launched(problem, name))
    return problems


def _if_launched(problem: Problem, name: str) -> Problem:
    return Problem(MISSING_IF_LAUNCHED, problem.path, f"{problem.message} A launch with {name} is refused.")
