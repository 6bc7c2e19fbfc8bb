"""An op: a function with named inputs and outputs, and one attempt at running it."""

import asyncio
import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, get_args, get_origin

import rivers as rs
from pydantic import BaseModel

from rivers_dagster.compat.definitions.nodes import CONTEXT_NAMES, hints_of, value_hint
from rivers_dagster.compat.execution.context import AssetContext
from rivers_dagster.compat.execution.type_checks import check_type
from rivers_dagster.compat.ops.graphs import caller, is_composing
from rivers_dagster.host.config import Config, schema_model
from rivers_dagster.host.metadata import metadata as typed_metadata
from rivers_dagster.host.steps.errors import FinalFailure

NO_DEFAULT: Any = inspect.Parameter.empty


class Nothing:
    """The type of an input or output that carries no value, and only orders the ops."""


@dataclass(frozen=True)
class OpIn:
    dagster_type: Any = None
    description: str | None = None
    default_value: Any = NO_DEFAULT


@dataclass(frozen=True)
class OpOut:
    dagster_type: Any = None
    description: str | None = None
    is_required: bool = True


class OpContext(AssetContext):
    def add_output_metadata(self, metadata: Mapping[str, Any], output_name: str | None = None) -> None:
        self.added_metadata.setdefault(output_name or "", {}).update(typed_metadata(metadata))


@dataclass(frozen=True)
class Op:
    function: Callable[..., Any]
    _: KW_ONLY
    name: str
    description: str | None = None
    ins: Mapping[str, OpIn] = field(default_factory=dict)
    out: OpOut | Mapping[str, OpOut] | None = None
    config_schema: Mapping[str, Any] | None = None
    required_resource_keys: Collection[str] = ()
    retry_policy: rs.RetryPolicy | None = None
    tags: Mapping[str, Any] | None = None
    code_version: str | None = None

    def __call__(self, *inputs: Any, **named: Any) -> Any:
        return (caller(self) if is_composing() else self.function)(*inputs, **named)

    def alias(self, name: str) -> Callable[..., Any]:
        return caller(self, name)

    @cached_property
    def outputs(self) -> Mapping[str, OpOut]:
        return self.out if isinstance(self.out, Mapping) else {"result": self.out or OpOut()}

    @property
    def config_model(self) -> type[BaseModel] | None:
        if self._takes_config:
            model: type[BaseModel] = hints_of(self.function)["config"]
            return model
        return schema_model(self.config_schema) if self.config_schema else None

    @property
    def _takes_config(self) -> bool:
        hint = hints_of(self.function).get("config")
        return isinstance(hint, type) and issubclass(hint, Config)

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

    def input_type(self, name: str) -> Any:
        return self.ins.get(name, OpIn()).dagster_type or hints_of(self.function).get(name, Any)

    def run(
        self, context: OpContext, inputs: Mapping[str, Any], resources: Mapping[str, Any]
    ) -> dict[str, rs.Output]:
        """The outputs that the function gave. It gets its own copy of each input, as from Dagster's files."""
        arguments = deepcopy(dict(inputs))
        for name, value in arguments.items():
            check_type(value, self.input_type(name), f"The input {name!r} of {self.name}")
        arguments |= {**resources, **({"config": context.config} if self._takes_config else {})}
        given: dict[str, rs.Output] = {}
        for name, output in self._named(self.function(*[context] * self._takes_context, **arguments)):
            if name not in self.outputs or name in given:
                raise FinalFailure(f"{self.name} gave the output {name!r} twice, or does not declare it")
            hint = self._output_type(name)
            check_type(output.value, None if hint is Nothing else hint, f"The output {name!r} of {self.name}")
            added = context.added_metadata
            metadata = {**(output.metadata or {}), **added.get("", {}), **added.get(name, {})}
            given[name] = rs.Output(
                deepcopy(output.value), metadata=metadata, data_version=output.data_version, tags=output.tags
            )
        for name, out in self.outputs.items():
            if name not in given and out.is_required:
                if self._output_type(name) is not Nothing:
                    raise FinalFailure(f"{self.name} did not produce the output {name!r}")
                given[name] = rs.Output(None)
        return given

    def _output_type(self, name: str) -> Any:
        hint = hints_of(self.function).get("return", Any)
        if len(self.outputs) > 1:
            parts = get_args(hint) if get_origin(hint) is tuple else ()
            hint = dict(zip(self.outputs, parts, strict=False)).get(name, Any)
        return self.outputs[name].dagster_type or value_hint(hint) or Nothing

    def _named(self, returned: Any) -> Iterator[tuple[str, rs.Output]]:
        if inspect.iscoroutine(returned):
            returned = asyncio.run(returned)
        if inspect.isgenerator(returned):
            for item in returned:
                if not isinstance(item, rs.Output):
                    raise FinalFailure(f"{self.name} yielded {item!r:.80}, which is not an Output")
                yield item.output_name or "result", item
            return
        if len(self.outputs) == 1:
            returned = (returned,)
        elif returned is None:
            return
        elif not isinstance(returned, tuple) or len(returned) != len(self.outputs):
            raise FinalFailure(f"{self.name} has {len(self.outputs)} outputs, so it must return as many")
        for name, item in zip(self.outputs, returned, strict=True):
            output = item if isinstance(item, rs.Output) else rs.Output(item)
            if output.output_name not in (None, "result", name):
                raise FinalFailure(f"{self.name} returned {output.output_name!r} in the place of {name!r}")
            yield name, output


def op(function: Callable[..., Any] | None = None, /, *, name: str | None = None, **options: Any) -> Any:
    def decorate(function: Callable[..., Any]) -> Op:
        given = {option: value for option, value in options.items() if value is not None}
        return Op(function, name=name or function.__name__, **given)

    return decorate(function) if function else decorate
