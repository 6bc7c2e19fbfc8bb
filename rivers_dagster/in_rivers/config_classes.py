"""Dagster's form of a ported `Config` class, for the assets and jobs that still share it."""

import operator
from copy import copy
from functools import cache, reduce
from types import UnionType
from typing import Any, Union, get_args, get_origin

import dagster as dg
import rivers as rs

from rivers_dagster.host import config as ported


def is_config_class(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, ported.Config) and not issubclass(value, rs.Resource)


def parameter_class(kind: type[ported.Config]) -> type[dg.Config]:
    """Dagster reads its schema from the fields. Calling it gives the ported class, with all its methods."""

    def make(cls: type, **values: Any) -> ported.Config:
        return ported.resolved(kind(**values))

    return type(kind.__name__, (fields_class(kind),), {"__new__": make, "__doc__": kind.__doc__})


@cache
def fields_class(kind: type[ported.Config]) -> type[dg.Config]:
    """With the same fields, and no validator or method."""
    namespace: dict[str, Any] = {"__annotations__": {}, "__doc__": kind.__doc__}
    for name, field in kind.model_fields.items():
        namespace["__annotations__"][name] = _hint(field.annotation)
        namespace[name] = own = copy(field)
        own.default = config_value(field.default)
    base = dg.PermissiveConfig if issubclass(kind, ported.PermissiveConfig) else dg.Config
    return type(kind.__name__, (base,), namespace)


def config_value(value: Any) -> Any:
    """A ported config as Dagster's, with its variables still unread."""
    if isinstance(value, ported.EnvVar):
        return (dg.EnvVar.int if value.startswith("${env:int:") else dg.EnvVar)(value.env_var_name)
    if type(value) is list:
        return list(map(config_value, value))
    if type(value) is dict:
        return {key: config_value(one) for key, one in value.items()}
    if not isinstance(value, ported.Config):
        return value
    fields = type(value).model_fields
    given = {fields[name].alias or name: vars(value)[name] for name in value.model_fields_set & fields.keys()}
    return fields_class(type(value))(**config_value({**given, **(value.model_extra or {})}))


def _hint(hint: Any) -> Any:
    origin, arguments = get_origin(hint), tuple(map(_hint, get_args(hint)))
    if origin is None:
        return fields_class(hint) if is_config_class(hint) else hint
    if arguments == get_args(hint):
        return hint
    return reduce(operator.or_, arguments) if origin in (Union, UnionType) else origin[arguments]
