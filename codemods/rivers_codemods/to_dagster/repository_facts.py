"""Reading the project's `CodeRepository` calls: resources, named policies, tasks and asset names."""

import ast
from collections.abc import Iterator

from rivers_codemods.to_dagster.calls import Call, entries_of, text_of
from rivers_codemods.to_dagster.porter import REPOSITORIES, Porter

PARAMETERS = ("assets", "tasks", "jobs", "schedules", "sensors", "default_executor", "resources")
_CONTENTS = ("assets", "tasks", "jobs", "schedules", "sensors", "resources", "partition_defs", "retries")


def _given(porter: Porter, *callees: str) -> Iterator[tuple[str | None, ast.expr]]:
    """The arguments of each call of `callees`. A `**` argument has no name."""
    for reference in porter.references(*callees):
        if isinstance(call := porter.index.parent(reference), ast.Call) and call.func is reference:
            yield from zip(PARAMETERS, call.args, strict=False) if callees == REPOSITORIES else ()
            yield from ((keyword.arg, keyword.value) for keyword in call.keywords)


def settings(porter: Porter) -> Iterator[ast.expr]:
    """The repository's arguments that the bridge takes unchanged, as rivers objects."""
    yield from (value for name, value in _given(porter, *REPOSITORIES) if name not in _CONTENTS)
    for reference in porter.references("adapter.partitions"):
        yield from getattr(porter.index.parent(reference), "args", ())
    for reference in porter.references("adapter.Job"):
        yield from filter(None, [Call(porter, reference, ("name", "assets", "executor")).get("executor")])


def resources_are_literal(porter: Porter) -> bool:
    """Whether every resource is listed in a dict literal."""
    given = (value for name, value in _given(porter, *REPOSITORIES) if name == "resources")
    dicts = [each for value in given for each in porter.index.values(value)]
    return all(
        isinstance(each, ast.Dict) and all(text_of(porter, key) for key in each.keys) for each in dicts
    )


def gather_facts(porter: Porter) -> None:
    ported = _given(porter, "compat.repository", "compat.Bundle", "bridge.repository")
    for keyword, value in (*_given(porter, *REPOSITORIES), *ported):
        if keyword in ("resources", "partition_defs", "retries"):
            porter.facts.registries[keyword] |= entries_of(porter, value)
        elif keyword == "default_retry_policy":
            porter.facts.default_retry = value
        elif keyword == "tasks":
            porter.facts.task_lists.add(value)
    if name := text_of(porter, porter.facts.default_retry):
        porter.facts.default_retry = porter.facts.registries["retries"].get(name)
    for reference in porter.references("rivers.Asset", "rivers.Asset.from_graph", "rivers.Asset.from_multi"):
        call = porter.index.parent(reference)
        names = (
            [each.value for each in call.keywords if each.arg == "name"] if isinstance(call, ast.Call) else []
        )
        function = porter.statement_of(reference)
        porter.facts.assets.add(
            (text_of(porter, names[0]) if names else getattr(function, "name", None)) or ""
        )
