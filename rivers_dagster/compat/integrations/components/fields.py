"""From the attributes in a YAML file to the fields of a class: first validated as written, then resolved."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache, reduce
from operator import or_
from types import GenericAlias, NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Self, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, GetCoreSchemaHandler, create_model
from pydantic_core import core_schema

from rivers_dagster.compat.integrations.components.templates import ResolutionContext
from rivers_dagster.errors import RiversDagsterError

Resolve = Callable[[ResolutionContext, Any], object]


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", arbitrary_types_allowed=True, hide_input_in_errors=True)


@dataclass(frozen=True, eq=False)
class Resolver:
    """In a field's `Annotated` type, says how the value in the file becomes the field's."""

    fn: Resolve
    _: KW_ONLY
    model_field_name: str | None = None
    model_field_type: Any = None
    inject_before_resolve: bool = True
    """Whether text is rendered first. If it then is no text, `fn` is not called."""
    description: str | None = None
    examples: Sequence[object] | None = None
    json_schema_extra: Mapping[str, object] | None = None
    takes_model: bool = False
    """`fn` gets all of the attributes."""

    @staticmethod
    def default(**options: Any) -> "Resolver":
        return Resolver(ResolutionContext.resolve_value, inject_before_resolve=False, **options)

    @staticmethod
    def passthrough(description: str | None = None, examples: Sequence[object] | None = None) -> "Resolver":
        return Resolver(lambda context, value: value, inject_before_resolve=False)

    @staticmethod
    def from_model(fn: Resolve, **options: Any) -> "Resolver":
        return Resolver(fn, takes_model=True, **options)

    @property
    def is_default(self) -> bool:
        return self.fn is ResolutionContext.resolve_value

    def execute(self, context: ResolutionContext, model: BaseModel, field_name: str) -> object:
        if self.takes_model:
            return self.fn(context, model)
        value = getattr(model, self.model_field_name or field_name)
        if self.inject_before_resolve and isinstance(value, str):
            value = context.resolve_value(value)
            if not isinstance(value, str):
                return value
        return self.fn(context, value)

    def __get_pydantic_core_schema__(
        self, source: object, handler: GetCoreSchemaHandler
    ) -> core_schema.CoreSchema:
        """pydantic knows none of rivers' classes, which such a field may hold."""
        return core_schema.any_schema() if self.model_field_type else handler(source)


class Resolvable:
    """A dataclass, a pydantic model or a class with a typed `__init__`, whose fields a YAML file sets."""

    @classmethod
    def model(cls) -> type[BaseModel]:
        """The attributes as they are written. Each may be a template."""
        owner: type = cls
        return _model_of(owner)

    @classmethod
    def resolve_from_model(cls, context: ResolutionContext, model: BaseModel) -> Self:
        return cls(**resolve_fields(model, cls, context))


class _Field(NamedTuple):
    annotation: object
    default: object
    """`...` if it is required."""
    alias: str | None = None


def resolve_fields(model: BaseModel, resolved_cls: type, context: ResolutionContext) -> dict[str, Any]:
    """Those that the file sets."""
    return {
        _fields(resolved_cls)[name].alias or name: resolver.execute(context, model, name)
        for name, resolver in _resolvers(resolved_cls).items()
        if (resolver.model_field_name or name) in model.model_fields_set
    }


@cache
def _fields(owner: type) -> dict[str, _Field]:
    if issubclass(owner, BaseModel):
        return {
            name: _Field(one.rebuild_annotation(), ... if one.is_required() else one.default, one.alias)
            for name, one in owner.model_fields.items()
        }
    if dataclasses.is_dataclass(owner):
        return {
            one.name: _Field(one.type, ... if one.default is one.default_factory else one.default)
            for one in dataclasses.fields(owner)
        }
    return {
        name: _Field(one.annotation, ... if one.default is one.empty else one.default)
        for name, one in inspect.signature(owner).parameters.items()
        if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
    }


@cache
def _resolvers(owner: type) -> dict[str, Resolver]:
    return {name: _resolver_of(one.annotation) for name, one in _fields(owner).items()}


@cache
def _model_of(owner: type) -> type[BaseModel]:
    written: dict[str, Any] = {}
    for name, resolver in _resolvers(owner).items():
        _, default, alias = _fields(owner)[name]
        default = default if default is ... or isinstance(default, int | float | str) else None
        kind = _either([resolver.model_field_type, str])
        written[resolver.model_field_name or name] = kind, Field(default, alias=alias)
    return create_model(f"{owner.__name__}Model", __base__=Model, **written)


def _resolver_of(annotation: Any) -> Resolver:
    """Its `model_field_type` is always set."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        inner, own = _resolver_of(arguments[0]), [one for one in arguments if isinstance(one, Resolver)]
        if not own or (own[0].is_default and not inner.is_default):
            return inner
        return replace(own[0], model_field_type=own[0].model_field_type or arguments[0])
    if origin is None and isinstance(annotation, type) and issubclass(annotation, Resolvable):
        return Resolver(annotation.resolve_from_model, model_field_type=annotation.model())
    members = [_resolver_of(one) for one in arguments if one not in (NoneType, ...)]
    if origin in (Union, UnionType) and members and not all(map(_is_plain, members, arguments)):
        return _union(members, is_optional=NoneType in arguments)
    if origin in (list, tuple, Sequence) and members and not _is_plain(item := members[0], arguments[0]):
        return replace(
            item,
            fn=lambda context, values: [item.fn(context, one) for one in values],
            model_field_type=GenericAlias(tuple, (item.model_field_type, ...)),
        )
    if origin is dict and members and not _is_plain(entry := members[-1], arguments[-1]):
        return replace(
            entry,
            fn=lambda context, values: {name: entry.fn(context, one) for name, one in values.items()},
            model_field_type=GenericAlias(dict, (str, entry.model_field_type)),
        )
    return Resolver.default(model_field_type=annotation)


def _is_plain(resolver: Resolver, annotation: object) -> bool:
    return resolver.is_default and resolver.model_field_type == annotation


def _union(members: Sequence[Resolver], is_optional: bool) -> Resolver:
    def resolve(context: ResolutionContext, value: object) -> object:
        """By the first member that takes the value. Plain ones take any, so they come last."""
        errors = []
        for member in sorted(members, key=lambda one: one.is_default):
            try:
                if (result := member.fn(context, value)) is not None:
                    return result
            except Exception as error:
                errors.append(error)
        raise RiversDagsterError(f"A value in {context.folder} fits none of its field's types: {errors}")

    only = members[0] if len(members) == 1 else Resolver(resolve)
    return Resolver(
        lambda context, value: None if value is None else only.fn(context, value),
        model_field_type=_either([*(one.model_field_type for one in members), *[None] * is_optional]),
        inject_before_resolve=only.inject_before_resolve,
    )


def _either(kinds: Sequence[Any]) -> object:
    return reduce(or_, kinds)
