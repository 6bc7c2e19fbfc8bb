"""The config of a Dagster step or resource, as a launch document holds it."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from rivers_dagster.engines.dagster.config_schemas import ConfigSchema
from rivers_dagster.engines.dagster.configurables import Resource, Step
from rivers_dagster.launch.document import plain
from rivers_dagster.launch.forms import Field, Form, Kind, overriding, read_form
from rivers_dagster.launch.models import refusals
from rivers_dagster.launch.prefill import defaults, shown_values
from rivers_dagster.launch.problems import INVALID, Path, Problem
from rivers_dagster.launch.surface import at, put
from rivers_dagster.launch.value_checks import is_env_reference, with_whole_numbers

_ABSENT: Any = object()


def _form(schema: ConfigSchema) -> Form:
    return read_form(plain(schema.json_schema()))


def _validate(schema: ConfigSchema, config: Any, path: Path, nested: Mapping[str, Any]) -> Iterator[Problem]:
    """`config` is run config. `nested` are the resources that a resource's class takes too."""
    for place, reason in schema.refusals(config):
        yield Problem(INVALID, (*path, *place), f"Dagster refuses this: {reason}.")
    # It is None where an environment variable is not set here, as it may be for the run.
    values = schema.filled(config) if schema.model else None
    if schema.model and values is not None:
        try:
            schema.model(**values, **nested)
        except Exception as error:
            hidden = list(_from_environment(config, values))
            yield from refusals(schema.model, error, plain(values), path, {"secret": hidden})


def _from_environment(config: Any, filled: Any) -> Iterator[Any]:
    if is_env_reference(config):
        yield filled
    elif isinstance(config, dict) and isinstance(filled, dict):
        for name in config.keys() & filled.keys():
            yield from _from_environment(config[name], filled[name])
    elif isinstance(config, list):
        for pair in zip(config, filled, strict=False):
            yield from _from_environment(*pair)


class StepConfig:
    """An op's config is the asset's. In a graph or a job, each op's stands under that op's name."""

    def __init__(self, step: Step) -> None:
        self.step = step

    @cached_property
    def slots(self) -> Mapping[Path, tuple[Path, ConfigSchema, Form]]:
        """By the place in the asset's config: the place in run config, and what may stand there."""
        found: dict[Path, tuple[Path, ConfigSchema, Form]] = {}
        for nodes, schema in self.step.slots.items():
            form = _form(schema)
            place: Path = nodes if self.step.is_job else nodes[1:]
            path = (
                (*(part for node in nodes for part in ("ops", node)), "config")
                if nodes
                else ("ops", "config")
            )
            found[place or (() if form.kind is Kind.OBJECT else ("value",))] = (path, schema, form)
        return found

    @cached_property
    def form(self) -> Form:
        if () in self.slots:
            return self.slots[()][2]
        root = Form(Kind.OBJECT)
        for place, (_, schema, form) in self.slots.items():
            parent = root
            for name in map(str, place):
                field = parent.fields.setdefault(name, Field(Form(Kind.OBJECT)))
                field.required |= schema.field.is_required
                parent = field.form
            field.form, field.description = form, schema.field.description
        return root

    def prefilled(self) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for place, (_, _, form) in self.slots.items():
            for name, default in defaults(form).items():
                put(values, (*place, name), default)
        return values

    def to_run_config(self, values: dict[str, Any]) -> Iterator[tuple[Path, Path, Any]]:
        """Each op's config, after its place in the asset's config and its place in run config."""
        for place, (path, schema, form) in self.slots.items():
            if (given := at(values, place, _ABSENT)) is not _ABSENT:
                yield place, path, schema.to_run_config(with_whole_numbers(form, given))

    def validate(self, values: dict[str, Any], path: Path) -> Iterator[Problem]:
        for place, _, config in self.to_run_config(values):
            yield from _validate(self.slots[place][1], config, (*path, *place), {})


class ResourceConfig:
    """rivers merges a launch's values into the resource's. Dagster merges them into the class's defaults."""

    def __init__(self, key: str, resource: Resource) -> None:
        self.key = key
        self.resource = resource
        self.schema = resource.schema

    @cached_property
    def whole(self) -> Form:
        """The form of its run config."""
        return _form(self.schema)

    @cached_property
    def form(self) -> Form:
        form = overriding(self.whole)
        for name, field in self.whole.fields.items():
            form.fields[name].expected = field.required and name not in self.current
        return form

    @cached_property
    def current(self) -> dict[str, Any]:
        return _filled(self.whole, plain(self.schema.to_document(self.resource.current)), self.class_defaults)

    @cached_property
    def class_defaults(self) -> dict[str, Any]:
        defaults: dict[str, Any] = plain(self.schema.to_document(self.schema.defaults()))
        return defaults

    def prefilled(self) -> dict[str, Any]:
        return shown_values(self.whole, self.current)

    def kept(self, values: dict[str, Any]) -> dict[Path, Any]:
        """What run config must repeat beside `values`, or Dagster would reset it."""
        return dict(_differences(self.whole, values, self.current, self.class_defaults))

    def reset(self, values: dict[str, Any]) -> dict[Path, Any]:
        """What a document must add to `values` to have the effect that they have as run config."""
        return dict(_differences(self.whole, values, self.class_defaults, self.current))

    def to_run_config(self, values: dict[str, Any]) -> Any:
        complete = plain(values)
        for place, value in self.kept(values).items():
            put(complete, place, value)
        return self.schema.to_run_config(with_whole_numbers(self.whole, complete))

    def validate(self, values: dict[str, Any], path: Path) -> Iterator[Problem]:
        if values:
            yield from _validate(self.schema, self.to_run_config(values), path, self.resource.nested)


def _differences(
    form: Form, given: Any, wanted: Any, implied: Any, path: Path = ()
) -> Iterator[tuple[Path, Any]]:
    """The parts of `wanted` that `given` leaves out, and that are not `implied` by leaving them out."""
    records = [each for each in (form, *form.options) if each.fields and "maxProperties" not in each.limits]
    if len(records) != 1 or not (isinstance(given, dict) and isinstance(wanted, dict)):
        return
    for name, value in wanted.items():
        if name not in given and value != at(implied, (name,), _ABSENT):
            yield (*path, name), value
        elif name in given and name in records[0].fields:
            inner = records[0].fields[name].form
            yield from _differences(inner, given[name], value, at(implied, (name,)), (*path, name))


def _filled(form: Form, values: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    for place, value in list(_differences(form, values, defaults, {})):
        put(values, place, value)
    return values
