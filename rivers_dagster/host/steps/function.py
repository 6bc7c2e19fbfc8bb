"""The function that rivers calls for each step."""

import inspect
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from types import GenericAlias
from typing import Any

import rivers as rs
from pydantic import BaseModel

from rivers_dagster.host.partitions.definitions import key_texts, rivers_key
from rivers_dagster.host.runtime import Runtime
from rivers_dagster.host.steps.execution import StepExecution
from rivers_dagster.host.steps.model import Output, PartitionFailure, Step, StepCall
from rivers_dagster.host.steps.threads import on_thread

Recorded = rs.Materialization | rs.Observation


class _Parameter(inspect.Parameter):
    """rivers finds an input by its parameter's name, and an asset's name need not be an identifier."""

    def __init__(self, name: str, annotation: object) -> None:
        super().__init__("_", self.POSITIONAL_OR_KEYWORD, annotation=annotation)
        self._name = name


class StepFunction:
    """Takes the context, the resources and then the inputs. Pickling it leaves all user code behind."""

    def __init__(self, step: Step, runtime: Runtime, resources: Sequence[str], inputs: Sequence[str]) -> None:
        self.step, self.runtime, self.resources, self.inputs = step, runtime, resources, inputs
        self.__name__ = next(iter(step.names.values()))
        self.__annotations__ = {}
        if step.is_multi:  # rivers asks `inspect` whether this is a generator function
            self.__code__, self.__defaults__, self.__kwdefaults__ = self._results.__code__, None, None

    def describe(
        self,
        function: Callable[..., object] | None,
        config: type[BaseModel] | None,
        inputs: Sequence[tuple[str, object]],
    ) -> None:
        """Give it the signature from which rivers learns what to pass. `inputs` are names and types."""
        self.__doc__ = function.__doc__ if function else None
        if function:
            self.__wrapped__ = function
        context = GenericAlias(rs.AssetExecutionContext, config) if config else rs.AssetExecutionContext
        hints = {"context": context, **dict.fromkeys(self.resources, Any), **dict(inputs)}
        self.__annotations__ = hints
        self.__signature__ = inspect.Signature([_Parameter(*hint) for hint in hints.items()])

    def __reduce__(self) -> tuple[object, ...]:
        return StepFunction, (self.step, self.runtime, self.resources, self.inputs)

    def __call__(
        self, context: rs.AssetExecutionContext[Any], *values: object
    ) -> Iterator[Recorded] | Recorded:
        results = self._results(context, values)
        return results if self.step.is_multi else list(results)[0]  # noqa: RUF015 (it must run to its end)

    def _results(
        self, context: rs.AssetExecutionContext[Any], values: Sequence[object]
    ) -> Iterator[Recorded]:
        step, partition, selection = self.step, context.partition, set(context.output_selection)
        call = StepCall(
            context.run_id or "",
            [key for key, name in step.names.items() if not selection or name in selection],
            partitions=key_texts(step.partitions, partition.keys) if step.partitions and partition else (),
            config=context.config,
            resources=dict(zip(self.resources, values, strict=False)),
            inputs=dict(zip(self.inputs, values[len(self.resources) :], strict=False)),
            asset_metadata=context.asset_metadata,
        )
        for result in StepExecution(step, call, self.runtime).results():
            if isinstance(result, PartitionFailure):
                assert step.partitions
                context.mark_partition_failed(rivers_key(step.partitions, result.partition), result.message)
            else:
                yield self._recorded(result)

    def _recorded(self, output: Output) -> Recorded:
        details: dict[str, Any] = {
            "output_name": self.step.names[output.key] if self.step.is_multi else None,
            "metadata": dict(output.metadata),
            "data_version": output.data_version,
        }
        if output.is_materialization:
            return rs.Materialization(**details, tags=list(output.tags) if output.tags else None)
        return rs.Observation(**details)


class ThreadedStepFunction(StepFunction):
    """One that rivers takes for asynchronous."""

    def __init__(self, function: StepFunction, default_limit: int) -> None:
        vars(self).update(vars(function))
        self._default_limit = default_limit
        self._run = self._each if self.step.is_multi else self._only
        self.__code__, self.__defaults__, self.__kwdefaults__ = self._run.__code__, None, None

    def __call__(self, context: rs.AssetExecutionContext[Any], *values: object) -> Any:
        return self._run(context, values)

    async def _each(
        self, context: rs.AssetExecutionContext[Any], values: Sequence[object]
    ) -> AsyncIterator[Recorded]:
        results = self._results(context, values)
        async for result in on_thread(results, self.runtime.host, context.run_id or "", self._default_limit):
            yield result

    async def _only(self, context: rs.AssetExecutionContext[Any], values: Sequence[object]) -> Recorded:
        (result,) = [result async for result in self._each(context, values)]
        return result
