"""The Jinja templates in a component's YAML file, and the variables that they can use."""

import datetime
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self, TypeVar, overload

from jinja2 import TemplateError, Undefined
from jinja2.nativetypes import NativeTemplate

from rivers_dagster.compat.partitions import constructors
from rivers_dagster.compat.utilities import FreshnessPolicy
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.automation.conditions import DagsterCondition

Function = TypeVar("Function", bound=Callable[..., object])

_compiled = cache(NativeTemplate)


class _Environment:
    """`env.NAME` is None if the variable is not set. `env("NAME")` is then an error."""

    def __call__(self, key: str, default: object = ...) -> object:
        if key not in os.environ and default is ...:
            raise RiversDagsterError(f"The environment variable {key} is not set.")
        return os.getenv(key, default)

    def __getattr__(self, name: str) -> str | None:
        if name.startswith(("jinja", "__")):
            raise AttributeError(name)
        return os.getenv(name)


DEFAULT_SCOPE: Mapping[str, object] = {
    "env": _Environment(),
    "datetime": SimpleNamespace(datetime=datetime.datetime, timedelta=datetime.timedelta),
    "automation_condition": DagsterCondition,
    "dg": SimpleNamespace(
        AutomationCondition=DagsterCondition,
        FreshnessPolicy=FreshnessPolicy,
        HourlyPartitionsDefinition=constructors.hourly_partitions,
        DailyPartitionsDefinition=constructors.daily_partitions,
        WeeklyPartitionsDefinition=constructors.weekly_partitions,
        MonthlyPartitionsDefinition=constructors.monthly_partitions,
        StaticPartitionsDefinition=constructors.static_partitions,
    ),
}


@dataclass(frozen=True)
class ResolutionContext:
    folder: Path
    """That of the YAML file."""
    package: str
    """The folder's dotted name."""
    scope: Mapping[str, object] = field(default_factory=lambda: DEFAULT_SCOPE)

    def with_scope(self, **variables: object) -> Self:
        return replace(self, scope={**self.scope, **variables})

    def at_path(self, path_part: str | int) -> Self:
        """Dagster keeps the path for its error messages. Those of the port quote the template."""
        return self

    def resolve_source_relative_path(self, value: str | Path) -> Path:
        return (self.folder / value).resolve()

    def absolute_name(self, dotted: str) -> str:
        """A name that starts with a dot is relative to the YAML file's folder."""
        return self.package + dotted if dotted.startswith(".") else dotted

    def resolve_value(self, val: object, as_type: object = None) -> Any:
        """Renders each text in the value. As in Dagster, one that reads as a literal becomes that value."""
        if isinstance(val, dict):
            return {name: self.resolve_value(one) for name, one in val.items()}
        if isinstance(val, list | tuple):
            return type(val)(map(self.resolve_value, val))
        if not (isinstance(val, str) and val):
            return val
        try:
            rendered = _compiled(val).render(self.scope)
        except TemplateError as error:
            raise RiversDagsterError(f"The template {val!r} in {self.folder} fails: {error}") from error
        if isinstance(rendered, Undefined):
            raise RiversDagsterError(f"The template {val!r} in {self.folder} gives no value.")
        return rendered


@overload
def template_var(fn: Function) -> Function: ...
@overload
def template_var() -> Callable[[Function], Function]: ...
def template_var(fn: Function | None = None) -> Function | Callable[[Function], Function]:
    """Marks a function whose result templates can use under its name."""

    def mark(function: Function) -> Function:
        vars(function)["is_template_var"] = True
        return function

    return mark(fn) if fn else mark


def template_vars(namespace: Mapping[str, object]) -> dict[str, Callable[..., object]]:
    """The marked functions of a module, or the marked static methods of a class."""
    members = {
        name: one.__func__ if isinstance(one, staticmethod) else one for name, one in namespace.items()
    }
    return {
        name: one
        for name, one in members.items()
        if callable(one) and getattr(one, "__dict__", {}).get("is_template_var")
    }
