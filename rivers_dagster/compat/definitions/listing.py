"""Definitions of all kinds together: the list of a `@repository`, or the members of some modules."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from types import ModuleType
from typing import Any

import rivers as rs

from rivers_dagster.compat.definitions.bundle import Bundle, is_dagster, lazy
from rivers_dagster.compat.definitions.loading import (
    LoadedAsset,
    load_definitions,
    module_members,
    modules_in,
)
from rivers_dagster.compat.definitions.nodes import PortedNode
from rivers_dagster.compat.execution.hooks import ported_hooks

_LISTS = {"schedule": "schedules", "sensor": "sensors", "job": "jobs", "graphdefinition": "jobs"}
_DAGSTER_KINDS = frozenset(
    {
        *("AssetsDefinition", "AssetSpec", "SourceAsset", "CacheableAssetsDefinition"),
        *("JobDefinition", "UnresolvedAssetJobDefinition", "SensorDefinition", "ScheduleDefinition"),
        "UnresolvedPartitionedAssetScheduleDefinition",
    }
)


def listed(function: Callable[[], Iterable[object]]) -> lazy[Bundle]:
    """Marks a function that returns such a list, which may hold further lists."""

    def gather() -> Bundle:
        things = list(_flat(function()))
        lists: dict[str, Any] = defaultdict(list)
        for thing in (one for one in things if not isinstance(one, Bundle)):
            lists[_list_of(thing)].append(thing)
        return Bundle(*(one for one in things if isinstance(one, Bundle)), **lists)

    return lazy(gather)


def with_resources(definitions: Iterable[object], resource_defs: Mapping[str, object]) -> list[Bundle]:
    """For the list of a `listed` function, or for `assets=`."""
    return [Bundle(assets=definitions, resources=resource_defs)]


def definitions_in(modules: Iterable[ModuleType], **more: Any) -> Bundle:
    """The definitions of either engine at the top of these modules. `more` goes to `Bundle`."""
    modules = list(modules)
    lists: dict[str, Any] = defaultdict(list)
    for thing in module_members(modules):
        if is_dagster(thing) and not _DAGSTER_KINDS.isdisjoint(one.__name__ for one in type(thing).__mro__):
            lists[_list_of(thing)].append(thing)
    return Bundle(load_definitions(modules), **lists, **more)


def package_modules(package_module: ModuleType | str) -> list[ModuleType]:
    """A package and all the modules under it, imported."""
    return list(modules_in(package_module))


def with_hooks(asset: object, hook_defs: Iterable[rs.Hook]) -> LoadedAsset:
    """The asset with these hooks too."""
    placed, added = asset if isinstance(asset, LoadedAsset) else LoadedAsset(asset), ported_hooks(hook_defs)

    def hooked(node: PortedNode) -> PortedNode:
        return replace(node, added_hooks=[*node.added_hooks, *added])

    return replace(placed, edits=[*placed.edits, hooked])


def _flat(things: Iterable[object]) -> Iterator[object]:
    for thing in things:
        yield from (
            _flat(thing) if isinstance(thing, list | tuple) and type(thing) in (list, tuple) else [thing]
        )


def _list_of(thing: object) -> str:
    """By the names of the two engines' classes, as Dagster's cannot be imported here."""
    kinds = type(thing).__mro__
    names = " ".join(one.__name__ for one in kinds if one.__module__.startswith(("dagster.", "rivers")))
    return next((name for word, name in _LISTS.items() if word in names.lower()), "assets")
