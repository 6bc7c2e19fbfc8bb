"""Resources with Dagster's lifecycle: each step that uses one sets up, and tears down, its own instance."""

import asyncio
import inspect
import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    ContextDecorator,
    ExitStack,
    contextmanager,
)
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any, cast

import rivers as rs
from pydantic import BaseModel
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from rivers_dagster.errors import RiversDagsterError, did_you_mean
from rivers_dagster.host.config import (
    Config,
    DeferredValue,
    EnvVar,
    from_run_config,
    launch_model,
    resolved,
    schema_model,
    schema_values,
    step_config,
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
        return PartialResource(cls, config=given)

    def setup_for_execution(self, context: ResourceContext) -> None:
        """Called before each step that uses the resource."""

    def teardown_after_execution(self, context: ResourceContext) -> None:
        """Called after each step that uses the resource."""

    @contextmanager
    def yield_for_execution(self, context: ResourceContext) -> Iterator[Any]:
        self.setup_for_execution(context)
        try:
            yield self.create_resource(context)
        finally:
            self.teardown_after_execution(context)

    def create_resource(self, context: ResourceContext) -> Any:
        """What a step is given."""
        return self


@dataclass(frozen=True, eq=False)
class Provider(DeferredValue):
    """A resource that a function makes, or yields and then cleans up."""

    function: Callable[..., Any]
    config_schema: Mapping[str, Any] | None = None
    required_resource_keys: Collection[str] | None = None
    description: str | None = None
    config: Any = None

    def configured(self, config: object) -> "Provider":
        """As in Dagster, neither a run config nor a second call changes what has been configured."""
        return self if self.config is not None else replace(self, config=config)

    @cached_property
    def _model(self) -> type[BaseModel] | None:
        return schema_model(self.config_schema) if self.config_schema else None

    @property
    def config_model(self) -> type[BaseModel] | None:
        """What a run config's entry for it must fit."""
        return self._model if self.config is None else None

    def resource_config(self, run_config: Any) -> Any:
        given = run_config if self.config is None else self.config
        given = given(run_config) if callable(given) else given
        return schema_values(step_config(self._model, given, None)) if self._model else given


class PartialResource(Provider):
    """What `configure_at_launch` returns. Its `function` is the class, and its `config` the fields given."""

    @property
    def config_model(self) -> type[BaseModel]:
        return launch_model(cast(type[Resource], self.function))

    def completed(self, run_config: Mapping[str, object] | None) -> Resource:
        kind = cast(type[Resource], self.function)
        return kind(**from_run_config(self.config, kind) | from_run_config(run_config, kind))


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
        copy = kind.model_validate_json(value.model_dump_json(warnings="error"))
        return _contents(copy) == _contents(value)
    except (ValueError, TypeError):
        return False


def _contents(value: object) -> object:
    """For comparing, where an `EnvVar` must differ from its text."""
    if isinstance(value, BaseModel):
        return type(value), _contents(vars(value) | (value.model_extra or {}))
    if isinstance(value, dict):
        return {key: _contents(each) for key, each in value.items()}
    return list(map(_contents, value)) if isinstance(value, list) else (isinstance(value, EnvVar), value)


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
            yield {key: opening.by_key(key) for key in sorted(keys)}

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
    opened: dict[str, Any] = field(default_factory=dict)

    def by_key(self, key: str) -> Any:
        if key not in self.opened:
            self.pool.require(key, "A step")
            config = self.configs.get(key, {}).get("config")
            self.opened[key] = self._set_up(self.pool.definitions[key], config)
        return self.opened[key]

    def _set_up(self, definition: object, config: Any) -> Any:
        if isinstance(definition, PartialResource):
            return self._set_up(definition.completed(config), None)
        if isinstance(definition, Provider):
            return self._call(definition, config)
        if not isinstance(definition, Resource):
            return definition
        copy = resolved(definition, config)
        fields = {name: getattr(copy, name) for name in type(copy).model_fields if name in vars(copy)}
        nested = {name: each for name, each in fields.items() if isinstance(each, Resource | Provider)}
        vars(copy).update({name: self._nested(each) for name, each in nested.items()})
        own = {name: each for name, each in schema_values(copy).items() if name not in nested}
        return self._enter(copy.yield_for_execution(ResourceContext(own, run_id=self.run_id)))

    def _nested(self, definition: Resource | Provider) -> Any:
        """One that still needs config is shared with its key in the project. Any other is a new instance."""
        if isinstance(definition, Provider) and definition.config_model:
            for key, other in self.pool.definitions.items():
                if other is definition:
                    return self.by_key(key)
        return self._set_up(definition, None)

    def _call(self, provider: Provider, config: object) -> Any:
        needed = ContextResources({key: self.by_key(key) for key in provider.required_resource_keys or ()})
        context = ResourceContext(provider.resource_config(config), needed, self.run_id)
        made = provider.function(*[context] * bool(inspect.signature(provider.function).parameters))
        return self._enter(made) if inspect.isgenerator(made) or isinstance(made, ContextDecorator) else made

    def _enter(self, made: Any) -> Any:
        """As in Dagster, a resource ends the same way whether or not its step failed."""
        if isinstance(made, AbstractAsyncContextManager):
            loop = self.stack.enter_context(asyncio.Runner()).get_loop()
            value = loop.run_until_complete(made.__aenter__())
            self.stack.callback(_tear_down, lambda: loop.run_until_complete(made.__aexit__(None, None, None)))
        elif isinstance(made, AbstractContextManager):
            value = made.__enter__()
            self.stack.callback(_tear_down, lambda: made.__exit__(None, None, None))
        else:
            value = next(made)
            self.stack.callback(_tear_down, lambda: next(made, None))
        return value


def _tear_down(end: Callable[[], object]) -> None:
    """As in Dagster, an error here is logged, and does not fail a step whose work is done."""
    try:
        end()
    except Exception:
        get_logger("resources").exception("The teardown of a resource failed.")
