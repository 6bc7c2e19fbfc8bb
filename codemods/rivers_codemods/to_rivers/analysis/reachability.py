"""Following the edges between units."""

from collections.abc import Callable, Iterable

from rivers_codemods.to_rivers.analysis.units import Link, Unit

BINDING = (Link.NEEDS, Link.ANNOTATES, Link.USES, Link.FOLLOWS)


def closure(start: Iterable[Unit], following: Callable[[Unit], Iterable[Unit]]) -> set[Unit]:
    found = set(start)
    pending = list(found)
    while pending:
        for unit in following(pending.pop()):
            if unit not in found:
                found.add(unit)
                pending.append(unit)
    return found


def needed(unit: Unit) -> list[Unit]:
    return [edge.target for edge in unit.edges if edge.link in BINDING]


def contents(unit: Unit) -> list[Unit]:
    return [edge.target for edge in unit.edges if edge.link in (Link.NEEDS, Link.HOLDS)]


def containers(unit: Unit) -> list[Unit]:
    return [edge.source for edge in unit.users if edge.link in (Link.NEEDS, Link.HOLDS)]
