"""The runs and asset events of a Dagster instance."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from heapq import merge
from operator import attrgetter
from pathlib import Path

import dagster as dg
from dagster._core.event_api import EventRecordsResult

from rivers_dagster.engines.dagster.instances import read_only
from rivers_dagster.engines.history_records import HistoryReader, PastEvent, PastRun
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import Graph

_FIRST_PAGE, _PAGE = 40, 1000
_CONDITION_TAGS = ("dagster/auto_materialize", "dagster/auto_observe", "dagster/from_automation_condition")


@contextmanager
def open_history(source: object, graph: Graph) -> Iterator[HistoryReader]:
    if not isinstance(source, dg.DagsterInstance | str | Path):
        raise RiversDagsterError(
            f"A {type(source).__name__} is neither a Dagster instance nor rivers' storage."
        )
    opened = (
        nullcontext(source)
        if isinstance(source, dg.DagsterInstance)
        else read_only(Path(source).expanduser())
    )
    with opened as instance:
        yield _Reader(instance, graph)


class _Reader:
    def __init__(self, instance: dg.DagsterInstance, graph: Graph) -> None:
        self._instance, self._graph = instance, graph
        self._keys = {key.to_user_string(): key for key in instance.all_asset_keys()}

    def events(self, key: str) -> Iterator[PastEvent]:
        fetches = (self._instance.fetch_materializations, self._instance.fetch_observations)
        streams = [_pages(fetch, self._keys[key]) for fetch in fetches if key in self._keys]
        return merge(*streams, key=attrgetter("at"), reverse=True)

    def partitions_before(self, key: str, moment: float) -> Collection[str]:
        earlier = dg.AssetRecordsFilter(self._keys[key], before_timestamp=moment)
        if last := self._instance.fetch_materializations(earlier, limit=1).records:
            return self._instance.get_materialized_partitions(
                self._keys[key], before_cursor=last[0].storage_id + 1
            )
        return ()

    def runs(self, since: float) -> Iterator[PastRun]:
        jobs = {job.name: job.assets for job in self._graph.jobs}
        wanted, cursor = dg.RunsFilter(created_after=datetime.fromtimestamp(since - 1, UTC)), None
        while records := self._instance.get_run_records(wanted, _PAGE, cursor=cursor):
            cursor = records[-1].dagster_run.run_id
            for record in records:
                run, created = record.dagster_run, record.create_timestamp.timestamp()
                selected = [key.to_user_string() for key in run.asset_selection or ()]
                started = record.start_time or record.end_time or created
                # A retry has the tags of the run that it repeats.
                by_condition = any(tag in run.tags for tag in _CONDITION_TAGS) and not run.parent_run_id
                yield PastRun(
                    run.run_id,
                    min(created, started),
                    started,
                    record.end_time,
                    by_condition,
                    selected if run.asset_selection is not None else jobs.get(run.job_name, ()),
                    run.tags.get("dagster/partition"),
                    run.tags,
                )

    def failed_checks(self, key: str) -> Iterator[tuple[str, str]]:
        storage = self._instance.event_log_storage
        for check in self._graph.assets[key].checks:
            executions = storage.get_asset_check_execution_history(
                dg.AssetCheckKey(self._keys[key], check.name), _PAGE
            )
            yield from ((each.run_id, check.name) for each in executions if each.status.value == "FAILED")


def _pages(fetch: Callable[..., EventRecordsResult], key: dg.AssetKey) -> Iterator[PastEvent]:
    page = fetch(key, limit=_FIRST_PAGE)
    while True:
        for record in page.records:
            event = record.asset_materialization or record.asset_observation
            version = (event.tags or {}).get("dagster/data_version") if event else None
            is_observation = record.asset_observation is not None
            yield PastEvent(record.timestamp, record.run_id, record.partition_key, version, is_observation)
        if not page.has_more:
            return
        page = fetch(key, limit=_PAGE, cursor=page.cursor)
