"""Dagster's config types: as JSON Schema, and their values as pydantic would spell them.

Dagster writes an enum by name and a discriminated union as `{tag: fields}`. pydantic, and so rivers, writes
an enum by value and the tag among the fields. JSON has only string keys.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from enum import Enum
from functools import cached_property
from typing import Any, ClassVar, get_args

import dagster as dg
from dagster._config import ConfigType, ConfigTypeKind, process_config, validate_config
from dagster._config.config_type import ConfigScalar, ConfigScalarKind
from dagster._config.source import BoolSourceType, IntSourceType, StringSourceType
from dagster._core.definitions.utils import DISALLOWED_NAMES

RESERVED_NAMES = frozenset(DISALLOWED_NAMES)
"""What Dagster refuses as the name of an op or a job."""

_SCALARS = {"String": "string", "Int": "integer", "Float": "number", "Bool": "boolean"}
_PARTS = ("fields", "field_aliases", "key_type", "inner_type")
_SOURCES = (StringSourceType, IntSourceType, BoolSourceType)
_KEY_READERS: dict[str, Callable[[str], Any]] = {
    "Int": int,
    "Float": float,
    "Bool": {"true": True, "false": False}.__getitem__,
}


class ConfigSchema:
    """The config of one op, graph or resource. `model` is its `dg.Config` class, if it has one."""

    def __init__(self, field: dg.Field, model: type[dg.Config] | None = None) -> None:
        self.field = field
        self.model = model
        self.type: Any = field.config_type

    @cached_property
    def _tags(self) -> dict[str, str]:
        """The discriminator of each union, by the key of the selector that Dagster made for it."""
        return dict(_discriminators(self.model, self.type, set()))

    def json_schema(self) -> dict[str, Any]:
        return self._field_schema(self.field)

    def _field_schema(self, field: dg.Field) -> dict[str, Any]:
        schema = self._schema(field.config_type)
        if field.description:
            schema["description"] = field.description
        if field.default_provided:
            schema["default"] = self.to_document(field.default_value, field.config_type)
        if getattr(field, "is_secret", False):
            schema["writeOnly"] = True
        return schema

    def _schema(self, kind: Any) -> dict[str, Any]:
        match kind.kind:
            case ConfigTypeKind.SCALAR:
                return {"type": _SCALARS[kind.key]} if kind.key in _SCALARS else {}
            case ConfigTypeKind.SCALAR_UNION if isinstance(kind, _SOURCES):
                return {**self._schema(kind.scalar_type), "x-env": True}
            case ConfigTypeKind.SCALAR_UNION:
                return {"anyOf": [self._schema(kind.scalar_type), self._schema(kind.non_scalar_type)]}
            case ConfigTypeKind.NONEABLE:
                return {"anyOf": [self._schema(kind.inner_type), {"type": "null"}]}
            case ConfigTypeKind.ENUM:
                return {"enum": list(_choices(kind).values())}
            case ConfigTypeKind.ARRAY:
                return {"type": "array", "items": self._schema(kind.inner_type)}
            case ConfigTypeKind.MAP:
                return {"type": "object", "additionalProperties": self._schema(kind.inner_type)}
            case ConfigTypeKind.SELECTOR if kind.key in self._tags:
                return {"oneOf": [self._variant(self._tags[kind.key], *each) for each in kind.fields.items()]}
            case ConfigTypeKind.SELECTOR:
                return {**self._record(kind), "required": [], "maxProperties": 1}
            case ConfigTypeKind.STRICT_SHAPE | ConfigTypeKind.PERMISSIVE_SHAPE:
                return self._record(kind)
        return {}

    def _record(self, kind: Any) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": {name: self._field_schema(field) for name, field in kind.fields.items()},
            "required": [name for name, field in kind.fields.items() if field.is_required],
            "additionalProperties": kind.kind is ConfigTypeKind.PERMISSIVE_SHAPE,
        }

    def _variant(self, tag: str, name: str, field: dg.Field) -> dict[str, Any]:
        schema = self._record(field.config_type)
        schema["properties"] = {tag: {"const": name}, **schema["properties"]}
        schema["required"].append(tag)
        return schema

    def to_document(self, value: Any, kind: Any = None) -> Any:
        """What does not fit the type is passed on as it is, for the checks to name."""
        kind = _resolved(kind or self.type, value)
        if kind.kind is ConfigTypeKind.ENUM:
            name = value.name if isinstance(value, Enum) else value
            return _choices(kind).get(name, name) if isinstance(name, str) else name
        if kind.kind is ConfigTypeKind.SELECTOR and isinstance(value, Mapping) and len(value) == 1:
            [(name, part)] = value.items()
            if part is None and name in kind.fields and hasattr(kind.fields[name].config_type, "fields"):
                value = {name: (part := {})}
            if kind.key in self._tags and name in kind.fields and isinstance(part, Mapping):
                return {self._tags[kind.key]: name, **self.to_document(part, kind.fields[name].config_type)}
        return _each_part(kind, value, self.to_document)

    def to_run_config(self, value: Any, kind: Any = None) -> Any:
        """`value` must fit the JSON schema."""
        kind = _resolved(kind or self.type, value)
        if kind.kind is ConfigTypeKind.ENUM:
            return next(name for name, choice in _choices(kind).items() if choice == value)
        if kind.key in self._tags:
            fields = dict(value)
            value = {fields.pop(self._tags[kind.key]): fields}
        converted = _each_part(kind, value, self.to_run_config)
        if kind.kind is ConfigTypeKind.MAP and (read := _KEY_READERS.get(kind.key_type.key)):
            with suppress(KeyError, ValueError):  # Dagster's own check then names the key.
                return {read(key): part for key, part in converted.items()}
        return converted

    def defaults(self, kind: Any = None) -> dict[str, Any]:
        """What Dagster puts in place of each field that run config leaves out."""
        found = {}
        for name, field in getattr(_resolved(kind or self.type, {}), "fields", {}).items():
            if field.default_provided:
                default = field.default_value
                is_record = field.config_type.kind is ConfigTypeKind.STRICT_SHAPE
                found[name] = {**self.defaults(field.config_type), **default} if is_record else default
        return found

    def filled(self, value: Any) -> Any:
        """Run config with its defaults and environment variables filled in, or None if Dagster cannot."""
        return process_config(self.type, value).value

    def refusals(self, value: Any) -> Iterator[tuple[tuple[str, ...], str]]:
        """Dagster's own objections to run config: a path, and a reason that quotes no value."""
        for error in validate_config(self.type, value).errors or ():
            yield tuple(error.stack.levels), error.reason.value.replace("_", " ").lower()


def _resolved(kind: Any, value: Any) -> Any:
    """The member of an optional or a union that holds `value`."""
    if kind.kind is ConfigTypeKind.NONEABLE and value is not None:
        return _resolved(kind.inner_type, value)
    if kind.kind is ConfigTypeKind.SCALAR_UNION:
        return kind.non_scalar_type if isinstance(value, Mapping | list) else kind.scalar_type
    return kind


def _each_part(kind: Any, value: Any, convert: Callable[[Any, Any], Any]) -> Any:
    if kind.kind is ConfigTypeKind.ARRAY and isinstance(value, list):
        return [convert(item, kind.inner_type) for item in value]
    if kind.kind is ConfigTypeKind.MAP and isinstance(value, Mapping):
        return {key: convert(part, kind.inner_type) for key, part in value.items()}
    if ConfigTypeKind.has_fields(kind.kind) and isinstance(value, Mapping):
        return {
            name: convert(part, kind.fields[name].config_type) if name in kind.fields else part
            for name, part in value.items()
        }
    return value


def _choices(kind: dg.Enum) -> dict[str, Any]:
    """Each of Dagster's names, and the value that stands for it in a launch document."""
    values = {
        each.config_value: each.python_value.value
        if isinstance(each.python_value, Enum)
        else each.python_value
        for each in kind.enum_values
    }
    is_json = all(isinstance(value, str | int | float) for value in values.values())
    return values if is_json and len(set(values.values())) == len(values) else {name: name for name in values}


def _discriminators(annotation: Any, kind: Any, seen: set[type]) -> Iterator[tuple[str, str]]:
    for argument in get_args(annotation):
        yield from _discriminators(argument, None, seen)
    if isinstance(annotation, type) and issubclass(annotation, dg.Config) and annotation not in seen:
        seen.add(annotation)
        for name, field in annotation.model_fields.items():
            if isinstance(field.discriminator, str):
                fields = kind.fields if kind else annotation.to_fields_dict()
                yield fields[field.alias or name].config_type.key, field.discriminator
            yield from _discriminators(field.annotation, None, seen)


_VARIABLE = ConfigScalar(
    "SecretVariable", "NAME (a secret must come from the environment)", scalar_kind=ConfigScalarKind.STRING
)
SECRET_REFERENCE = dg.Shape({"env": dg.Field(_VARIABLE)})
"""Dagster's message for a literal spells this type out, and quotes no value. The variable is not read."""
SECRET_REFERENCE.key = "Secret"  # A resource's page shows each field's type by its key.
TEXT_OR_REFERENCE = dg.ScalarUnion(str, dg.Selector({"env": str}), _key="StringOrEnv")
"""As `StringSource`, but it leaves `{env: NAME}` unread."""


class CheckedShape(ConfigType):
    """A shape that also passes its value to `check` when Dagster plans a run, before the run exists.

    `check` must raise its own error. Dagster's would quote the value.
    """

    _made: ClassVar[Counter[str]] = Counter()

    def __init__(self, shape: Any, name: str, check: Callable[[Any], None]) -> None:
        # Dagster keeps one enclosing shape for each key for good, so no two checks may share a key.
        key = f"{shape.key}.{name}"
        self._made[key] += 1
        super().__init__(f"{key}.{self._made[key]}", shape.kind, type_params=shape.type_params)
        vars(self).update({part: getattr(shape, part) for part in _PARTS if hasattr(shape, part)})
        self._shape = shape
        self._check = check

    def type_iterator(self) -> Iterator[ConfigType]:
        yield from self._shape.type_iterator()
        yield self

    def post_process(self, value: Any) -> Any:
        self._check(value)
        return value


def run_config_of(context: Any) -> Mapping[str, Any]:
    """The whole run's config as it was typed, with that of the job if the launch gave none."""
    config: Mapping[str, Any] | None = (
        context.get_step_execution_context().resolved_run_config.original_config_dict
    )
    return config or {}
