"""Showing a job's config in rivers' launch dialog.

The dialog knows one set of defaults for an asset or a resource, whichever job it is opened for, and sends
only what is changed. So a field that a job sets shows a note with each job's value, which a launch ignores.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any, TypeVar

import rivers as rs
from pydantic import BaseModel

from rivers_dagster.host.instance import Host
from rivers_dagster.host.partitions.definitions import last_partition_key

Model = TypeVar("Model", bound=BaseModel)
Values = Mapping[str, Any]
JobValues = Callable[[], Mapping[str, Mapping[str, object]]]
"""By field and then by job, the value that the job sets."""

_NOTE = "<set by "
_BY_PARTITION = object()


def without_notes(values: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in values.items() if not str(value).startswith(_NOTE)}


def launched_resources(host: Host, run_id: str) -> dict[str, dict[str, object]]:
    """What the run's launch has set for each resource."""
    record = host.storage.get_run(run_id)
    document = getattr(record, "config", None) or {}
    return {key: without_notes(values) for key, values in document.get("resources", {}).items()}


def config_class(model: type[Model], host: Host, key: str, op_name: str | None) -> type[Model]:
    """`op_name` is None for the asset of a job of ops, which shows that job's values as they are."""

    def values_of(run_config: Values) -> Values:
        return _launch_values(run_config.get("ops", {}).get(op_name) if op_name else run_config)

    jobs = [
        name for name, plan in host.jobs.items() if key in plan.assets and (plan.run_config or plan.configure)
    ]
    if not jobs:
        return model
    return _subclass(model, cache(lambda: _by_field(host, jobs, values_of)), {}, is_job=op_name is None)


def resources(given: Mapping[str, object], host: Host) -> dict[str, object]:
    """With a copy in the place of each that a job may configure."""
    jobs = [name for name, plan in host.jobs.items() if plan.run_config or plan.configure]

    def shown(key: str, resource: BaseModel) -> BaseModel:
        def values_of(run_config: Values) -> Values:
            return _launch_values(run_config.get("resources", {}).get(key))

        by_field = cache(lambda: _by_field(host, jobs, values_of))

        def model_dump_json(self: BaseModel, **options: Any) -> str:
            own = json.loads(resource.model_dump_json(**options))
            notes = {name: _note(values, own[name]) for name, values in by_field().items() if name in own}
            return json.dumps(own | {name: note for name, note in notes.items() if note})

        kind = _subclass(type(resource), by_field, dict(resource))
        kind.model_dump_json = model_dump_json  # type: ignore[method-assign]
        copy = resource.model_copy()
        object.__setattr__(copy, "__class__", kind)
        return copy

    return {
        key: shown(key, each) if jobs and isinstance(each, BaseModel) and _is_stateless(each) else each
        for key, each in given.items()
    }


def _is_stateless(resource: BaseModel) -> bool:
    """rivers would set up the copy, and not the resource."""
    is_set_up = isinstance(resource, rs.Resource) and type(resource).setup is not rs.Resource.setup
    return not (is_set_up or isinstance(resource, rs.BaseIOHandler))


def _subclass(model: type[Model], by_field: JobValues, own: Values, is_job: bool = False) -> type[Model]:
    """Calling it gives an instance of `model`, with `own` values in the place of the notes."""

    def make(cls: type[Model], /, **values: object) -> Model:
        kept = {name: own[name] for name in values if name in own}
        return model(**kept | without_notes(values)) if values or not own else object.__new__(cls)

    def schema(cls: type[Model], *arguments: Any, **options: Any) -> dict[str, Any]:
        found = model.model_json_schema(*arguments, **options)
        fields = found.get("properties", {})
        for name, values in by_field().items():
            if name not in fields or fields[name].get("writeOnly"):
                continue
            if is_job and _BY_PARTITION not in values.values():
                fields[name] = {**fields[name], "default": next(iter(values.values()))}
            elif note := _note(values, own.get(name, fields[name].get("default", ...))):
                kinds = [fields[name], {"type": "string", "pattern": f"^{_NOTE}"}]
                fields[name] = {
                    "anyOf": kinds,
                    "default": note,
                    "description": fields[name].get("description"),
                }
        return found

    namespace = {
        "__module__": model.__module__,
        "__doc__": model.__doc__,
        "__new__": make,
        "model_json_schema": classmethod(schema),
        "model_validate": classmethod(lambda cls, values, **options: make(cls, **values)),
    }
    return type(model.__name__, (model,), namespace)


def _note(by_job: Mapping[str, object], default: object) -> str | None:
    """None if no job differs from the default, which is `...` if there is none."""
    texts = [
        f"{job} for each partition" if value is _BY_PARTITION else f"{job}: {_text(value)}"
        for job, value in by_job.items()
        if value != default
    ]
    otherwise = [] if default is ... else [f"otherwise {_text(default)}"]
    return f"{_NOTE}{'; '.join([*texts, *otherwise])}>" if texts else None


def _text(value: object) -> str:
    return json.dumps(value, default=str, ensure_ascii=False).replace('"', "'")


def _launch_values(entry: object) -> Values:
    """A run config's entry in the shape of a launch document, where each inner op has a key of its own."""
    if not isinstance(entry, Mapping):
        return {}
    config = entry.get("config")
    inner = {name: values for name, op in entry.get("ops", {}).items() if (values := _launch_values(op))}
    return {**(config if isinstance(config, Mapping) else {}), **inner}


def _by_field(
    host: Host, jobs: list[str], values_of: Callable[[Values], Values]
) -> dict[str, dict[str, object]]:
    found: dict[str, dict[str, object]] = {}
    for job in jobs:
        for is_partitioned, run_config in _run_configs(host, job):
            for name, value in values_of(run_config).items():
                found.setdefault(name, {}).setdefault(job, _BY_PARTITION if is_partitioned else value)
    return found


@lru_cache(maxsize=256)
def _run_configs(host: Host, job: str) -> list[tuple[bool, Values]]:
    return list(_read_run_configs(host, job))


def _read_run_configs(host: Host, job: str) -> Iterator[tuple[bool, Values]]:
    """The job's own, and then that of one partition, which shows the fields that go by the partition."""
    plan = host.jobs[job]
    if plan.configure is None:
        yield False, plan.run_config or {}
        return
    with suppress(Exception):  # a config mapping may need input
        yield False, plan.configure(plan.run_config or {}, None)
    with suppress(Exception):
        partitions = next(filter(None, (host.catalog.nodes[key].partitions for key in plan.assets)))
        yield (
            True,
            plan.configure({}, last_partition_key(partitions, dynamic_keys=host.get_dynamic_partitions)),
        )
