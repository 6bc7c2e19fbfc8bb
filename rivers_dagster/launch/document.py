"""rivers' launch document."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt
from pydantic_core import PydanticSerializationError, to_jsonable_python

from rivers_dagster.launch.models import form_of
from rivers_dagster.launch.problems import INVALID, LaunchError, Path, Problem
from rivers_dagster.launch.secrets import SECRET_TYPES
from rivers_dagster.launch.value_checks import check

MAX_DEPTH = 64


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True, defer_build=True)


class AssetLaunch(_Part):
    config: dict[str, Any] = Field({}, description="Values for the config class.")
    metadata: dict[str, str] = Field({}, description="Keys added to or replacing the asset's metadata.")


class Execution(_Part):
    executor: Literal["in_process", "parallel"] | None = Field(None, description="The run's executor.")
    max_workers: PositiveInt | None = Field(None, description="Steps that run at once, for parallel.")
    max_async_concurrent: PositiveInt | None = Field(None, description="Async steps at once, for parallel.")


class LaunchDocument(_Part):
    """How one run departs from the definitions. What is absent stays as defined."""

    assets: dict[str, AssetLaunch] = Field({}, description="By the name of an asset, a task or graph/task.")
    resources: dict[str, dict[str, Any]] = Field({}, description="Values that a resource is rebuilt with.")
    execution: Execution = Field(default_factory=Execution.model_construct)


def check_outline(document: Any) -> Iterator[Problem]:
    """What is wrong with a plain document whatever the definitions are."""
    problems = list(check(form_of(LaunchDocument), document, ()))
    yield from problems
    if any(problem.path[:1] in ((), ("execution",)) for problem in problems):
        return
    execution = document.get("execution", {})
    for name in ("max_workers", "max_async_concurrent"):
        if execution.get(name) is None:
            continue
        if execution[name] < 1:
            yield Problem(INVALID, ("execution", name), "Expected a positive integer.")
        elif execution.get("executor") != "parallel":
            yield Problem(INVALID, ("execution", name), 'Applies only with "executor": "parallel".')


def plain(value: object, path: Path = ()) -> Any:
    """A copy of `value` as plain JSON, as rivers would encode it, except that a secret stays its value."""
    if len(path) > MAX_DEPTH:
        raise LaunchError([Problem(INVALID, path[:4], f"Nested more than {MAX_DEPTH} levels deep.")])
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, Enum):
        return plain(value.value, path)
    if isinstance(value, SECRET_TYPES):
        return plain(value.get_secret_value(), path)
    if name := getattr(value, "env_var_name", None):
        return {"env": name}
    if isinstance(value, BaseModel):
        return plain(value.model_dump(by_alias=True, round_trip=True), path)
    if is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        keys = [key if type(key) is str else next(iter(_encoded({key: 0}, path))) for key in value]
        return {key: plain(part, (*path, key)) for key, part in zip(keys, value.values(), strict=True)}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item, (*path, index)) for index, item in enumerate(value)]
    encoded = _encoded(value, path)
    return str.__str__(encoded[:]) if isinstance(encoded, str) else encoded


def _encoded(value: object, path: Path) -> Any:
    try:
        return to_jsonable_python(value)
    except (PydanticSerializationError, TypeError, UnicodeError):
        message = f"A value of type {type(value).__name__} cannot be written as JSON."
    raise LaunchError([Problem(INVALID, path, message)])
