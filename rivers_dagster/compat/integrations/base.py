"""What the integrations share."""

from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, TypeVar, cast

from pydantic import Field
from pydantic_settings import SettingsConfigDict

from rivers_dagster.compat.resources.definitions import Resource, ResourceContext, ResourceDefinition
from rivers_dagster.host.config import from_run_config

Kind = TypeVar("Kind", bound="Integration")


class Integration(Resource):
    """Refuses a field that it does not have, and quotes no value in its errors."""

    model_config = SettingsConfigDict(extra="forbid", hide_input_in_errors=True)


def secret(default: Any = None) -> Any:
    """A field that stays plain text, and is in no repr or launch form. `...` makes it required."""
    return Field(default, repr=False, json_schema_extra={"writeOnly": True})


class _Quiet(ResourceDefinition):
    def __repr__(self) -> str:
        return f"<resource with {', '.join(cast(Iterable[str], self.config or ())) or 'no settings'}>"


def as_function(
    kind: type[Kind], make: Callable[[Kind, ResourceContext], Any], *keys: str
) -> ResourceDefinition:
    """The older form of a resource, which gets the fields of `kind` from `.configured` or a run config."""

    def provide(context: ResourceContext) -> Iterator[Any]:
        made = make(kind(**from_run_config(context.resource_config, kind)), context)
        yield from made if isinstance(made, Generator) else [made]

    return _Quiet(provide, required_resource_keys=keys)
