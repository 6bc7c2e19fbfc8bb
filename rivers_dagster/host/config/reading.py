"""Converting between a config's values and their spelling in a run config, which is checked as in Dagster."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, EnumType
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import rivers as rs
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from rivers_dagster.errors import RiversDagsterError, did_you_mean
from rivers_dagster.host.config.env_vars import EnvVar, holds_env_var

_SCALARS: dict[object, str] = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}


class InvalidRunConfig(RiversDagsterError):
    """Its message names places and types, and quotes no value, as one may be a secret."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)

    def __str__(self) -> str:
        return f"The run config is not valid. {' '.join(self.args)}"


class SchemaModel:
    """Marks a model that stands for a `config_schema`."""


class OptionalEntry:
    """Marks the field of a `config_schema` that has no default, and is left out unless it is given."""


@dataclass
class ConfigReader:
    """Reads run config by type hint, and collects what Dagster would refuse."""

    fills_defaults: bool = False
    """Set for a step's config. A default may be written as run config, or come from a parent's default."""
    problems: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)

    def read(self, value: Any, hint: Any, path: str) -> Any:
        origin, arguments = get_origin(hint) or hint, get_args(hint)
        if origin is Annotated:
            return self.read(value, arguments[0], path)
        if origin in (Union, UnionType):
            choices = [each for each in arguments if each is not NoneType]
            return value if value is None or len(choices) > 1 else self.read(value, choices[0], path)
        if name := getattr(value, "env_var_name", None):  # ours, or Dagster's from code that is not ported
            is_typed = origin in _SCALARS or isinstance(value, EnvVar)
            return self._variable(value, name, origin if is_typed else type(value).__base__)
        if origin is Literal:
            return self._expect(value, value in arguments, path, f"one of {', '.join(map(str, arguments))}")
        if origin in _SCALARS:
            return self._scalar(value, origin, path)
        if isinstance(origin, EnumType):
            members: Mapping[str, Enum] = origin.__members__
            if isinstance(value, str) and value in members:
                return members[value]
            return self._expect(value, isinstance(value, origin), path, f"one of {', '.join(members)}")
        if not isinstance(origin, type) or origin is Any:
            return value
        if issubclass(origin, BaseModel):
            return value if isinstance(value, origin) else self.read_model(value, origin, path)
        if origin is list:
            if not isinstance(value, list):
                return self._expect(value, False, path, "a list")
            return [self.read(each, (*arguments, Any)[0], f"{path}[{at}]") for at, each in enumerate(value)]
        if issubclass(origin, Mapping):
            key_hint, value_hint = arguments or (Any, Any)
            return self._map(value, key_hint, value_hint, path)
        return value

    def read_model(self, value: Any, model: type[BaseModel], path: str, default: object = None) -> Any:
        """The keywords for `model`. `default` is the instance that its parent has as this field's default."""
        if not isinstance(value, Mapping):
            return self._expect(value, False, path, "a dictionary")
        fields = {info.alias or name: (name, info) for name, info in model.model_fields.items()}
        read = {}
        for key, given in value.items():
            if key in fields:
                read[fields[key][0]] = self._field(given, fields[key][1], f"{path}.{key}")
                continue
            if model.model_config.get("extra") != "allow":
                self.unknown(key, fields, path)
            own = model.model_fields.get(key)
            read[key] = self._field(given, own, f"{path}.{key}") if own else given
        for key, (name, info) in fields.items():
            if name not in read:
                read |= self._default(name, info, default, f"{path}.{key}")
        return read

    def read_config(self, value: Any, model: type[BaseModel], path: str, default: object = None) -> Any:
        """Dagster does not pass a class the values that equal its defaults, so no validator sees those."""
        read = self.read_model(value, model, path, default)
        if not (self.fills_defaults and isinstance(read, dict)) or issubclass(model, SchemaModel):
            return read
        defaults = {name: info.default for name, info in model.model_fields.items()}
        return {
            name: each
            for name, each in read.items()
            if name not in defaults or each != defaults[name] or holds_env_var([each, defaults[name]])
        }

    def unknown(self, key: object, known: Mapping[str, object] | tuple[str, ...], path: str) -> None:
        self.problems.append(f"{path} has no entry {key!r}.{did_you_mean(str(key), known)}")

    def _field(self, value: object, info: FieldInfo, path: str) -> Any:
        if value is None and not info.is_required():
            return None
        if _is_nested_config(info.annotation) and isinstance(value, Mapping):
            return self.read_config(value, info.annotation, path, info.default)  # type: ignore[arg-type]
        return self.read(value, info.annotation, path)

    def _default(self, name: str, info: FieldInfo, instance: object, path: str) -> dict[str, Any]:
        """The field's value, if Dagster supplies one."""
        if isinstance(instance, BaseModel) and name in instance.model_fields_set:
            value = vars(instance)[name]
        elif _is_nested_config(info.annotation) and OptionalEntry not in info.metadata:
            value = self._field(info.default if isinstance(info.default, Mapping) else {}, info, path)
        elif info.is_required():
            if NoneType not in get_args(info.annotation) and not _is_resource(info.annotation):
                self.missing.append(f"{path} is required.")
            return {}
        elif info.default_factory or OptionalEntry in info.metadata or not self.fills_defaults:
            return {}
        else:
            value = ConfigReader(fills_defaults=True).read(info.get_default(), info.annotation, path)
        return {name: value} if self.fills_defaults else {}

    def _variable(self, value: object, name: str, kind: object) -> object:
        keeps_type = isinstance(value, EnvVar) and kind not in (int, bool)
        return value if keeps_type else EnvVar.of_type(name, kind)

    def _scalar(self, value: object, kind: type, path: str) -> object:
        if kind is not float and isinstance(value, Mapping) and value.keys() == {"env"}:
            if isinstance(value["env"], str):
                return EnvVar.of_type(value["env"], kind)
            return self._expect(value, False, f"{path}.env", "the name of a variable")
        fits = isinstance(value, (int, float) if kind is float else kind)
        return self._expect(value, fits and isinstance(value, bool) == (kind is bool), path, _SCALARS[kind])

    def _map(self, value: object, key_hint: object, value_hint: object, path: str) -> object:
        if not isinstance(value, Mapping):
            return self._expect(value, False, path, "a dictionary")
        if key_hint is str:  # other keys have become text if the config was stored
            self._expect(value, all(isinstance(key, str) for key in value), path, "keyed by text")
        return {key: self.read(each, value_hint, f"{path}.{key}") for key, each in value.items()}

    def _expect(self, value: object, fits: bool, path: str, wanted: str) -> object:
        if not fits:
            self.problems.append(f"{path} must be {wanted}.")
        return value


def _is_resource(hint: object) -> bool:
    return isinstance(hint, type) and issubclass(hint, rs.Resource)


def _is_nested_config(hint: object) -> bool:
    return isinstance(hint, type) and issubclass(hint, BaseModel) and not _is_resource(hint)


def from_run_config(config: Mapping[str, object] | None, model: type[BaseModel]) -> dict[str, Any]:
    """The keywords for `model`, with enums and `{"env": name}` converted. The model does the checking."""
    keywords: dict[str, Any] = ConfigReader().read_model(config or {}, model, "config")
    return keywords


def to_run_config(value: object) -> Any:
    """As Dagster spells it: an enum by its name, a field by its alias, and a variable as `{"env": name}`."""
    match value:
        case EnvVar():
            return {"env": value.env_var_name}
        case BaseModel():
            fields, given = type(value).model_fields, value.model_fields_set
            own = {fields[name].alias or name: vars(value)[name] for name in fields if name in given}
            return to_run_config(own | (value.model_extra or {}))
        case Enum():
            return value.name
        case list() | tuple():
            return list(map(to_run_config, value))
        case dict():
            return {key: to_run_config(each) for key, each in value.items()}
    return to_jsonable_python(value)
