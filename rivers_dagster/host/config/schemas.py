"""`config_schema` dictionaries, as pydantic models."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from types import GenericAlias, NoneType
from typing import Annotated, Any, get_args

import pydantic
from pydantic import BaseModel, create_model

from rivers_dagster.host.config.models import Config
from rivers_dagster.host.config.reading import OptionalEntry, SchemaModel

_NO_DEFAULT = object()


@dataclass(frozen=True)
class Field:
    """One entry of a `config_schema`."""

    config: object
    default_value: object = _NO_DEFAULT
    is_required: bool | None = None
    description: str | None = None


class _Schema(Config, SchemaModel):
    pass


def schema_model(schema: Mapping[str, object]) -> type[BaseModel]:
    """The model for a `config_schema`. `schema_values` turns one of its instances back into a dictionary."""
    fields: dict[str, Any] = {}
    for number, (key, entry) in enumerate(schema.items()):
        is_usable = key.isidentifier() and key[0] != "_" and not hasattr(Config, key)
        hint, default = _hint_and_default(entry if isinstance(entry, Field) else Field(entry))
        info = pydantic.Field(default, alias=None if is_usable else key)
        fields[key if is_usable else f"entry_{number}_"] = (hint, info)
    return create_model("Schema", __base__=_Schema, **fields)


def _hint_and_default(field: Field) -> tuple[object, Any]:
    hint = _hint(field.config)
    if field.default_value is not _NO_DEFAULT:
        return hint, field.default_value
    if field.is_required is False:
        return Annotated[hint, OptionalEntry], None
    if field.is_required is None and NoneType in get_args(hint):
        return hint, None
    return hint, {} if field.is_required is None and _may_be_empty(hint) else ...


def _hint(kind: object) -> object:
    if isinstance(kind, list):
        return GenericAlias(list, _hint(kind[0]))
    if not isinstance(kind, Mapping):
        return kind
    key = next(iter(kind), "")
    return schema_model(kind) if isinstance(key, str) else GenericAlias(dict, (key, _hint(kind[key])))


def _may_be_empty(hint: object) -> bool:
    if isinstance(hint, type) and issubclass(hint, BaseModel):
        return not any(field.is_required() for field in hint.model_fields.values())
    return hint is dict


def schema_values(config: object, in_class: bool = False) -> Any:
    """What `context.op_config` holds.

    As in Dagster, an optional entry that was not given is left out, and an enum in a class is its value.
    """
    if isinstance(config, list):
        return [schema_values(each, in_class) for each in config]
    if isinstance(config, dict):
        return {key: schema_values(each, in_class) for key, each in config.items()}
    if not isinstance(config, BaseModel):
        return config.value if in_class and isinstance(config, Enum) else config
    own = {
        field.alias or name: schema_values(getattr(config, name), not isinstance(config, _Schema))
        for name, field in type(config).model_fields.items()
        if name in config.model_fields_set or not (field.default_factory or OptionalEntry in field.metadata)
    }
    return own | (config.model_extra or {})
