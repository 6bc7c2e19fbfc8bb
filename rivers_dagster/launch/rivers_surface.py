"""A rivers repository's launch documents, and the run config that they become under `to_dagster`.

Each step is one op, whose config is `{config, metadata}`. A graph adds `tasks.<task>.config`, and a
multi-asset has `outputs.<output>.{config, metadata}` instead.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_args, get_origin

import rivers as rs
from pydantic import BaseModel

from rivers_dagster.engines.rivers.model import Repository, Step, StepKind
from rivers_dagster.errors import RiversDagsterError, did_you_mean
from rivers_dagster.host.runtime import Runtime
from rivers_dagster.launch.execution import execution_to_run_config, no_counterpart, sections_to_document
from rivers_dagster.launch.forms import Field, Form, Kind, record
from rivers_dagster.launch.models import ModelConfig
from rivers_dagster.launch.names import dagster_names
from rivers_dagster.launch.problems import NO_COUNTERPART, UNKNOWN, Path, Problem
from rivers_dagster.launch.surface import MOST_HINTS, Config, Conversion, Entry, Surface, at, check_run_config
from rivers_dagster.launch.value_checks import check, suggest, with_whole_numbers

EXTERNALS = "external_assets"
"""The resource that holds metadata for external assets, as those without an observe function have no op."""

_CONTEXTS = (
    rs.AssetExecutionContext,
    rs.TaskExecutionContext,
    rs.ActionContext,
    rs.ScheduleEvaluationContext,
    rs.SensorEvaluationContext,
    rs.RunStatusSensorContext,
)
_PARTS = ("config", "metadata")


def config_class(function: Callable[..., Any] | None) -> type[BaseModel] | None:
    """As rivers finds it: it does not resolve an annotation that is a string."""
    for parameter in inspect.signature(function).parameters.values() if function else ():
        if get_origin(parameter.annotation) in _CONTEXTS:
            model = get_args(parameter.annotation)[0]
            return model if isinstance(model, type) and issubclass(model, BaseModel) else None
    return None


@dataclass(frozen=True, slots=True)
class Op:
    name: str
    path: Path
    """Where its config stands in run config."""
    places: Mapping[str, Path]
    """Where each of its entries stands in its config."""
    is_automated: bool = False


class RiversSurface(Surface):
    """With an `action`, the surface of `run_action` for that verb."""

    resources: Mapping[str, ModelConfig]

    def __init__(
        self, repository: Repository, action: str | None = None, keys: Mapping[str, str] | None = None
    ) -> None:
        """An op is named after its asset's key in `keys`, so that a translation can end a clash of names."""
        self._keys = keys or {}
        self._repository = repository
        self._action = action
        self.resources = {
            key: ModelConfig(type(resource), resource)
            for key, resource in repository.resources.items()
            if isinstance(resource, BaseModel) and not isinstance(resource, rs.BaseIOHandler | Runtime)
        }
        self.fixed_resources = repository.resources.keys() - self.resources.keys()
        self.resource_names = dagster_names(self.resources, taken=("io_manager", EXTERNALS))
        self.entries = {name: entry for step in repository.steps for name, entry in self._entries(step)}

    def _entries(self, step: Step) -> Iterator[tuple[str, Entry]]:
        is_task = step.kind in (StepKind.TASK, StepKind.BASH)
        siblings = tuple(sorted(node.name for node in step.outputs)) if step.kind is StepKind.MULTI else ()
        own = None if step.kind is StepKind.GRAPH or self._action else _config(step.function)
        for node in step.outputs:
            metadata = None if is_task else node.metadata or {}
            if self._action and self._action in node.actions:
                yield node.name, Entry(_config(node.actions[self._action].function), metadata)
            else:
                yield node.name, Entry(own, metadata, siblings, () if self._action else tuple(step.tasks))
        for name, task in step.tasks.items() if not self._action else ():
            yield name, Entry(_config(task.function))

    @cached_property
    def ops(self) -> Mapping[str, Op]:
        """The op that holds each entry."""
        steps = self._repository.steps
        verbs = {
            (node.name, verb): f"{self._keys.get(node.name, node.name)} {verb}"
            for step in steps
            for node in step.outputs
            for verb in node.actions
        }
        titles = list(map(self._title, steps))
        names = dagster_names([*titles, *verbs.values()])
        if self._action:
            mine = {name: names[title] for (name, verb), title in verbs.items() if verb == self._action}
            return {name: Op(op, ("ops", op, "config"), {name: ()}) for name, op in mine.items()}
        ops = (_op(step, names[title]) for step, title in zip(steps, titles, strict=True))
        return {name: op for op in ops for name in op.places}

    def _title(self, step: Step) -> str:
        """A multi-asset may share its own name with an asset, which then keeps it."""
        if step.outputs[0].name in self._keys:
            return self._keys[step.outputs[0].name]
        is_shared = step.name in self._repository.nodes and self._repository.step_of(step.name) is not step
        return f"{step.name} outputs" if is_shared else step.name

    def to_run_config(self, document: dict[str, Any]) -> Conversion:
        conversion = Conversion()
        for name, given in document.get("assets", {}).items():
            if name not in self.ops:
                message = f"{name} has no action {self._action!r}, so that run has no op for it."
                conversion.problems.append(Problem(NO_COUNTERPART, ("assets", name), message))
                continue
            op, config = self.ops[name], self.entries[name].config
            path = (*op.path, *op.places[name])
            if at(conversion.result, path) is None:
                conversion.put(path, {}, ("assets", name))
            if "metadata" in given:
                conversion.put((*path, "metadata"), given["metadata"], ("assets", name, "metadata"))
            if config and "config" in given:
                values = with_whole_numbers(config.form, given["config"])
                conversion.put((*path, "config"), values, ("assets", name, "config"))
        for key, values in document.get("resources", {}).items():
            path = ("resources", self.resource_names[key], "config")
            conversion.put(path, with_whole_numbers(self.resources[key].form, values), ("resources", key))
        execution_to_run_config(document, conversion, has_async_limit=True)
        return conversion

    def _run_config_check(self, config: Config, values: dict[str, Any], path: Path) -> list[Problem]:
        return check_run_config(config, values, path, is_launching=False)

    def members(self, job: str) -> list[str]:
        if job not in self._repository.jobs:
            raise RiversDagsterError(f"There is no job {job!r}.{did_you_mean(job, self._repository.jobs)}")
        return [name for name in self._repository.jobs[job].nodes if name in self.entries]

    def to_document(self, run_config: dict[str, Any]) -> Conversion:
        conversion = Conversion()
        by_path = {op.path: op for op in self.ops.values()}
        for name, node in (run_config.get("ops") or {}).items():
            if op := by_path.get(("ops", name, "config")):
                self._read_op(op, run_config, conversion)
                extras = (part for part, value in (node or {}).items() if part != "config" and value)
                conversion.problems += (no_counterpart(("ops", name, part)) for part in extras)
            elif len(conversion.problems) >= MOST_HINTS:
                conversion.problems.append(Problem(UNKNOWN, ("ops", name), "Unknown op."))
            else:
                known = [op.name for op in by_path.values() if op.path[0] == "ops"]
                hint = f" {name} is part of the op {self.ops[name].name!r}." if name in self.ops else ""
                conversion.problems.append(
                    Problem(UNKNOWN, ("ops", name), f"Unknown op.{hint or suggest(name, known)}")
                )
        keys = {name: key for key, name in self.resource_names.items()}
        for name, resource in (run_config.get("resources") or {}).items():
            path, values = ("resources", name, "config"), at(resource, ("config",))
            if name != EXTERNALS:
                conversion.put(("resources", keys.get(name, name)), {} if values is None else values, path)
                continue
            externals = {op.path[-1]: op for op in by_path.values() if op.path[0] == "resources"}
            outline = record({str(name): Field(Form()) for name in externals})
            problems = list(check(outline, values or {}, path))
            conversion.problems += problems
            for external in () if problems else values or ():
                self._read_op(externals[external], run_config, conversion)
        sections_to_document(run_config, conversion)
        return conversion

    def _read_op(self, op: Op, run_config: dict[str, Any], conversion: Conversion) -> None:
        config = at(run_config, op.path)
        config = {} if config is None else config
        problems = list(check(_outline(op), config, op.path))
        conversion.problems += problems
        for name, place in () if problems else op.places.items():
            given = at(config, place)
            parts = {part: given[part] for part in _PARTS if part in (given or {})}
            if parts or given == {}:
                conversion.put(("assets", name), parts, (*op.path, *place))


def _config(function: Callable[..., Any] | None) -> ModelConfig | None:
    model = config_class(function)
    return ModelConfig(model) if model else None


def _op(step: Step, name: str) -> Op:
    if step.kind is StepKind.EXTERNAL and step.function is None:
        return Op(name, ("resources", EXTERNALS, "config", step.name), {step.name: ()})
    places: dict[str, Path] = {
        node.name: ("outputs", node.name) if step.kind is StepKind.MULTI else () for node in step.outputs
    }
    places |= {task: ("tasks", task.removeprefix(f"{step.name}/")) for task in step.tasks}
    return Op(name, ("ops", name, "config"), places, step.condition is not None)


def _outline(op: Op) -> Form:
    """The op's config down to each entry's parts, which the document's checks then look into."""
    outline = Form(Kind.OBJECT)
    for place in op.places.values():
        form = outline
        for part in place:
            form = form.fields.setdefault(str(part), Field(Form(Kind.OBJECT))).form
        form.fields |= {part: Field(Form()) for part in _PARTS}
    return outline
