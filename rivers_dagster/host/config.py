"""Config classes and schemas, and values that are read from the environment when a step runs."""

import os
import re
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from enum import Enum, EnumType
from functools import cached_property
from types import UnionType
from typing import Any, Self, TypeVar, Union, cast, get_args, get_origin

import rivers as rs
from pydantic import BaseModel, ConfigDict, ValidationInfo, create_model, field_validator, model_validator
from pydantic_core import to_jsonable_python

from rivers_dagster.errors import RiversDagsterError

_MARKER = re.compile(r"\$\{env(:int)?:([^{}]+)\}")
_is_building = ContextVar("is_building", default=False)


class EnvVar(str):
    """Stands for an environment variable. It is text, so that it can travel without the secret."""

    __slots__ = ()

    def __new__(cls, name: str) -> Self:
        return super().__new__(cls, name if _MARKER.fullmatch(name) else f"${{env:{name}}}")

    @classmethod
    def int(cls, name: str) -> Any:
        return cls(f"${{env:int:{name}}}")

    @property
    def env_var_name(self) -> str:
        return self[:-1].rpartition(":")[2]

    def get_value(self, default: Any = None) -> Any:
        return from_environment(self) if self.env_var_name in os.environ else default


def from_environment(value: Any) -> Any:
    """The value with each `EnvVar` in it read. One that holds none is returned as it is."""
    if isinstance(value, str) and (found := _MARKER.fullmatch(value)):
        if found[2] not in os.environ:
            raise RiversDagsterError(f"The environment variable {found[2]} is not set. Set it and run again.")
        return int(os.environ[found[2]]) if found[1] else os.environ[found[2]]
    if isinstance(value, Config) and not isinstance(value, rs.Resource):  # a resource is read when set up
        stored = vars(value)
        return value if from_environment(stored) is stored else resolved(value)
    if type(value) in (list, tuple, dict):
        old = list(value.values() if isinstance(value, dict) else value)
        new = list(map(from_environment, old))
        if any(one is not other for one, other in zip(old, new, strict=True)):
            return dict(zip(value, new, strict=True)) if isinstance(value, dict) else type(value)(new)
    return value


class Config(BaseModel):
    """A pydantic model that takes `EnvVar` values, and in which an optional field needs no default."""

    model_config = ConfigDict(
        arbitrary_types_allowed=True,
        extra="ignore",
        ignored_types=(cached_property,),
        populate_by_name=True,
        protected_namespaces=(),
    )

    def __init__(self, /, **given: Any) -> None:
        """A variable need not be set yet. Validators see its real value once the model is `resolved`."""
        token = _is_building.set(True)
        try:
            super().__init__(**given)
        finally:
            _is_building.reset(token)
        for name, field in type(self).model_fields.items():
            if _names_variable(value := given.get(name, given.get(field.alias or name))):
                vars(self)[name] = EnvVar(cast(str, value))

    @model_validator(mode="before")
    @classmethod
    def _default_to_none(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        absent = {
            name: None
            for name, field in cls.model_fields.items()
            if field.is_required() and field.alias not in given and type(None) in get_args(field.annotation)
        }
        return absent | given

    @field_validator("*", mode="wrap")
    @classmethod
    def _keep_for_later(cls, value: Any, validate: Callable[[Any], Any], info: ValidationInfo) -> Any:
        kind = cls.model_fields[info.field_name or ""].annotation
        if isinstance(kind, EnumType) and isinstance(value, str):  # run config names a member by its name
            value = kind.__members__.get(value, value)
        if name := getattr(value, "env_var_name", None):  # Dagster's own, from code that is not ported
            return EnvVar.int(name) if isinstance(value, int) or ":int:" in value else EnvVar(name)
        return value if isinstance(value, ReadLater) or _names_variable(value) else validate(value)

    def __hash__(self) -> int:
        """Dagster's are frozen, so a project may cache by them."""
        return hash(type(self))

    def __getattribute__(self, name: str) -> Any:
        value = super().__getattribute__(name)
        is_field = name[0] != "_" and name in type(self).__pydantic_fields__
        return from_environment(value) if is_field and not _is_building.get() else value


Model = TypeVar("Model", bound=BaseModel)


def resolved(model: Model, run_config: Mapping[str, Any] | None = None) -> Model:
    """A copy for one step, validated again if it reads the environment or has a run config.

    As in Dagster, a field that a run config leaves out goes back to its class's default.
    """
    fields = type(model).model_fields
    given = {
        name: value
        for name, value in vars(model).items()
        if name in fields
        if (name in model.model_fields_set or _names_variable(value))
        if run_config is None or fields[name].is_required() or isinstance(value, rs.Resource | ReadLater)
    }
    given |= {**(model.model_extra or {}), **from_run_config(run_config or {}, type(model))}
    read = from_environment(given)
    return model.model_copy() if run_config is None and read is given else type(model)(**read)


def _by_name(model: type[BaseModel], values: Mapping[str, Any]) -> dict[str, Any]:
    """A run config names a field by its alias."""
    names = {field.alias: name for name, field in model.model_fields.items() if field.alias}
    return {names.get(name, name): value for name, value in values.items()}


def _names_variable(value: object) -> bool:
    return isinstance(value, str) and _MARKER.fullmatch(value) is not None


class PermissiveConfig(Config):
    model_config = ConfigDict(extra="allow")


class ReadLater:
    """A field's value that becomes its real one when a step starts."""


_NO_DEFAULT: Any = object()


@dataclass(frozen=True)
class Field:
    """One entry of a `config_schema`."""

    config: Any
    default_value: Any = _NO_DEFAULT
    is_required: bool | None = None
    description: str | None = None


def schema_model(schema: Any) -> type[BaseModel]:
    """The model for a `config_schema` dictionary. `schema_values` reads one of its instances."""
    fields: dict[str, Any] = {}
    for name, entry in schema.items():
        field = entry if isinstance(entry, Field) else Field(entry)
        kind = field.config
        if isinstance(kind, Mapping):
            kind = schema_model(kind)
        elif isinstance(kind, list):
            kind = list[schema_model(kind[0]) if isinstance(kind[0], Mapping) else kind[0]]  # type: ignore[misc]
        is_model = isinstance(kind, type) and issubclass(kind, BaseModel)
        default = field.default_value
        if default is _NO_DEFAULT and field.is_required is False:
            default = None
        elif default is _NO_DEFAULT:
            can_be_empty = is_model and not any(one.is_required() for one in kind.model_fields.values())
            default = kind() if can_be_empty else ...
        fields[name] = (kind, default)
    return create_model("Schema", __base__=Config, **fields)


def schema_values(config: Any) -> Any:
    """As in Dagster, a field that is optional and not given is left out."""
    if isinstance(config, list):
        return list(map(schema_values, config))
    if not isinstance(config, BaseModel):
        return config
    values = {name: getattr(config, name) for name in type(config).model_fields}
    given = config.model_fields_set
    return {name: schema_values(one) for name, one in values.items() if one is not None or name in given}


def launch_model(model: type[BaseModel]) -> type[BaseModel]:
    """The model that rivers fills from a launch. A job or a request may supply what that leaves out."""
    required: dict[str, Any] = {
        name: (field.annotation, None) for name, field in model.model_fields.items() if field.is_required()
    }
    return create_model(model.__name__, __base__=model, **required) if required else model


def from_run_config(value: Any, hint: Any) -> Any:
    """Dagster's run config spells a variable `{"env": name}`, but only in the place of a scalar."""
    origin, arguments = get_origin(hint) or hint, [one for one in get_args(hint) if one is not type(None)]
    if origin in (Union, UnionType):
        return from_run_config(value, arguments[0])
    if isinstance(value, list) and origin is list and arguments:
        return [from_run_config(one, arguments[0]) for one in value]
    if isinstance(origin, EnumType) and isinstance(value, str):
        return origin.__members__.get(value, value)
    if not isinstance(value, Mapping):
        return value
    if isinstance(origin, type) and issubclass(origin, BaseModel):
        hints = {name: field.annotation for name, field in origin.model_fields.items()}
        return {name: from_run_config(one, hints.get(name)) for name, one in _by_name(origin, value).items()}
    if origin in (str, int, bool) and value.keys() == {"env"}:
        return EnvVar.int(value["env"]) if origin is int else EnvVar(value["env"])
    return {name: from_run_config(one, arguments[-1] if arguments else None) for name, one in value.items()}


def step_config(model: type[BaseModel], written: Mapping[str, Any], launched: Any) -> BaseModel:
    """The values that a launch sets win over those that the job or request has written."""
    chosen = {name: vars(launched)[name] for name in launched.model_fields_set} if launched else {}
    return resolved(model(**from_run_config(written, model) | chosen))


def over_defaults(job: Mapping[str, Any], requested: Mapping[str, Any]) -> dict[str, Any]:
    """A request replaces its job's config for each step or resource that it names, and keeps the rest."""
    shared = {
        name: {**job[name], **requested[name]}
        for name in ("ops", "resources")
        if name in job and name in requested
    }
    return {**job, **requested, **shared}


def run_config(
    ops: Mapping[str, Any] | None = None, resources: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """A run config as plain data, from `Config` objects by step and resources by key."""

    def entry(value: Any) -> Any:
        if isinstance(value, rs.Resource):
            return {"config": value.model_dump(mode="json", exclude_unset=True, warnings=False)}
        return {"config": _written(value)} if isinstance(value, BaseModel) else value

    sections = {"ops": ops or {}, "resources": resources or {}}
    return {
        name: {key: entry(one) for key, one in section.items()}
        for name, section in sections.items()
        if section
    }


def _written(value: Any) -> Any:
    """As Dagster spells a config, since a bridged step may be given it too."""
    match value:
        case BaseModel():
            fields, given = type(value).model_fields, value.model_fields_set
            own = {fields[name].alias or name: vars(value)[name] for name in fields if name in given}
            return {name: _field(one) for name, one in own.items()} | _written(value.model_extra or {})
        case Enum():
            return value.name
        case list() | tuple():
            return list(map(_written, value))
        case dict():
            return {key: _written(one) for key, one in value.items()}
    return to_jsonable_python(value)


def _field(value: Any) -> Any:
    is_number = isinstance(value, EnvVar) and ":int:" in value
    return {"env": value.env_var_name} if is_number else _written(value)
