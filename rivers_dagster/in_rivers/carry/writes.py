"""What is left to write for each asset, given what rivers already holds.

rivers cannot backdate an event, and its conditions compare times. So parents are always written before their
children, and a child is written again whenever anything above it is.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from typing import TypeVar

import rivers as rs

from rivers_dagster.engines.dagster.instance_state import Event
from rivers_dagster.findings import Finding, Rule, Severity
from rivers_dagster.host.partitions.definitions import key_texts
from rivers_dagster.host.storage.dynamic_partitions import PREFIX
from rivers_dagster.host.storage.key_values import code_location
from rivers_dagster.host.storage.run_records import CARRIED_TAG
from rivers_dagster.in_rivers.carry.assets import AssetState
from rivers_dagster.in_rivers.carry.project import Project

RIVERS_IS_AHEAD = Rule(
    "carry-rivers-is-ahead", Severity.INFO, "rivers has newer state than Dagster, and that is kept."
)
SHARED_VERSION = Rule(
    "carry-shared-data-version",
    Severity.INFO,
    "Older partitions are recorded without their own data versions.",
)

T = TypeVar("T")

RUN_TAG = (CARRIED_TAG, "true")
OLDER_VERSION = "carried-from-dagster"
BATCH = 500
"""Partitions or assets in one run. rivers is no faster with more, and a kill loses at most one run."""
MOST_VERSION_RUNS = 250
"""A run has one data version, and costs as much as 40 partitions."""


@dataclass(frozen=True, slots=True)
class Write:
    """What one run records for one asset."""

    asset: str
    keys: Sequence[str] = ()
    version: str | None = None
    """None records a failure."""
    event: Event | None = None
    """The asset's newest event, if this stands for it."""
    progress: Mapping[str, object] | None = None
    """To store once it is written."""

    @property
    def size(self) -> int:
        return len(self.keys) or 1


def progress_key(asset: str) -> str:
    return f"{PREFIX}/carried/{code_location()}/{asset}"


class Planner:
    """`storage` is None for a dry run against a store that does not exist yet."""

    def __init__(self, project: Project, storage: rs.Storage | None) -> None:
        self._project = project
        self._storage = storage
        self._records = (
            {record.asset_key: record for record in storage.get_asset_records()} if storage else {}
        )
        self._is_carried = cache(self._has_run_tag)
        self.findings: list[Finding] = []

    def _has_run_tag(self, run_id: str) -> bool:
        run = self._storage and self._storage.get_run(run_id)
        return bool(run and RUN_TAG in run.tags)

    def plan(self, states: Sequence[AssetState], every_version: bool) -> dict[str, list[Write]]:
        runs = sum(
            len(list(groupby(map(state.versions.get, state.partitions)))) - 1
            for state in states
            if state.versions
        )
        is_exact = every_version or runs <= MOST_VERSION_RUNS
        plan = {state.name: writes for state in states if (writes := self._writes(state, is_exact))}
        if plan and not is_exact:
            message = (
                "Only each asset's newest partition keeps its data version, as rivers' staleness and "
                f"conditions read no other. The rest get {OLDER_VERSION!r}.\n"
                f"--every-data-version keeps them all, in {runs:,} more runs."
            )
            self.findings.append(SHARED_VERSION.finding(message))
        return plan

    def _writes(self, state: AssetState, is_exact: bool) -> list[Write]:
        saved = json.loads((self._storage and self._storage.kv_get(progress_key(state.name))) or "{}")
        finished = {"upstream": state.upstream, "through": max(state.partitions.values(), default=0)}
        done = finished | {"done": state.digest, "exact": is_exact}
        lacks_versions = is_exact and state.versions and saved.get("exact") is False
        if not (state.latest or state.failures) or (saved.get("done") == state.digest and not lacks_versions):
            return []
        if own := self._newer_record(state):
            self.findings.append(
                RIVERS_IS_AHEAD.finding("rivers has built it since Dagster did.", asset=state.name)
            )
            absent = self._absent(state, list(state.partitions))
            writes = [
                Write(state.name, keys, own.last_data_version or OLDER_VERSION) for keys in batches(absent)
            ]
        else:
            through = saved.get("through", 0) if saved.get("upstream") == state.upstream else 0
            writes = [
                *self._materializations(state, 0 if lacks_versions else through, is_exact),
                *_failures(state),
            ]
        return writes and [*writes[:-1], replace(writes[-1], progress=done)]

    def _newer_record(self, state: AssetState) -> rs.AssetRecord | None:
        record = self._records.get(state.name)
        if not (record and record.last_timestamp) or (
            record.last_run_id and self._is_carried(record.last_run_id)
        ):
            return None
        return record if record.last_timestamp / 1e9 > (state.latest.time if state.latest else 0) else None

    def _absent(self, state: AssetState, keys: list[str]) -> list[str]:
        partitions = self._project.nodes[state.name].partitions
        if not (keys and partitions and self._storage):
            return keys
        held = set(key_texts(partitions, self._storage.get_materialized_partitions(state.name)))
        return [key for key in keys if key not in held]

    def _materializations(self, state: AssetState, through: int, is_exact: bool) -> Iterator[Write]:
        """`through` is the id of the newest event that an earlier carry wrote."""
        if state.latest is None:
            return
        ids = state.partitions
        *older, newest = ids or [None]
        earlier = [key for key in older if key and ids[key] <= through]
        pending = [*self._absent(state, earlier), *(key for key in older if key and ids[key] > through)]
        for version, group in groupby(pending, lambda key: state.versions.get(key) if is_exact else None):
            for keys in batches(list(group)):
                progress = {
                    "upstream": state.upstream,
                    "through": max(through, ids[keys[-1]]),
                    "exact": is_exact,
                }
                yield Write(state.name, keys, version or OLDER_VERSION, progress=progress)
        version = state.versions.get(newest) if newest else state.latest.data_version
        event = state.latest if newest in (None, state.latest.partition) else None
        yield Write(
            state.name, [newest] if newest else (), version or f"dagster-event-{state.latest.id}", event
        )


def _failures(state: AssetState) -> Iterator[Write]:
    if None in state.failures:
        yield Write(state.name)
    for keys in batches([key for key in state.failures if key is not None]):
        yield Write(state.name, keys)


def batches(items: list[T], size: int = BATCH) -> Iterator[list[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
