"""The functions that rivers calls for each step."""

import inspect
import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import rivers as rs

from rivers_dagster.host.instance import Host
from rivers_dagster.host.partitions.definitions import key_texts, rivers_key
from rivers_dagster.host.runtime import Runtime
from rivers_dagster.in_rivers.execution import Performance
from rivers_dagster.in_rivers.model import Call, Produced, Result, Step, StepFailed
from rivers_dagster.in_rivers.project import Address, Project, known
from rivers_dagster.launch.dialog import Values

_ASSET_LOGS = "code-repo.assets"


@dataclass(frozen=True)
class Runner:
    step: Step
    project: Project | Address
    runtime: Runtime

    def perform(self, call: Call) -> Result:
        # Dagster walks all registered loggers for each step, and `context.log` would add one for each asset.
        logger = logging.Logger(f"{_ASSET_LOGS}.{self.step.keys[0]}")
        logger.parent = logging.getLogger(_ASSET_LOGS)

        def log(level: int, message: str) -> None:
            # rivers keeps no debug records, and `RUST_LOG` can make it drop the rest. It keeps stderr.
            if level > logging.DEBUG and "RUST_LOG" not in os.environ:
                logger.log(level, "%s", message)
            else:
                print(f"{logging.getLevelName(level)} {self.step.keys[0]}: {message}", file=sys.stderr)

        project = self.project if isinstance(self.project, Project) else self.project.project()
        if project:
            return Performance(project, self.runtime.host, self.step, call, log).result()
        result = self.runtime.host.ask(_perform_for_worker, self.project.token, self.step, call)
        for level, message in result.messages:
            log(level, message)
        return result

    def __call__(
        self, context: rs.AssetExecutionContext[Any], selected: Sequence[str], resources: Sequence[Any]
    ) -> Result:
        step, partition = self.step, context.partition
        partitions = key_texts(step.partitions, partition.keys) if step.partitions and partition else ()
        stand_ins = dict(zip(step.resources, map(_portable, resources), strict=True))
        config = None if context.config is None else _portable(context.config)
        call = Call(context.run_id or "", selected or step.keys, partitions, config, stand_ins)
        result = self.perform(call)
        for key, error in result.failed_partitions.items():
            assert step.partitions
            context.mark_partition_failed(rivers_key(step.partitions, key), error)
        return result


def _portable(values: Values) -> Values:
    """Without the class that was made for the launch dialog, which plain pickling cannot find."""
    return Values.model_construct(**values.model_extra or {})


def _perform_for_worker(host: Host, token: str, step: Step, call: Call) -> Result:
    """A worker cannot import definitions that no module holds, so their steps run here, on threads."""
    messages: list[tuple[int, str]] = []
    result = Performance(known(token), host, step, call, lambda *message: messages.append(message)).result()
    result.messages = messages
    return result


def _recorded(output: Produced, name: str | None) -> rs.Materialization | rs.Observation:
    kind = rs.Materialization if output.is_update else rs.Observation
    return kind(output_name=name, metadata=output.metadata, data_version=output.data_version)


def step_function(
    runner: Runner, config: type | None, is_multi: bool, names: Sequence[str]
) -> Callable[..., Any]:
    """`names` are those of the step's keys in rivers."""
    name_of, key_of = (
        dict(zip(runner.step.keys, names, strict=True)),
        dict(zip(names, runner.step.keys, strict=True)),
    )

    def single(context: Any, *resources: Any) -> rs.Materialization | rs.Observation:
        result = runner(context, (), resources)
        if result.errors:
            raise StepFailed("\n".join(result.errors))
        return _recorded(result.outputs[runner.step.keys[0]], None)

    def multi(context: Any, *resources: Any) -> Iterator[rs.Materialization | rs.Observation]:
        result = runner(context, [key_of[name] for name in context.output_selection], resources)
        for key, output in result.outputs.items():
            yield _recorded(output, name_of[key])
        if result.errors:
            raise StepFailed("\n".join(result.errors))

    function: Any = multi if is_multi else single
    context: Any = rs.AssetExecutionContext
    hints = {"context": context[config] if config else context} | dict.fromkeys(runner.step.resources, Any)
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    parameters = [inspect.Parameter(name, kind, annotation=hint) for name, hint in hints.items()]
    function.__annotations__, function.__signature__ = hints, inspect.Signature(parameters)
    return function  # type: ignore[no-any-return]
