"""An op: a function with named inputs and outputs, and one attempt at running it."""

import inspect
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, get_args, get_origin

import rivers as rs
from pydantic import BaseModel

from rivers_dagster.compat.definitions.declarations import Nothing as Nothing
from rivers_dagster.compat.definitions.nodes import CONTEXT_NAMES, hints_of, is_step_config, value_hint
from rivers_dagster.compat.execution.context import AssetContext, LoggedEvent
from rivers_dagster.compat.execution.functions import awaited
from rivers_dagster.compat.execution.type_checks import check_type
from rivers_dagster.compat.ops.graphs import Invocation, is_composing
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.config import schema_model
from rivers_dagster.host.metadata import metadata as typed_metadata
from rivers_dagster.host.steps.errors import FinalFailure

NO_DEFAULT: object = inspect.Parameter.empty


@dataclass(frozen=True)
class OpIn:
    dagster_type: object = None
    description: str | None = None
    default_value: object = NO_DEFAULT
    metadata: Mapping[str, object] | None = None


@dataclass(frozen=True)
class OpOut:
    dagster_type: object = None
    description: str | None = None
    is_required: bool = True
    io_manager_key: str | None = None
    metadata: Mapping[str, object] | None = None


class DynamicOut(OpOut):
    """An output of any number of values, each under a mapping key."""


@dataclass(frozen=True)
class DynamicOutput:
    value: Any
    mapping_key: str
    output_name: str = "result"
    metadata: Mapping[str, object] | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.mapping_key, str) and re.fullmatch(r"\w+", self.mapping_key, re.ASCII)):
            raise RiversDagsterError(f"A mapping key is letters, digits and _, and not {self.mapping_key!r}.")

    def __class_getitem__(cls, value_type: object) -> type["DynamicOutput"]:
        return cls


class OpOutput(NamedTuple):
    name: str
    value: Any
    metadata: Mapping[str, Any]
    mapping_key: str | None = None
    data_version: str | None = None
    tags: list[str] | None = None


@dataclass
class OpContext(AssetContext):
    mapping_key: str | None = None

    def get_mapping_key(self) -> str | None:
        return self.mapping_key

    def add_output_metadata(self, metadata: Mapping[str, object], output_name: str | None = None) -> None:
        self.added_metadata.setdefault(output_name or "", {}).update(typed_metadata(metadata))


@dataclass(frozen=True)
class Op:
    function: Callable[..., object]
    _: KW_ONLY
    name: str
    description: str | None = None
    ins: Mapping[str, OpIn] = field(default_factory=dict)
    out: OpOut | Mapping[str, OpOut] | None = None
    config_schema: Mapping[str, object] | None = None
    required_resource_keys: Collection[str] = ()
    retry_policy: rs.RetryPolicy | None = None
    tags: Mapping[str, object] | None = None
    code_version: str | None = None
    pool: str | None = None
    """The step that runs the op's graph holds it throughout."""
    fixed_config: Mapping[str, object] | None = None

    def __call__(self, *inputs: Any, **named: Any) -> Any:
        return (Invocation(self) if is_composing() else self.function)(*inputs, **named)

    def alias(self, name: str) -> Invocation:
        return Invocation(self, name)

    def configured(self, config_or_config_fn: Mapping[str, object], name: str, **labels: str) -> "Op":
        return replace(self, name=name, fixed_config=config_or_config_fn)

    def with_hooks(self, hook_defs: Collection[rs.Hook]) -> Invocation:
        return Invocation(self, hooks=hook_defs)

    def with_retry_policy(self, retry_policy: rs.RetryPolicy) -> Invocation:
        return Invocation(self, retry_policy=retry_policy)

    @cached_property
    def outputs(self) -> Mapping[str, OpOut]:
        if isinstance(self.out, Mapping):
            return self.out
        is_dynamic = DynamicOutput in get_args(hints_of(self.function).get("return"))[:1]
        return {"result": self.out or (DynamicOut() if is_dynamic else OpOut())}

    @property
    def config_model(self) -> type[BaseModel] | None:
        if self._takes_config:
            model: type[BaseModel] = hints_of(self.function)["config"]
            return model
        return schema_model(self.config_schema) if self.config_schema else None

    @property
    def _takes_config(self) -> bool:
        return is_step_config(hints_of(self.function).get("config"))

    @property
    def _takes_context(self) -> bool:
        return next(iter(inspect.signature(self.function).parameters), None) in CONTEXT_NAMES

    def parameters(self) -> dict[str, Any]:
        """Those that take an input or a resource, each with its default."""
        written = list(inspect.signature(self.function).parameters.values())[self._takes_context :]
        return {
            one.name: one.default
            for one in written
            if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
            if one.name != "config" or not self._takes_config
        }

    def input_type(self, name: str) -> object:
        return self.ins.get(name, OpIn()).dagster_type or hints_of(self.function).get(name, Any)

    def run(
        self, context: OpContext, inputs: Mapping[str, object], resources: Mapping[str, object]
    ) -> Iterator[OpOutput]:
        """Each output as the function gives it."""
        for name, value in inputs.items():
            check_type(value, self.input_type(name), f"The input {name!r} of {self.name}")
        arguments = {**inputs, **resources, **({"config": context.config} if self._takes_config else {})}
        given: set[tuple[str, str | None]] = set()
        returned = awaited(self.function(*[context] * self._takes_context, **arguments))
        for output in (
            self._yielded(returned, context) if inspect.isgenerator(returned) else self._returned(returned)
        ):
            name = output.name
            if name not in self.outputs or (name, output.mapping_key) in given:
                raise FinalFailure(f"{self.name} gave the output {name!r} twice, or does not declare it")
            if isinstance(self.outputs[name], DynamicOut) is (output.mapping_key is None):
                raise FinalFailure(
                    f"{self.name} must give a DynamicOutput for a DynamicOut, and for no other"
                )
            given.add((name, output.mapping_key))
            hint = self.output_type(name)
            check_type(output.value, None if hint is Nothing else hint, f"The output {name!r} of {self.name}")
            added = context.added_metadata
            yield output._replace(metadata={**output.metadata, **added.get("", {}), **added.get(name, {})})
        for name, out in self.outputs.items():
            if (name, None) not in given and out.is_required and not isinstance(out, DynamicOut):
                if self.output_type(name) is not Nothing:
                    raise FinalFailure(f"{self.name} did not produce the output {name!r}")
                yield OpOutput(name, None, {})

    def output_type(self, name: str) -> object:
        if isinstance(out := self.outputs[name], DynamicOut):
            return out.dagster_type or Any
        hint = hints_of(self.function).get("return", Any)
        if len(self.outputs) > 1:
            parts = get_args(hint) if get_origin(hint) is tuple else ()
            hint = dict(zip(self.outputs, parts, strict=False)).get(name, Any)
        return out.dagster_type or value_hint(hint) or Nothing

    def _yielded(self, items: Iterator[object], context: OpContext) -> Iterator[OpOutput]:
        for item in items:
            if isinstance(item, LoggedEvent):
                context.log_event(item)
            elif isinstance(item, rs.Output | DynamicOutput):
                yield _output(item.output_name or "result", item)
            else:
                raise FinalFailure(f"{self.name} yielded {item!r:.80}, which is not an Output")

    def _returned(self, returned: object) -> Iterator[OpOutput]:
        if len(self.outputs) == 1:
            returned = (returned,)
        elif returned is None:
            return
        elif not isinstance(returned, tuple) or len(returned) != len(self.outputs):
            raise FinalFailure(f"{self.name} has {len(self.outputs)} outputs, so it must return as many")
        for (name, out), item in zip(self.outputs.items(), returned, strict=True):
            if isinstance(item, rs.Output) and item.output_name not in (None, "result", name):
                raise FinalFailure(f"{self.name} returned {item.output_name!r} in the place of {name!r}")
            is_several = isinstance(out, DynamicOut) and isinstance(item, list)
            yield from (_output(name, each) for each in (item if is_several else [item]))


def _output(name: str, item: object) -> OpOutput:
    if isinstance(item, DynamicOutput):
        return OpOutput(name, item.value, typed_metadata(item.metadata), item.mapping_key)
    if isinstance(item, rs.Output):
        return OpOutput(name, item.value, item.metadata or {}, None, item.data_version, item.tags)
    return OpOutput(name, item, {})


def op(function: Callable[..., object] | None = None, /, *, name: str | None = None, **options: Any) -> Any:
    def decorate(function: Callable[..., object]) -> Op:
        given = {option: value for option, value in options.items() if value is not None}
        return Op(function, name=name or function.__name__, **given)

    return decorate(function) if function else decorate
