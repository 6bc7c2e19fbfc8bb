"""Config schemas for the Dagster Launchpad, and each step's launch document from run config."""

import inspect
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import dagster as dg
import rivers as rs

from rivers_dagster.engines.dagster.config_schemas import (
    SECRET_REFERENCE,
    TEXT_OR_REFERENCE,
    CheckedShape,
    run_config_of,
)
from rivers_dagster.engines.dagster.errors import ConfigRefusedError
from rivers_dagster.engines.dagster.private_api import config_fields
from rivers_dagster.engines.rivers.model import Repository, Step
from rivers_dagster.launch.dagster_fields import TextTypes, dagster_type
from rivers_dagster.launch.execution import ASYNC_LIMIT, sections_to_document
from rivers_dagster.launch.forms import Form, loosened
from rivers_dagster.launch.models import ModelConfig, environment_of, given_to, secrets_of
from rivers_dagster.launch.problems import Path, Problem
from rivers_dagster.launch.rivers_surface import EXTERNALS, Op, RiversSurface, config_class
from rivers_dagster.launch.scrubbing import Scrubber
from rivers_dagster.launch.secret_fields import resolve_env
from rivers_dagster.launch.surface import Conversion, at, check_executor, check_run_config, put

_FIRST_OUTPUT = "The step reads the config of the alphabetically first output that is selected."


class Launchpad:
    def __init__(self, repository: Repository, keys: Mapping[str, str] | None = None) -> None:
        """`keys` holds the new key of each node that a translation gave one."""
        self._keys = keys
        self._repository = repository
        self._surfaces: dict[str | None, RiversSurface] = {}
        self._types: dict[tuple[object, bool], Any] = {}

    def _surface(self, action: str | None = None) -> RiversSurface:
        if action not in self._surfaces:
            self._surfaces[action] = RiversSurface(self._repository, action, self._keys)
        return self._surfaces[action]

    def op_name(self, name: str, action: str | None = None) -> str:
        return self._surface(action).ops[name].name

    def config_schema(self, name: str, action: str | None = None) -> dict[str, dg.Field]:
        surface = self._surface(action)
        return self._op_fields(surface, surface.ops[name])

    def _op_fields(self, surface: RiversSurface, op: Op) -> dict[str, dg.Field]:
        tree: dict[str, Any] = {}
        for name, place in op.places.items():
            entry = surface.entries[name]
            if isinstance(entry.config, ModelConfig):
                # Dagster refuses a whole tick for one asset's missing field, where rivers fails one step.
                is_strict = not (op.is_automated or len(entry.siblings) > 1)
                field = self._config_field(entry.config, is_strict, _FIRST_OUTPUT if entry.siblings else None)
                put(tree, (*place, "config"), field)
            if entry.metadata is not None:
                put(tree, (*place, "metadata"), self._metadata_field)
        return _fields(tree)

    def _config_field(self, config: ModelConfig, is_strict: bool, description: str | None = None) -> dg.Field:
        key = (config.model if config.current is None else id(config.current), is_strict)
        if key not in self._types:
            form = config.form if is_strict else loosened(config.form)
            shown = config.prefilled()

            def check(values: dict[str, Any]) -> None:
                # Dagster fills the prefilled values into every run, and those alone must refuse none.
                if (changed := _changed(values, shown)) or not shown:
                    _refuse(check_run_config(config, changed, ()), config.model.__name__)

            self._types[key] = CheckedShape(
                _as_shape(_with_withheld_noted(form, config.current, shown), shown),
                config.model.__name__,
                check,
            )
        is_required = is_strict and any(each.required for each in config.form.fields.values())
        inner = getattr(self._types[key], "fields", {})
        return dg.Field(
            self._types[key], is_required=is_required or _optional(inner), description=description
        )

    @cached_property
    def _metadata_field(self) -> dg.Field:
        kind = CheckedShape(
            dg.Map(str, str), "metadata", lambda given: _refuse(check_executor(given, ()), "metadata")
        )
        description = "Keys added to or replacing the asset's metadata for this run."
        return dg.Field(kind, is_required=False, description=description)

    @cached_property
    def _resource_fields(self) -> Mapping[str, dg.Field]:
        return {key: self._config_field(each, False) for key, each in self._surface().resources.items()}

    def resources(self, step: Step | None = None) -> dict[str, dg.ResourceDefinition]:
        """They only hold a run's overrides: each step rebuilds the rivers resources that it uses.

        The op of `step` must require its own, as Dagster checks and completes no others for a selection.
        """
        if step is None:
            return dict(self._holders)
        surface = self._surface()
        names = [surface.resource_names[key] for key in sorted(step.resources) if key in surface.resources]
        if any(surface.ops[edge.name].path[0] != "ops" for node in step.outputs for edge in node.deps):
            names.append(EXTERNALS)
        return {name: self._holders[name] for name in names}

    @cached_property
    def _holders(self) -> Mapping[str, dg.ResourceDefinition]:
        surface = self._surface()
        holders = {
            surface.resource_names[key]: _holder(field, surface.resources[key].model)
            for key, field in self._resource_fields.items()
        }
        externals = {
            name: self._op_fields(surface, op) for name, op in surface.ops.items() if op.path[0] != "ops"
        }
        if externals:
            holders[EXTERNALS] = _holder(_fields({EXTERNALS: externals})[EXTERNALS], ExternalAssets)
        return holders

    def executor(self, defined: rs.Executor | None) -> dg.ExecutorDefinition:
        """Dagster's usual choice of two executors, with the rivers one as its default."""
        default: dict[str, Any] = {
            "in_process" if isinstance(defined, rs.Executor.InProcess) else "multiprocess": {}
        }
        if isinstance(defined, rs.Executor.Parallel):
            default["multiprocess"]["max_concurrent"] = defined.max_workers
        usual = dg.multi_or_in_process_executor
        choices = dict(config_fields(usual))
        limit = dg.Field(int, is_required=False, description="Async tasks at once inside each step.")
        choices["multiprocess"] = dg.Field(
            {**config_fields(choices["multiprocess"]), ASYNC_LIMIT: limit},
            description=choices["multiprocess"].description,
        )
        schema = dg.Field(dg.Selector(choices), default_value=default)
        return usual.configured(_without_async_limit, name=usual.name, config_schema=schema)

    def step_document(
        self, context: Any, names: Iterable[str], action: str | None = None
    ) -> dict[str, Any] | None:
        """The document for the step of `context`, which runs or reads the nodes and resources `names`."""
        surface, run_config = self._surface(action), run_config_of(context)
        own = context.op_execution_context if isinstance(context, dg.AssetExecutionContext) else context
        names = list(names)
        conversion = Conversion()
        for name in surface.selected([name for name in names if name in surface.ops]):
            op = surface.ops[name]
            given, config = at(run_config, (*op.path, *op.places[name])), surface.entries[name].config
            if metadata := at(given, ("metadata",)):
                put(conversion.result, ("assets", name, "metadata"), metadata)
            is_own = op.name == own.op_def.name and isinstance(config, ModelConfig)
            if is_own and (values := _overrides(config, at(given, ("config",)))):
                put(conversion.result, ("assets", name, "config"), values)
        for key in filter(surface.resources.__contains__, names):
            given = at(run_config, ("resources", surface.resource_names[key], "config"))
            if values := _overrides(surface.resources[key], given):
                put(conversion.result, ("resources", key), values)
        sections_to_document(run_config, conversion)
        return conversion.result or None

    def scrubber(
        self, names: Iterable[str], document: Mapping[str, Any] | None = None, action: str | None = None
    ) -> Scrubber:
        """For a step with `names` in its slice, or for the schedule or sensor of that name."""
        surface, names = self._surface(action), list(names)
        configs: dict[Path, Any] = {("resources", key): each for key, each in surface.resources.items()}
        for name in surface.selected([name for name in names if name in surface.entries]):
            configs["assets", name, "config"] = surface.entries[name].config
        for name in filter(self._trigger_classes.get, names):
            configs["triggers", name] = ModelConfig(self._trigger_classes[name])
        values: list[object] = [self._repository.resources, at(document, ("assets",))]
        values += (surface.entries[name].metadata for name in names if name in surface.entries)
        environments = []
        for path, config in configs.items():
            if config:
                environments.append(environment_of(config.model))
                values += secrets_of(config.model, at(document, path, {}), environments[-1])
        return Scrubber(values, [*environments, *map(given_to, self._repository.resources.values())])

    @cached_property
    def _trigger_classes(self) -> Mapping[str, Any]:
        triggers: tuple[rs.Schedule | rs.Sensor, ...] = (
            *self._repository.schedules,
            *self._repository.sensors,
        )
        return {each.name: config_class(each.evaluation_fn) for each in triggers}


class ExternalAssets:
    """Metadata to add, for this run, to the external assets that have no observe function."""


def _holder(field: dg.Field, resource_class: type) -> dg.ResourceDefinition:
    def hold(_context: dg.InitResourceContext) -> None:
        return None

    # Dagster's resource page names the function's module and the function, and needs that module loaded.
    hold.__name__ = resource_class.__name__
    if resource_class.__module__ in sys.modules:
        hold.__module__ = resource_class.__module__
    docstring = inspect.cleandoc(vars(resource_class).get("__doc__") or "")
    return dg.ResourceDefinition(hold, config_schema=field, description=docstring or None)


def _overrides(config: Any, typed: dict[str, Any] | None) -> dict[str, Any]:
    """From the run config as typed, since a default that Dagster fills in would beat the environment."""
    if not typed:
        return {}
    values, unset = resolve_env(config.form, typed, ())
    _refuse(unset, config.model.__name__)
    changed = _changed(values, config.prefilled())
    # pydantic does not validate a default, so a prefilled one may be refused or altered if it is passed in.
    is_harmless = config.current is None and (changed == values or config.builds_alike(values, changed))
    return values if is_harmless else changed


def _changed(values: Mapping[str, Any], prefilled: Mapping[str, Any]) -> dict[str, Any]:
    """`values` without those that are left as the Launchpad opened."""
    return {
        name: value
        for name, value in values.items()
        if name not in prefilled or value != prefilled[name] or type(value) is not type(prefilled[name])
    }


def _with_withheld_noted(form: Form, resource: object, shown: Mapping[str, Any]) -> Form:
    """A resource's page says "None" for a withheld value, so the description says that there is one."""
    fields = dict(form.fields)
    for name, each in fields.items() if resource else ():
        if name not in shown and getattr(resource, name, None) is not None:
            fields[name] = replace(each, description=f"{each.description or ''} Set, but not shown.".strip())
    return replace(form, fields=fields) if resource else form


def _as_shape(form: Form, prefilled: Mapping[str, Any]) -> Any:
    """The Launchpad opens with the schema's defaults, so those are the `prefilled` values."""
    kind = dagster_type(form, TextTypes(TEXT_OR_REFERENCE, SECRET_REFERENCE, SECRET_REFERENCE))
    if not isinstance(kind, dg.Shape | dg.Permissive):
        return kind if isinstance(kind, dg.Map) else dg.Permissive()
    fields = dict(kind.fields)
    for name in prefilled.keys() & fields.keys():
        with suppress(dg.DagsterInvalidConfigError):  # Dagster's types are narrower in places.
            fields[name] = dg.Field(
                fields[name].config_type, prefilled[name], False, fields[name].description
            )
    return type(kind)(fields)


def _optional(fields: Mapping[str, dg.Field]) -> bool | None:
    """`is_required` for an optional section of `fields`.

    With None, Dagster gives the section a default made of theirs, which the Launchpad needs to show them.
    With False, it puts no empty object into the run.
    """
    return None if any(each.default_provided for each in fields.values()) else False


def _fields(tree: Mapping[str, Any]) -> dict[str, dg.Field]:
    fields = {}
    for name, part in tree.items():
        if not isinstance(part, dg.Field):
            inner = _fields(part)
            part = dg.Field(
                dg.Shape(inner),
                is_required=any(each.is_required for each in inner.values()) or _optional(inner),
            )
        fields[name] = part
    return fields


def _without_async_limit(config: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: {option: value for option, value in options.items() if option != ASYNC_LIMIT}
        for name, options in config.items()
    }


def _refuse(problems: Iterable[Problem], subject: str) -> None:
    if reasons := " ".join(map(str, problems)):
        raise ConfigRefusedError(f"This launch's {subject} is refused. {reasons}")
