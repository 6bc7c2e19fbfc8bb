"""Resource classes and functions. Unlike rivers' own, they take nothing from the environment unasked."""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import (
    contextmanager,
)
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Annotated, Any, TypedDict, TypeVar, Unpack, cast, overload

import rivers as rs
from pydantic import BaseModel
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from rivers_dagster.compat.resources.storage_folder import storage_folder
from rivers_dagster.compat.utilities import get_logger
from rivers_dagster.host.config import (
    Config,
    DeferredValue,
    from_run_config,
    launch_model,
    schema_model,
    schema_values,
    step_config,
)

_Fields = Mapping[str, object]
_Given = TypeVar("_Given")

ResourceDependency = Annotated[_Given, "resource"]
"""A field that is given a resource, and then holds what that resource yields."""


@dataclass(frozen=True)
class ResourceContext:
    """Dagster's `InitResourceContext`."""

    resource_config: Any = None
    resources: SimpleNamespace = field(default_factory=SimpleNamespace)
    run_id: str | None = None

    @property
    def log(self) -> logging.Logger:
        return get_logger("resources")

    @property
    def instance(self) -> SimpleNamespace:
        """Has only the folder of the default IO manager."""
        return SimpleNamespace(storage_directory=lambda: str(storage_folder()))


class Resource(Config, rs.Resource):
    """Unlike a plain `rs.Resource`, a field named `user` or `path` is not filled from `$USER` or `$PATH`."""

    model_config = SettingsConfigDict(extra="ignore", validate_default=False, case_sensitive=True)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        *_: object,
        **__: object,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return (init_settings,)

    @classmethod
    def configure_at_launch(cls, **given: object) -> "ResourceDefinition":
        """Its other fields come from the run config."""
        return PartialResource(cls, config=given)

    def setup_for_execution(self, context: ResourceContext) -> None:
        """Called before each step that uses the resource, or once in a run that is in process."""

    def teardown_after_execution(self, context: ResourceContext) -> None:
        """Called after each step that uses the resource, or at the end of a run that is in process."""

    @contextmanager
    def yield_for_execution(self, context: ResourceContext) -> Iterator[object]:
        self.setup_for_execution(context)
        try:
            yield self.create_resource(context)
        finally:
            self.teardown_after_execution(context)

    def create_resource(self, context: ResourceContext) -> object:
        """What a step is given."""
        return self


@dataclass(frozen=True, eq=False)
class ResourceDefinition(DeferredValue):
    """A resource that a function makes, or yields and then cleans up."""

    function: Callable[..., object]
    config_schema: Mapping[str, object] | None = None
    required_resource_keys: Collection[str] | None = None
    description: str | None = None
    config: object = None

    def configured(self, config: object) -> "ResourceDefinition":
        """As in Dagster, neither a run config nor a second call changes what has been configured."""
        return self if self.config is not None else replace(self, config=config)

    @cached_property
    def _model(self) -> type[BaseModel] | None:
        return schema_model(self.config_schema) if self.config_schema else None

    @property
    def config_model(self) -> type[BaseModel] | None:
        """What a run config's entry for it must fit."""
        return self._model if self.config is None else None

    def resource_config(self, run_config: object) -> object:
        given = run_config if self.config is None else self.config
        given = given(run_config) if callable(given) else given
        return schema_values(step_config(self._model, cast(_Fields, given), None)) if self._model else given


class PartialResource(ResourceDefinition):
    """What `configure_at_launch` returns. Its `function` is the class, and its `config` the fields given."""

    @property
    def config_model(self) -> type[BaseModel]:
        return launch_model(cast(type[Resource], self.function))

    def completed(self, run_config: Mapping[str, object] | None) -> Resource:
        kind = cast(type[Resource], self.function)
        return kind(**from_run_config(cast(_Fields, self.config), kind) | from_run_config(run_config, kind))


class _ResourceOptions(TypedDict, total=False):
    config_schema: Mapping[str, object] | None
    required_resource_keys: Collection[str] | None
    description: str | None


@overload
def resource(
    function: Callable[..., object], /, **options: Unpack[_ResourceOptions]
) -> ResourceDefinition: ...
@overload
def resource(
    **options: Unpack[_ResourceOptions],
) -> Callable[[Callable[..., object]], ResourceDefinition]: ...
def resource(function: Callable[..., object] | None = None, /, **options: Unpack[_ResourceOptions]) -> object:
    """Decorate a function that makes a resource or an IO manager."""
    return (
        ResourceDefinition(function, **options)
        if function
        else lambda function: ResourceDefinition(function, **options)
    )


def values_resource(**schema: object) -> ResourceDefinition:
    """A resource that is just its config."""
    return ResourceDefinition(lambda context: context.resource_config, schema)
