"""`Config`: a pydantic model whose fields may be environment variables."""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from functools import cached_property
from typing import Any, TypeVar, get_args

import rivers as rs
from pydantic import BaseModel, ConfigDict, field_validator, model_serializer

from rivers_dagster.host.config.env_vars import EnvVar, holds_env_var
from rivers_dagster.host.config.reading import from_run_config, to_run_config

_is_building = ContextVar("is_building", default=False)
Model = TypeVar("Model", bound=BaseModel)


class DeferredValue:
    """A field's value that is replaced by its real one when a step starts, and not validated before."""


def _hide_env_defaults(schema: dict[str, Any], model: type[BaseModel]) -> None:
    """A launch form would send such a default back as text."""
    for name, field in model.model_fields.items():
        if holds_env_var(field.default):
            schema["properties"].get(field.alias or name, {}).pop("default", None)


class Config(BaseModel):
    """A pydantic model that takes `EnvVar` values, and in which an optional field needs no default."""

    model_config = ConfigDict(
        arbitrary_types_allowed=True,
        extra="ignore",
        hide_input_in_errors=True,  # it may have come from the environment
        ignored_types=(cached_property,),
        json_schema_extra=_hide_env_defaults,
        populate_by_name=True,
        protected_namespaces=(),
    )

    def __init__(self, /, **given: Any) -> None:
        """A variable need not be set yet. Validators see its real value once the model is `resolved`."""
        fields = type(self).model_fields
        given = from_run_config(given, type(self))
        for name, field in fields.items():
            if field.is_required() and type(None) in get_args(field.annotation):
                given.setdefault(name, None)
        token = _is_building.set(True)
        try:
            aliases = {name: field.alias for name, field in fields.items() if field.alias}
            super().__init__(**{aliases.get(name, name): value for name, value in given.items()})
        finally:
            _is_building.reset(token)
        # A subclass's validator may have made plain text of a variable.
        vars(self).update({name: given[name] for name in fields if holds_env_var(given.get(name))})

    @field_validator("*", mode="wrap")
    @classmethod
    def _defer_validation(cls, value: object, validate: Callable[[object], object]) -> object:
        return value if isinstance(value, DeferredValue) or holds_env_var(value) else validate(value)

    @model_serializer(mode="wrap", when_used="json")
    def _keep_env_vars(self, serialize: Callable[[object], Any]):  # type: ignore[no-untyped-def]
        """rivers copies a resource as JSON. With a return type, pydantic would take that for the schema."""
        fields = type(self).model_fields
        variables = {name: vars(self)[name] for name in fields if holds_env_var(vars(self).get(name))}
        # pydantic would warn of the text that stands in an `int` field.
        numbers = (name for name in variables if fields[name].annotation is not str)
        written = serialize(self.model_copy(update=dict.fromkeys(numbers)) if variables else self)
        for name, value in variables.items():
            written |= {key: to_run_config(value) for key in (name, fields[name].alias) if key in written}
        return written

    def __hash__(self) -> int:
        """Dagster's are frozen, so a project may cache by them."""
        return hash(type(self))

    def __getattribute__(self, name: str) -> Any:
        value = super().__getattribute__(name)
        is_field = name[0] != "_" and name in type(self).__pydantic_fields__
        return _from_environment(value) if is_field and not _is_building.get() else value


class PermissiveConfig(Config):
    model_config = ConfigDict(extra="allow")


def _from_environment(value: Any) -> Any:
    """The value with each `EnvVar` in it read. One that holds none is returned as it is."""
    if isinstance(value, EnvVar):
        return value.read()
    if isinstance(value, Config) and not isinstance(value, rs.Resource):  # a resource is read when set up
        stored = vars(value)
        return value if _from_environment(stored) is stored else resolved(value)
    if type(value) in (list, tuple, dict):
        old = list(value.values() if isinstance(value, dict) else value)
        new = list(map(_from_environment, old))
        if any(one is not other for one, other in zip(old, new, strict=True)):
            return dict(zip(value, new, strict=True)) if isinstance(value, dict) else type(value)(new)
    return value


def with_environment(model: type[Model], keywords: Mapping[str, object]) -> Model:
    """An instance whose variables have been read."""
    return model(**_from_environment(from_run_config(keywords, model)))


def resolved(config: Model, run_config: Mapping[str, object] | None = None) -> Model:
    """A new instance for one step, with its variables read and none of the original's private state.

    As in Dagster, a field that a run config leaves out goes back to its class's default.
    """
    model = type(config)
    fields = model.model_fields

    def is_kept(name: str, value: object) -> bool:
        is_fixed = fields[name].is_required() or isinstance(value, rs.Resource | DeferredValue)
        return name in config.model_fields_set and (run_config is None or is_fixed)

    defaults = {name: field.default for name, field in fields.items() if holds_env_var(field.default)}
    kept = {name: value for name, value in vars(config).items() if name in fields and is_kept(name, value)}
    return with_environment(
        model, defaults | kept | (config.model_extra or {}) | from_run_config(run_config, model)
    )
