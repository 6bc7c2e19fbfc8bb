"""Config classes and resources that stay pydantic models, as Dagster's take fewer types and sources."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar

import dagster as dg
from pydantic import BaseModel, ValidationError
from pydantic_settings import BaseSettings

from rivers_dagster.dagster_compat.io_managers import io_manager
from rivers_dagster.engines.importing import describe
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.launch.dagster_fields import dagster_type
from rivers_dagster.launch.forms import overriding
from rivers_dagster.launch.models import form_of, merged

Model = TypeVar("Model", bound=BaseModel)


class Resource(BaseSettings):
    """A resource whose fields, as those of `rivers.Resource`, may come from the environment."""

    def setup(self) -> None:
        """Called in each process of a run, before the first step that uses the resource."""

    def teardown(self) -> None:
        """Called when that process is done with it."""


def resources(by_key: Mapping[str, Any] | None) -> dict[str, Any]:
    return {key: _definition(value) for key, value in (by_key or {}).items()}


def config_schema(model: type[BaseModel]) -> dict[str, Any]:
    """The model's fields without defaults, which would override the environment and show in the UI."""
    return dict(dagster_type(form_of(model)).fields)


def config(context: dg.AssetExecutionContext, model: type[Model]) -> Model:
    return _build(model, context.op_execution_context.op_config or {})


def _definition(value: Any) -> Any:
    if isinstance(value, Resource):
        return overridable(value, _running)
    return io_manager(value) if hasattr(value, "handle_output") else value


@contextmanager
def _running(resource: Resource) -> Iterator[None]:
    resource.setup()
    try:
        yield
    finally:
        resource.teardown()


def overridable(
    value: Model, opening: Callable[[Model], AbstractContextManager[object]]
) -> dg.ResourceDefinition:
    """A resource that is rebuilt for a run whose config changes it."""

    def started(context: dg.InitResourceContext) -> Iterator[Model]:
        changes = context.resource_config
        resource = _build(type(value), merged(value, changes)) if changes else value
        with opening(resource):
            yield resource

    return dg.ResourceDefinition(started, dagster_type(overriding(form_of(type(value), False))))


def _build(model: type[Model], values: Mapping[str, Any]) -> Model:
    try:
        return model(**values)
    except ValidationError as error:
        message = describe(error)
    # Raised out here, because Dagster logs an error's context too, and pydantic's quotes secrets.
    raise RiversDagsterError(message)
