"""Setting resources up and tearing them down, for a step or for a whole run, as Dagster does."""

import asyncio
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    ContextDecorator,
    ExitStack,
    contextmanager,
)
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import TYPE_CHECKING, cast

import rivers as rs
from pydantic import BaseModel

from rivers_dagster.compat.resources.definitions import (
    PartialResource,
    Resource,
    ResourceContext,
    ResourceDefinition,
)
from rivers_dagster.compat.utilities import get_logger
from rivers_dagster.errors import RiversDagsterError, did_you_mean
from rivers_dagster.host.config import (
    EnvVar,
    resolved,
    schema_values,
)
from rivers_dagster.host.resources import on_context
from rivers_dagster.host.steps import run_resources

if TYPE_CHECKING:
    from rivers_dagster.compat.resources.io_managers import IOManager

ResourceConfigs = Mapping[str, Mapping[str, object]]
"""The `resources` section of a run config."""


class ContextResources(SimpleNamespace):
    """`context.resources`, from the opened resources by key."""

    __slots__ = ("original_resource_dict",)

    def __init__(self, opened: Mapping[str, object]) -> None:
        super().__init__(**{key: on_context(one) for key, one in opened.items()})
        self.original_resource_dict = opened

    def _asdict(self) -> dict[str, object]:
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
class ProjectResources:
    """A project's resources by key."""

    definitions: Mapping[str, object]

    def require(self, key: str, user: str) -> None:
        if key not in self.definitions:
            hint = did_you_mean(key, self.definitions)
            raise RiversDagsterError(f"{user} needs the resource {key!r}, which is not defined.{hint}")

    @contextmanager
    def open(
        self, keys: Iterable[str], run_id: str | None = None, configs: ResourceConfigs | None = None
    ) -> Iterator[dict[str, object]]:
        """Set up these resources and those that they need. `configs` is a run config's `resources`."""
        with self.opening(run_id, configs) as opening:
            yield opening.by_keys(keys)

    @contextmanager
    def opening(
        self, run_id: str | None = None, configs: ResourceConfigs | None = None
    ) -> Iterator["ResourceScope"]:
        if shared := run_resources.of_run(run_id):
            yield ResourceScope(self, shared.stack, run_id, configs or {}, shared.once("ported", dict))
            return
        with ExitStack() as stack:
            yield ResourceScope(self, stack, run_id, configs or {})


@dataclass
class ResourceScope:
    """The resources of one step, tick or in-process run. Each is set up when it is first asked for."""

    pool: ProjectResources
    stack: ExitStack
    run_id: str | None
    configs: ResourceConfigs
    opened: dict[str, object] = field(default_factory=dict)

    def by_key(self, key: str) -> object:
        if key not in self.opened:
            self.pool.require(key, "A step")
            config = self.configs.get(key, {}).get("config")
            self.opened[key] = self._set_up(self.pool.definitions[key], config)
        return self.opened[key]

    def io_manager(self, key: str) -> "IOManager":
        """Any object with its two methods will do, as in Dagster."""
        return cast("IOManager", self.by_key(key))

    def by_keys(self, keys: Iterable[str]) -> dict[str, object]:
        """Sets them up in Dagster's order: those that need no other first, and by key within a level."""
        keys, levels = list(keys), dict[str, int]()

        def level(key: str) -> int:
            if key not in levels:
                definition = self.pool.definitions.get(key)
                needed = (
                    definition.required_resource_keys if isinstance(definition, ResourceDefinition) else ()
                )
                levels[key] = 1 + max(map(level, needed or ()), default=0)
            return levels[key]

        for key in keys:
            level(key)
        for key in sorted(levels, key=lambda key: (levels[key], key)):
            self.by_key(key)
        return {key: self.opened[key] for key in keys}

    def _set_up(self, definition: object, config: object) -> object:
        fields = cast(Mapping[str, object] | None, config)  # only a function's config can be anything else
        if isinstance(definition, PartialResource):
            return self._set_up(definition.completed(fields), None)
        if isinstance(definition, ResourceDefinition):
            return self._call(definition, config)
        if not isinstance(definition, Resource):
            return definition
        copy = resolved(definition, fields)
        values = {name: getattr(copy, name) for name in type(copy).model_fields if name in vars(copy)}
        nested = {
            name: each for name, each in values.items() if isinstance(each, Resource | ResourceDefinition)
        }
        vars(copy).update({name: self._nested(each) for name, each in nested.items()})
        own = {name: each for name, each in schema_values(copy).items() if name not in nested}
        return self._enter(copy.yield_for_execution(ResourceContext(own, run_id=self.run_id)))

    def _nested(self, definition: Resource | ResourceDefinition) -> object:
        """One that still needs config is shared with its key in the project. Any other is a new instance."""
        if isinstance(definition, ResourceDefinition) and definition.config_model:
            for key, other in self.pool.definitions.items():
                if other is definition:
                    return self.by_key(key)
        return self._set_up(definition, None)

    def _call(self, definition: ResourceDefinition, config: object) -> object:
        needed = ContextResources({key: self.by_key(key) for key in definition.required_resource_keys or ()})
        context = ResourceContext(definition.resource_config(config), needed, self.run_id)
        made = definition.function(*[context] * bool(inspect.signature(definition.function).parameters))
        if isinstance(made, ContextDecorator):
            return self._enter(cast(AbstractContextManager[object], made))
        return self._enter(made) if inspect.isgenerator(made) else made

    def _enter(
        self, made: AbstractAsyncContextManager[object] | AbstractContextManager[object] | Iterator[object]
    ) -> object:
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
