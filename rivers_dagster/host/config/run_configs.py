"""A whole run config: writing, merging and validating one, and taking a step's config from it."""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar

import rivers as rs
from pydantic import BaseModel, Field, create_model

from rivers_dagster.host.config.env_vars import holds_env_var, unset_variables
from rivers_dagster.host.config.models import Config, with_environment
from rivers_dagster.host.config.reading import ConfigReader, InvalidRunConfig, to_run_config

RunConfig = Mapping[str, Any]
ConfigModels = Mapping[str, type[BaseModel] | None]
"""By the name of a step or op. None stands for one that declares no config, and so takes any."""

_SECTIONS = ("execution", "inputs", "loggers", "ops", "resources")


class GraphConfig(Config):
    """The config model of a graph of ops, which a run config addresses op by op."""

    ops: ClassVar[ConfigModels] = {}


def run_config(
    ops: Mapping[str, object] | None = None, resources: Mapping[str, object] | None = None, **unread: object
) -> dict[str, Any]:
    """A run config as plain data, from `Config` objects by step and resources by key.

    `unread` are the sections `execution` and `loggers`.
    """

    def entry(value: object) -> object:
        if isinstance(value, BaseModel):
            return {"config": to_run_config(value)}
        return {key: entry(each) for key, each in value.items()} if isinstance(value, dict) else value

    read = {name: entry(dict(one)) for name, one in (("ops", ops), ("resources", resources)) if one}
    return read | {name: section for name, section in unread.items() if section}


def over_defaults(job: RunConfig, requested: RunConfig) -> dict[str, Any]:
    """A request replaces its job's config for each step or resource that it names, and keeps the rest."""
    shared = {
        name: {**job[name], **requested[name]}
        for name in ("ops", "resources")
        if name in job and name in requested
    }
    return {**job, **requested, **shared}


def launch_model(model: type[BaseModel]) -> type[BaseModel]:
    """The model that rivers fills from a launch. A job or a request may supply what that leaves out."""
    required: dict[str, Any] = {
        name: (field.annotation, Field(None, alias=field.alias, description=field.description))
        for name, field in model.model_fields.items()
        if field.is_required()
    }
    if issubclass(model, Config) and model.model_config.get("extra") != "allow":
        # As in Dagster, a misspelt key is refused, where pydantic would run with the default.
        return create_model(model.__name__, __base__=model, __cls_kwargs__={"extra": "forbid"}, **required)
    return create_model(model.__name__, __base__=model, **required) if required else model


def step_config(model: type[BaseModel], written: RunConfig | None, launched: BaseModel | None) -> BaseModel:
    """The values that a launch sets win over those that the job or request has written."""
    reader = ConfigReader(fills_defaults=not issubclass(model, GraphConfig))
    keywords = reader.read_config(written or {}, model, "config")
    if reader.problems or (reader.missing and not (launched and launched.model_fields_set)):
        raise InvalidRunConfig(*reader.problems, *reader.missing)
    if launched:
        keywords |= {name: vars(launched)[name] for name in launched.model_fields_set & vars(launched).keys()}
        keywords |= launched.model_extra or {}
    return with_environment(model, keywords)


def validate_run_config(
    config: RunConfig,
    steps: ConfigModels,
    resources: Mapping[str, object],
    other_steps: Collection[str] = (),
    is_op_job: bool = False,
) -> None:
    """Raise `InvalidRunConfig` where Dagster refuses to launch a run with that config, merged over its job's.

    `steps` are those of the run. `other_steps` may have config too, which is not read: those that the request
    leaves out of its job, and those that Dagster itself validates. A job of ops is one step, its graph.
    """
    if holds_env_var(dict(config)):
        raise InvalidRunConfig('A dictionary cannot hold an EnvVar. Write {"env": "NAME"} in its place.')
    validator = _RunConfigValidator()
    sections = validator.entries(config, _SECTIONS, "The run config")
    if not is_op_job:
        validator.ops(sections.get("ops", {}), steps, "ops", other_steps)
    for model in steps.values() if is_op_job else ():
        if model and issubclass(model, GraphConfig):
            validator.ops(sections.get("ops", {}), model.ops, "ops")
    # A job of ops can have resources of its own.
    known = None if is_op_job else tuple(resources)
    for key, entry in validator.entries(sections.get("resources", {}), known, "resources").items():
        given = validator.entries(entry, ("config",), f"resources.{key}")
        if "config" in given and (model := _resource_model(resources.get(key))):
            validator.read_model(given["config"], model, f"resources.{key}.config")
    if problems := [*validator.problems, *validator.missing]:
        raise InvalidRunConfig(*problems)


def missing_in_step(model: type[BaseModel], entry: RunConfig, name: str) -> list[str]:
    """What a step's entry in a run config lacks. None of the project's validators is called."""
    if issubclass(model, GraphConfig):
        ops = entry.get("ops") or {}
        inner = ((op, each) for op, each in model.ops.items() if each)
        return [
            one for op, each in inner for one in missing_in_step(each, ops.get(op) or {}, f"{name}.ops.{op}")
        ]
    return missing_entries(model, entry.get("config"), f"ops.{name}.config")


def missing_entries(model: type[BaseModel], config: RunConfig | None, path: str) -> list[str]:
    reader = ConfigReader(fills_defaults=True)
    values = reader.read_model(config or {}, model, path)
    return [*reader.missing, *unset_variables(values)]


def unknown_entries(model: type[BaseModel], keys: Collection[str], path: str) -> list[str]:
    """pydantic would pass over a misspelt key, and run with the default."""
    fields, validator = model.model_fields, _RunConfigValidator()
    known = (*fields, *(field.alias for field in fields.values() if field.alias))
    validator.entries(
        dict.fromkeys(keys), None if model.model_config.get("extra") == "allow" else known, path
    )
    return validator.problems


def _resource_model(definition: object) -> type[BaseModel] | None:
    if isinstance(definition, Config) and isinstance(definition, rs.Resource):
        return type(definition)
    return getattr(definition, "config_model", None)


class _RunConfigValidator(ConfigReader):
    def entries(self, value: object, known: tuple[str, ...] | None, path: str) -> RunConfig:
        if not isinstance(value, Mapping):
            self.problems.append(f"{path} must be a dictionary.")
            return {}
        for key in value:
            if known is not None and key not in known:
                self.unknown(key, known, path)
        return value

    def ops(self, value: object, models: ConfigModels, path: str, ignored: Collection[str] = ()) -> None:
        entries = self.entries(value, (*models, *ignored), path)
        for name, model in models.items():
            place = f"{path}.{name}"
            is_graph = model is not None and issubclass(model, GraphConfig)
            known = ("ops",) if is_graph else ("config",) if model else ("config", "ops")
            entry = self.entries(entries.get(name, {}), (*known, "inputs", "outputs"), place)
            if model and issubclass(model, GraphConfig):
                self.ops(entry.get("ops", {}), model.ops, f"{place}.ops")
            elif model:
                self.read_model(entry.get("config", {}), model, f"{place}.config")
