"""Read the recent history of a Dagster instance or of rivers' storage, without changing either."""

import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TypeAlias

from rivers_dagster.engines.history_records import History, HistoryReader, PastEvent
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import Graph

HistorySource: TypeAlias = object
"""A `DagsterInstance` or its DAGSTER_HOME; a rivers `Storage`, its folder or its endpoint; or a `History`."""

_LONGEST = 31 * 86400
_SHORTEST = 2 * 86400
_EVENTS = 200_000
"""Shared among the assets. One that has more in the longest time makes the time shorter."""
_EVENTS_OF_ONE = 1000


def read_history(source: HistorySource, graph: Graph) -> History:
    if isinstance(source, History):
        return source
    with _opened(source, graph) as reader:
        return _recent(reader, graph)


@contextmanager
def _opened(source: HistorySource, graph: Graph) -> Iterator[HistoryReader]:
    is_place = isinstance(source, str | os.PathLike)
    if is_place:
        is_rivers = "://" in str(source) or (Path(str(source)).expanduser() / "CURRENT").is_file()
    else:
        is_rivers = "rivers" in sys.modules and isinstance(source, sys.modules["rivers"].Storage)
    if is_rivers:
        from rivers_dagster.engines.rivers.history import open_history
    elif is_place and not Path(str(source)).expanduser().is_dir():
        raise RiversDagsterError(
            f"{source} is not a folder. Give a DAGSTER_HOME, or rivers' storage folder or URL."
        )
    else:
        try:
            from rivers_dagster.engines.dagster.history import open_history
        except ModuleNotFoundError:
            raise RiversDagsterError(
                f"{source} is not a rivers store, and Dagster is not installed."
            ) from None
    with open_history(source, graph) as reader:
        yield reader


def _recent(reader: HistoryReader, graph: Graph) -> History:
    streams = {key: reader.events(key) for key in graph.assets}
    newest = {key: event for key, stream in streams.items() if (event := next(stream, None))}
    if not newest:
        raise RiversDagsterError("The history has no event for any of these assets. Is it the right one?")
    end = max(event.at for event in newest.values())
    start, most = end - _LONGEST, max(_EVENTS // len(newest), _EVENTS_OF_ONE)
    events: dict[str, list[PastEvent]] = {}
    for key, first in newest.items():
        found = events[key] = []
        for event in chain([first], streams[key]):
            found.append(event)
            if event.at < end - _LONGEST:
                break
            if len(found) > most and event.at < end - _SHORTEST:
                start = max(start, event.at + 1)
                break
        found.reverse()
    runs = {run.id: run for run in reader.runs(start)}
    # Runs that fail leave no event.
    ours = (run for run in runs.values() if not graph.assets.keys().isdisjoint(run.assets))
    end = max([end, *(run.ended or run.requested for run in ours)])
    start = max(start, end - _LONGEST)
    runs = {run.id: run for run in runs.values() if start <= run.requested <= end}
    earliest = min([*(each[0].at for each in events.values()), *(run.requested for run in runs.values())])
    start = max(start, earliest - 1)
    failed = defaultdict(set)
    for key in events:
        for run_id, name in reader.failed_checks(key):
            failed[key, run_id].add(name)
    built = {key: reader.partitions_before(key, start) for key in events if graph.assets[key].partitions}
    return History(start, end, runs, events, built, {key: frozenset(names) for key, names in failed.items()})
