"""Checking a run request, and resolving its job, assets and partition key."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import rivers as rs

from rivers_dagster.errors import RiversDagsterError, did_you_mean, some
from rivers_dagster.graph import MultiKeys, Partitions, TimeWindows
from rivers_dagster.host.instance import Host
from rivers_dagster.host.partitions.definitions import (
    MultiPartitionKey,
    partition_keys,
    require_keys,
    rivers_key,
    rivers_text,
    split_key,
)
from rivers_dagster.host.runs.jobs import partitions_of, text_tags
from rivers_dagster.host.runs.run_requests import StoredRunRequest
from rivers_dagster.host.selection import Selection
from rivers_dagster.host.steps.selection import check_tags
from rivers_dagster.host.storage.dynamic_partitions import escape
from rivers_dagster.host.triggers.requests import (
    RANGE_TAGS,
    AddPartitions,
    PartitionChange,
    RunRequest,
)


@dataclass(frozen=True)
class Target:
    """What a trigger's requests run if they name no job."""

    job_name: str | None = None
    assets: Sequence[str] | None = None
    choices: Sequence[str] = ()
    """The jobs that a request may name. Empty for any."""


@dataclass
class Resolver:
    """Serves one tick."""

    host: Host
    trigger: str
    target: Target
    tags: Mapping[str, str]
    partition_changes: Sequence[PartitionChange] = ()
    _listed: dict[Partitions, frozenset[str]] = field(default_factory=dict)

    def resolve(self, request: RunRequest) -> StoredRunRequest:
        job = request.job_name or self.target.job_name
        if job is not None and job not in (choices := self.target.choices or self.host.job_names):
            hint = did_you_mean(job, choices)
            raise RiversDagsterError(f"{self.trigger} asks for the job {job!r}, which is not its own.{hint}")
        plan, tags = self.host.jobs.get(job or ""), {**self.tags, **text_tags(request.tags)}
        assets = self._assets(request, job)
        if request.asset_check_keys is not None:
            checks = [
                (key, name) for key, _, name in (each.rpartition(":") for each in request.asset_check_keys)
            ]
            chosen = set(plan.assets if plan and assets is None else assets or ())
            only_checked = {key for key, _ in checks} - chosen if assets is not None else set()
            tags = check_tags(checks, only_checked) | tags
            assets = sorted(chosen | only_checked) if only_checked else assets
        tags |= {"dagster/run_key": request.run_key} if request.run_key else {}
        kinds = partitions_of(self.host.catalog, plan.assets if plan and assets is None else assets or ())
        key = self._partition_key(request, tags, kinds)
        stored_key = key.to_json() if key else None
        stored = StoredRunRequest(job, assets, stored_key, request.run_key, tags, request.run_config)
        if job or self.target.assets is not None:  # Dagster does not check what a condition requests
            self.host.check_config(self.host, stored)
        return stored

    def _assets(self, request: RunRequest, job: str | None) -> Sequence[str] | None:
        """None for all of the job's."""
        if request.asset_selection is None:
            if job is None and self.target.assets is None:
                raise RiversDagsterError(
                    f"{self.trigger} has no single target, so its requests must name a job."
                )
            return None if job else self.target.assets
        assets = Selection.assets(*request.asset_selection).resolve(self.host.catalog)
        plan = self.host.jobs.get(job or "")
        allowed = plan.assets if plan else None if job else self.target.assets
        outside = [] if allowed is None else sorted(assets.difference(allowed))
        if outside := [key for key in outside if not self.host.catalog.nodes[key].external]:
            raise RiversDagsterError(
                f"{self.trigger} asks for {some(outside)}, which its target does not select."
            )
        return None if plan and assets == set(plan.assets) else sorted(assets)

    def _partition_key(
        self, request: RunRequest, tags: Mapping[str, str], kinds: Sequence[Partitions | None]
    ) -> rs.PartitionKey | None:
        """`kinds` is empty for a plain rivers job, which does not show its assets."""
        named = request.partition_key or (tags.get("dagster/partition") if any(kinds) else None)
        keys = [named] if named else request.partition_keys
        if not kinds:
            if isinstance(named, MultiPartitionKey):
                return rs.PartitionKey.multi(named.keys_by_dimension)
            return rs.PartitionKey.single([escape(key) for key in keys]) if keys else None
        if kinds[0] is None:
            if keys:
                raise RiversDagsterError(
                    f"{self.trigger} asks for the partition {keys[0]!r}, but its assets have no partitions."
                )
            return None
        if not keys and tags.keys() >= set(RANGE_TAGS):
            keys = self._range(kinds[0], *map(tags.__getitem__, RANGE_TAGS))
        if not keys:
            return None
        self._require_keys(kinds[0], keys)
        return rivers_keys(kinds[0], keys)

    def _range(self, partitions: Partitions, first: str, last: str) -> list[str]:
        """Two tags are Dagster's way to ask for one run of several partitions."""
        every = partition_keys(partitions, dynamic_keys=self._dynamic_keys)
        keys = every[every.index(first) : every.index(last) + 1] if {first, last} <= set(every) else []
        if not keys or isinstance(partitions, MultiKeys):
            raise RiversDagsterError(
                f"{self.trigger} asks for the partitions from {first!r} to {last!r}. "
                "Both must exist, in that order, and have one dimension."
            )
        return keys

    def _require_keys(self, partitions: Partitions, keys: Sequence[str]) -> None:
        if isinstance(partitions, MultiKeys):
            parts = [split_key(partitions, key).keys_by_dimension for key in keys]
            for name, dimension in partitions.dimensions:
                self._require_keys(dimension, [each[name] for each in parts])
        elif isinstance(partitions, TimeWindows):
            require_keys(partitions, keys)
        else:
            if partitions not in self._listed:
                self._listed[partitions] = frozenset(partition_keys(partitions, None, self._dynamic_keys))
            for key in (key for key in keys if key not in self._listed[partitions]):
                hint = did_you_mean(key, self._listed[partitions])
                raise RiversDagsterError(f"{self.trigger} asks for {key!r}, which is not a partition.{hint}")

    def _dynamic_keys(self, name: str) -> list[str]:
        """As they will be once the tick's own changes are made."""
        keys = dict.fromkeys(self.host.get_dynamic_partitions(name))
        for change in (each for each in self.partition_changes if each.partitions_def_name == name):
            if isinstance(change, AddPartitions):
                keys |= dict.fromkeys(change.partition_keys)
            else:
                keys = dict.fromkeys(key for key in keys if key not in change.partition_keys)
        return list(keys)


def rivers_keys(partitions: Partitions, keys: Sequence[str]) -> rs.PartitionKey:
    """One rivers key for all of these partitions."""
    if len(keys) == 1:
        return rivers_key(partitions, keys[0])
    if not isinstance(partitions, MultiKeys):
        return rs.PartitionKey.single([rivers_text(partitions, key) for key in keys])
    members = ", ".join(rivers_key(partitions, key).to_json() for key in keys)
    return rs.PartitionKey.from_json(f'{{"set": [{members}]}}')
