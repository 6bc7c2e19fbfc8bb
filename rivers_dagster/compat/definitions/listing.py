"""Definitions that are given as one list of all kinds, as Dagster's `@repository` took them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from rivers_dagster.compat.definitions.bundle import Bundle, lazy

_LISTS = {"schedule": "schedules", "sensor": "sensors", "job": "jobs", "graphdefinition": "jobs"}


def listed(function: Callable[[], Iterable[object]]) -> lazy:
    """Marks a function that returns such a list, which may hold further lists."""

    def gather() -> Bundle:
        things = list(_flat(function()))
        lists: dict[str, Any] = defaultdict(list)
        for thing in (one for one in things if not isinstance(one, Bundle)):
            lists[_list_of(thing)].append(thing)
        return Bundle(*(one for one in things if isinstance(one, Bundle)), **lists)

    return lazy(gather)


def with_resources(definitions: Iterable[object], resource_defs: Mapping[str, object]) -> list[Bundle]:
    """For the list of a `listed` function."""
    return [Bundle(assets=definitions, resources=resource_defs)]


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
