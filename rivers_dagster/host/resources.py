"""Resources that are set up for each step that uses them, and take nothing from the environment unasked."""

import inspect
import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any

import rivers as rs
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from rivers_dagster.errors import RiversDagsterError, did_you_mean
from rivers_dagster.host.config import (
    Config,
    ReadLater,
    from_run_config,
    resolved,
    schema_model,
    schema_values,
)


def get_logger(name: str | None = None) -> logging.Logger:
    """A logger whose records rivers keeps with the running step."""
    return logging.getLogger(f"code-repo.{name or 'project'}")


@dataclass(frozen=True)
class ResourceContext:
    resource_config: Any = None
    resources: SimpleNamespace = field(default_factory=SimpleNamespace)
    run_id: str | None = None

    @property
    def log(self) -> logging.Logger:
        return get_logger("resources")


class Resource(Config, rs.Resource):
    """Unlike a plain `rs.Resource`, a field named `user` or `path` is not filled from `$USER` or `$PATH`."""

    model_config = SettingsConfigDict(extra="ignore", validate_default=False, case_sensitive=True)

    @classmethod
    def settings_customise_sources(
        cls, settings_cls: type[BaseSettings], init_settings: PydanticBaseSettingsSource, *_: Any, **__: Any
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return (init_settings,)

    @classmethod
    def configure_at_launch(cls, **given: Any) -> "Provider":
        """Its other fields come from the run config."""

        def provide(context: ResourceContext) -> Iterator[Any]:
            made = cls(**{**given, **from_run_config(context.resource_config, cls)})
            with Pool({"made": made}).open(["made"], context.run_id) as opened:
                yield opened["made"]

        return Provider(provide)

    def setup_for_execution(self, context: ResourceContext) -> None:
        """Called before each step that uses the resource."""

    def teardown_after_execution(self, context: ResourceContext) -> None:
        """Called after each step that uses the resource."""

    @contextmanager
    def yield_for_execution(self, context: ResourceContext) -> Iterator[Any]:
        self.setup_for_execution(context)
        try:
            yield self
        finally:
            self.teardown_after_execution(context)

    def create_resource(self, context: ResourceContext) -> Any:
        """What a step is given."""
        return self


@dataclass(frozen=True, eq=False)
class Provider(ReadLater):
    """A resource that a function makes, or yields and then cleans up."""

    function: Callable[..., Any]
    config_schema: Mapping[str, Any] | None = None
    required_resource_keys: Collection[str] | None = None
    description: str | None = None
    config: Mapping[str, Any] | None = None

    def configured(self, config: Mapping[str, Any]) -> "Provider":
        return replace(self, config=config)


def resource(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Decorate a function that makes a resource or an IO manager."""
    return Provider(function, **options) if function else lambda function: Provider(function, **options)


def values_resource(**schema: Any) -> Provider:
    """A resource that is just its config."""
    return Provider(lambda context: context.resource_config, schema)


def on_context(opened: Any) -> Any:
    """What `context.resources` holds for a resource. Some put their client there, and not themselves."""
    make = getattr(type(opened), "get_object_to_set_on_execution_context", None)
    return make(opened) if make else opened


class ContextResources(SimpleNamespace):
    """`context.resources`, from the opened resources by key."""

    __slots__ = ("original_resource_dict",)

    def __init__(self, opened: Mapping[str, Any]) -> None:
        super().__init__(**{key: on_context(one) for key, one in opened.items()})
        self.original_resource_dict = opened

    def _asdict(self) -> dict[str, Any]:
        return dict(vars(self))


def survives_transport(value: object) -> bool:
    """Whether rivers can hold this resource itself: it copies resources to its workers as JSON."""
    if not isinstance(value, Resource):
        return isinstance(value, rs.Resource | rs.BaseIOHandler)
    kind = type(value)
    if any(getattr(kind, name) is not getattr(Resource, name) for name in ("__init__", "setup", "teardown")):
        return False
    try:
        return vars(kind.model_validate_json(value.model_dump_json(warnings="error"))) == vars(value)
    except (ValueError, TypeError):
        return False


@dataclass(frozen=True)
class Pool:
    """A project's resources by key."""

    definitions: Mapping[str, Any]

    def require(self, key: str, user: str) -> None:
        if key not in self.definitions:
            hint = did_you_mean(key, self.definitions)
            raise RiversDagsterError(f"{user} needs the resource {key!r}, which is not defined.{hint}")

    @contextmanager
    def open(
        self, keys: Iterable[str], run_id: str | None = None, configs: Mapping[str, Any] | None = None
    ) -> Iterator[dict[str, Any]]:
        """Set up these resources and those that they need. `configs` is a run config's `resources`."""
        with self.opening(run_id, configs) as opening:
            yield {key: opening.by_key(key) for key in keys}

    @contextmanager
    def opening(
        self, run_id: str | None = None, configs: Mapping[str, Any] | None = None
    ) -> Iterator["Opening"]:
        with ExitStack() as stack:
            yield Opening(self, stack, run_id, configs or {})


@dataclass
class Opening:
    """Sets each resource up once, when it is first asked for."""

    pool: Pool
    stack: ExitStack
    run_id: str | None
    configs: Mapping[str, Any]
    opened: dict[tuple[int, bool], Any] = field(default_factory=dict)

    def by_key(self, key: str) -> Any:
        self.pool.require(key, "A step")
        config = self.configs.get(key, {}).get("config")
        return self._open(self.pool.definitions[key], config)

    def _open(self, definition: Any, config: Mapping[str, Any] | None) -> Any:
        if not isinstance(definition, Resource | Provider):
            return definition
        which = id(definition), config is None  # a run config does not reach the copy that another holds
        if which not in self.opened:
            start = self._start if isinstance(definition, Resource) else self._call
            self.opened[which] = start(definition, config)
        return self.opened[which]

    def _start(self, definition: Any, config: Mapping[str, Any] | None) -> Any:
        copy = resolved(definition, config)
        for name in type(copy).model_fields.keys() & vars(copy).keys():
            vars(copy)[name] = self._open(getattr(copy, name), None)
        context = ResourceContext(dict(vars(copy)), run_id=self.run_id)
        return self._enter(copy.yield_for_execution(context)).create_resource(context)

    def _call(self, provider: Any, config: Mapping[str, Any] | None) -> Any:
        values = {**(provider.config or {}), **(config or {})}
        if provider.config_schema:
            model = schema_model(provider.config_schema)
            values = schema_values(model(**from_run_config(values, model)))
        keys = provider.required_resource_keys or ()
        needed = ContextResources({key: self.by_key(key) for key in keys})
        takes_context = bool(inspect.signature(provider.function).parameters)
        made = provider.function(*[ResourceContext(values, needed, self.run_id)] * takes_context)
        return self._enter(made) if inspect.isgeneratorfunction(inspect.unwrap(provider.function)) else made

    def _enter(self, made: Any) -> Any:
        """As in Dagster, a resource ends the same way whether or not its step failed."""
        if isinstance(made, AbstractContextManager):
            entered = made.__enter__()
            self.stack.callback(made.__exit__, None, None, None)
            return entered
        value = next(made)
        self.stack.callback(next, made, None)
        return value
