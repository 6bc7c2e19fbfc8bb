"""The facts that are read alike from either engine's definitions."""

import json
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum
from typing import Any, get_args

from pydantic import BaseModel, SecretStr

from rivers_dagster.engines.importing import is_user_file
from rivers_dagster.launch.secrets import is_secret_field
from rivers_dagster.verification.rehearsal.model import Aspect, Facts
from rivers_dagster.verification.values import Text, field_value, plain

NESTED = "nested classes"
"""Among a model's defaults, those of the models that its fields hold."""
_OWN_TAGS = ("rivers-dagster/", "rivers/", ".dagster/", "dagster/kind/", "dagster/partition/")
_TICK_TAGS = (
    "sensor_name",
    "schedule_name",
    "scheduled_execution_time",
    "run_key",
    "partition",
    "partition_set",
)


def tags_of(tags: Mapping[str, object] | None) -> dict[str, str]:
    """Without those that an engine adds."""
    return {
        str(name): str.__str__(value) if isinstance(value, str) else json.dumps(value, default=str)
        for name, value in (tags or {}).items()
        if not name.startswith(_OWN_TAGS) and name.removeprefix("dagster/") not in _TICK_TAGS
    }


def backfill_policy(is_single_run: bool) -> str | None:
    return "single run" if is_single_run else None


def metadata_of(metadata: Mapping[str, object]) -> dict[str, object]:
    """The entries of an asset's definition that are plain text or numbers."""
    return {
        name: value
        for name, value in metadata.items()
        if type(value) in (str, int, float, bool) and not name.startswith(("dagster", "rivers"))
    }


def config_value(value: object) -> object:
    """As a run config spells it. An entry that is None is the same as none."""
    if isinstance(value, BaseModel) and type(value).model_fields:
        declared = type(value).model_fields
        value = {
            declared[name].alias or name: field_value(value, name) for name in declared if name in vars(value)
        }
    if isinstance(value, Mapping):
        return {str(name): config_value(each) for name, each in value.items() if each is not None}
    if isinstance(value, list | tuple):
        return list(map(config_value, value))
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, float) and value.is_integer():
        return int(value)
    is_data = value is None or isinstance(value, str | int | float) or hasattr(value, "get_secret_value")
    return plain(value) if is_data else Text("an object")


def model_defaults(model: type[BaseModel] | None, is_schema: bool = False) -> object:
    """`is_schema` if the model was made from a `config_schema`."""
    if model is None:
        return {}
    if is_schema:
        return schema_defaults(_own_defaults(model))
    nested = {each.__name__: _own_defaults(each) for each in _models_in(model, {model})}
    return config_value({**_own_defaults(model), NESTED: nested or None})


def schema_defaults(defaults: Mapping[str, object]) -> object:
    """Without sections, whose defaults the two sides work out at different times."""
    values = {name: config_value(each) for name, each in defaults.items() if each is not None}
    return {name: each for name, each in values.items() if not isinstance(each, dict)}


def _own_defaults(model: type[BaseModel]) -> dict[str, object]:
    defaults: dict[str, object] = {}
    for name, field in model.model_fields.items():
        with suppress(Exception):  # a factory may need the other fields, or the environment
            if not field.is_required():
                value = field.get_default(call_default_factory=True)
                is_secret = type(value) is str and is_secret_field(field)
                defaults[field.alias or name] = SecretStr(value) if is_secret else value
    return defaults


def _models_in(model: type[BaseModel], seen: set[type]) -> Iterator[type[BaseModel]]:
    pending: list[object] = [field.annotation for field in model.model_fields.values()]
    while pending:
        pending += get_args(each := pending.pop())
        if isinstance(each, type) and issubclass(each, BaseModel) and each not in seen:
            seen.add(each)
            yield each
            yield from _models_in(each, seen)


def resource_facts(resource: object, is_original: bool) -> Facts:
    """A library's class has a counterpart with other defaults, so of it only what was set is compared."""
    if not isinstance(resource, BaseModel):
        return {}
    kind = type(resource)
    is_own = _is_own(kind)
    names = (
        name for name in kind.model_fields if is_own or not is_original or name in resource.model_fields_set
    )
    values: dict[str, Any] = {name: field_value(resource, name) for name in names if name in vars(resource)}
    # A nested resource may be a function or a partly configured class on one side.
    given = {name: config_value(each) for name, each in values.items() if not _is_resource(each)}
    return {Aspect.FIELDS: given, Aspect.DEFAULTS: model_defaults(kind)} | (
        {Aspect.CLASS: kind.__name__} if is_own else {}
    )


def _is_own(kind: type) -> bool:

    file = getattr(sys.modules.get(kind.__module__), "__file__", None) or "<"
    return is_user_file(file) and ".compat." not in kind.__module__


def _is_resource(value: object) -> bool:
    return any("Resource" in each.__name__ or each.__name__ == "Provider" for each in type(value).__mro__)


def request_facts(
    job: object,
    assets: object,
    partition: str | None,
    run_key: str | None,
    tags: Mapping[str, object],
    run_config: object,
) -> dict[str, object]:
    return {
        "job": job,
        "assets": assets,
        "partition": None if partition is None else str.__str__(partition),
        "run key": None if run_key is None else str.__str__(run_key),
        "tags": tags_of(tags),
        "run config": config_value(run_config or {}),
    }
