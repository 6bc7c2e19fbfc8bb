"""Suppress findings by `--ignore` and by comments in the source."""

import linecache
import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

from rivers_dagster.cadence.problem import Problem
from rivers_dagster.cadence.rules import RULES
from rivers_dagster.errors import RiversDagsterError, did_you_mean
from rivers_dagster.findings import Location
from rivers_dagster.findings.ignoring import is_ignored
from rivers_dagster.graph import Graph

_FUNCTION = re.compile(r"\s*(async\s+)?def\s")


def matching(pattern: str, keys: Collection[str]) -> list[str]:
    """The assets that a name, or a pattern with `*`, stands for. Matching none is an error."""
    found = [pattern] if pattern in keys else [key for key in keys if fnmatchcase(key, pattern)]
    if not found:
        raise RiversDagsterError(f"No asset matches {pattern!r}.{did_you_mean(pattern, keys)}")
    return found


class Suppressions:
    def __init__(self, ignore: Iterable[str], graph: Graph) -> None:
        """Each of `ignore` is `rule`, or `rule:asset`. Either may be `*`."""
        self._graph = graph
        self._ignored: set[tuple[str, str]] = set()
        for entry in [ignore] if isinstance(ignore, str) else ignore:
            rule, _, pattern = (part.strip() for part in entry.partition(":"))
            if rule != "*" and rule not in RULES:
                hint = did_you_mean(rule, RULES) or f" The rules are {', '.join(sorted(RULES))}."
                raise RiversDagsterError(f"There is no audit rule {rule!r} to ignore.{hint}")
            self._ignored.update((rule, key) for key in (matching(pattern, graph.assets) if pattern else "*"))
        linecache.checkcache()

    def covers(self, problem: Problem) -> bool:
        rules = (problem.rule.id, "*")
        if any((rule, key) in self._ignored for rule in rules for key in (problem.asset, "*")):
            return True
        location = self._graph.assets[problem.asset].location
        return location is not None and is_ignored(problem.rule.id, _heading(location))


def _heading(location: Location) -> list[str]:
    """A definition's lines from the comments above it to its `def`."""
    lines, first = linecache.getlines(location.file), location.line - 1
    last = first
    if first < len(lines) and lines[first].lstrip().startswith("@"):
        last = next((number for number in range(first, len(lines)) if _FUNCTION.match(lines[number])), first)
    while 0 < first <= len(lines) and lines[first - 1].lstrip().startswith("#"):
        first -= 1
    return lines[first : last + 1]
