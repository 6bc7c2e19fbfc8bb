"""Converting the requests of a rivers schedule or sensor to Dagster run requests."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import filterfalse
from typing import Any, NamedTuple

import dagster as dg
import rivers as rs

from rivers_dagster.engines.dagster.building import ALL_ASSETS_JOB
from rivers_dagster.engines.dagster.private_api import key_ranges
from rivers_dagster.engines.rivers.assembled import host_of, names_of
from rivers_dagster.engines.rivers.partitions import selected_keys
from rivers_dagster.engines.rivers.reachable import reachable
from rivers_dagster.errors import RiversDagsterError, did_you_mean
from rivers_dagster.host.runs.run_requests import StoredRunRequest
from rivers_dagster.in_dagster.batches import BATCH_TAG, PARTITION_TAG, RANGE_TAGS, batches
from rivers_dagster.in_dagster.layout import Layout
from rivers_dagster.in_dagster.partitions import Scheme, add_mirrored_keys
from rivers_dagster.in_dagster.ported import CONFIG_TAG

Trigger = rs.Schedule | rs.Sensor


class Reach(NamedTuple):
    """What a trigger's code may ask for besides its own target."""

    jobs: frozenset[str]
    backfills: bool
    actions: bool
    assets: frozenset[str]
    """Those that the code names."""


def ported_trigger(layout: Layout, trigger: Trigger) -> Any:
    """The host's own `Trigger`, if this one was ported from Dagster."""
    kind = "sensor" if isinstance(trigger, rs.Sensor) else "schedule"
    return getattr(host_of(layout.repository), "triggers", {}).get((kind, trigger.name))


def reach(layout: Layout, trigger: Trigger) -> Reach:
    """Dagster must know a trigger's jobs in advance, where rivers takes any at each tick."""
    ported = ported_trigger(layout, trigger)
    found = list(reachable([ported.tick.function if ported else trigger.evaluation_fn]))
    words = {each for each in found if isinstance(each, str)}
    words |= {each.name for each in found if isinstance(each, rs.Job)}
    jobs = layout.repository.jobs.keys()
    named = (jobs & words or jobs) if "job_name" in words else ()
    if ported and ported.tick.jobs:
        named = {job.name for job in ported.tick.jobs}
    return Reach(
        frozenset(name for name in named if name != trigger.job_name),
        "BackfillRequest" in words or any(each is rs.BackfillRequest for each in found),
        "action" in words or any(job.action in words for job in layout.action_jobs.values()),
        frozenset(layout.repository.nodes.keys() & words),
    )


class Requests:
    def __init__(self, layout: Layout, trigger: Trigger, instance: Callable[[], dg.DagsterInstance]) -> None:
        self._layout = layout
        self._trigger = trigger
        self._instance = instance

    def convert(self, request: rs.RunRequest | rs.BackfillRequest) -> list[dg.RunRequest]:
        if isinstance(request, rs.BackfillRequest):
            return self._backfill(request, self._tags(request.tags))
        name = request.job_name or self._trigger.job_name
        return [self._run(name, None, request.partition_key, request.run_key, self._tags(request.tags))]

    def convert_stored(self, request: StoredRunRequest) -> dg.RunRequest:
        """A request of a ported trigger."""
        config = {CONFIG_TAG: json.dumps(request.run_config)} if request.run_config else {}
        assets = request.assets and names_of(self._layout.repository).names(request.assets)
        tags = self._tags({**request.tags, **config})
        return self._run(request.job_name, assets, request.rivers_key, request.run_key, tags)

    def _tags(self, requested: Mapping[str, str] | None) -> dict[str, str]:
        tags = {**(self._trigger.tags or {}), **(requested or {})}
        if re.fullmatch(r"[-+]?[0-9]+", tags.get("rivers/priority", "")):
            tags.setdefault("dagster/priority", tags["rivers/priority"])
        return tags

    def _run(
        self,
        job_name: str | None,
        assets: Sequence[str] | None,
        key: rs.PartitionKey | str | None,
        run_key: str | None,
        tags: dict[str, str],
    ) -> dg.RunRequest:
        layout, jobs = self._layout, self._layout.repository.jobs
        if job_name is None:
            assets = assets or getattr(self._trigger, "asset_selection", None) or ()
        elif job_name not in jobs:
            raise RiversDagsterError(f"There is no job {job_name!r}.{did_you_mean(job_name, jobs)}")
        schemes = layout.schemes_of(layout.executed(jobs[str(job_name)]) if assets is None else assets)
        if key is not None and schemes:
            parsed = _parsed(key, schemes[0])
            self._check(schemes, [parsed])
            tags[PARTITION_TAG] = schemes[0].dagster_key(parsed)
        return dg.RunRequest(
            run_key,
            tags=tags,
            job_name=ALL_ASSETS_JOB if job_name is None else layout.job_names[job_name],
            asset_selection=None if assets is None else [layout.keys[name] for name in assets],
            partition_key=tags.get(PARTITION_TAG),
        )

    def _backfill(self, request: rs.BackfillRequest, tags: Mapping[str, str]) -> list[dg.RunRequest]:
        layout = self._layout
        for name in set(request.selection) - layout.keys.keys():
            raise RiversDagsterError(
                f"There is no asset {name!r} to backfill.{did_you_mean(name, layout.keys)}"
            )
        schemes = layout.schemes_of(request.selection)
        if not schemes:
            raise RiversDagsterError(f"A backfill needs partitions, and {request.selection} have none.")
        scheme = schemes[0]
        keys = [_parsed(key, scheme) for key in request.partition_keys or ()]
        if request.partition_range is not None:
            keys += selected_keys(request.partition_range, scheme.source)
        self._check(schemes, keys)
        strategies = {
            str(each): each for each in (layout.repository.step_of(n).backfill for n in request.selection)
        }
        strategy = request.strategy or (next(iter(strategies.values())) if len(strategies) == 1 else None)
        targets: list[dict[str, Any]] = [
            {"job_name": name}
            for name, job in layout.action_jobs.items()
            if job.action == request.action and job.nodes[0] in request.selection
        ] or [
            {"job_name": ALL_ASSETS_JOB, "asset_selection": [layout.keys[name] for name in request.selection]}
        ]
        if request.action and "asset_selection" in targets[0]:
            raise RiversDagsterError(f"None of {request.selection} has the action {request.action!r}.")
        return [
            dg.RunRequest(tags={**tags, **span}, partition_key=span.get(PARTITION_TAG), **target)
            for batch in batches(keys, strategy)
            for span in self._spans(request.selection, [scheme.dagster_key(key) for key in batch])
            for target in targets
        ]

    def _spans(self, names: Sequence[str], keys: Sequence[str]) -> list[dict[str, str]]:
        """A Dagster run takes one partition or a range, so a batch with gaps takes several runs."""
        layout = self._layout
        singles = [{PARTITION_TAG: key} for key in keys]
        steps = (layout.repository.step_of(name) for name in names)
        # Dagster cannot run a range on an op whose selected outputs have two definitions.
        selected = ([node.name for node in step.outputs if node.name in names] for step in steps)
        if len(keys) == 1 or any(len(layout.schemes_of(each)) > 1 for each in selected):
            return singles
        schemes = layout.schemes_of(names)
        is_dynamic = any(each.mirrors or each.dynamic_keys([]) for each in schemes)
        with dg.partition_loading_context(dynamic_partitions_store=self._instance() if is_dynamic else None):
            ranges, *others = (list(key_ranges(each.definition, keys)) for each in schemes)
        if any(each != ranges for each in others):
            return singles
        return [{RANGE_TAGS[0]: each.start, RANGE_TAGS[1]: each.end, BATCH_TAG: "true"} for each in ranges]

    def _check(self, schemes: Sequence[Scheme], keys: Sequence[rs.PartitionKey]) -> None:
        for scheme in schemes:
            for key in filterfalse(scheme.source.validate_partition_key, keys):
                raise RiversDagsterError(
                    f"{self._trigger.name} asks for {str(key)!r}, which is not a partition."
                )
            if scheme.mirrors:
                add_mirrored_keys(scheme, self._instance())


def _parsed(key: rs.PartitionKey | str, scheme: Scheme) -> rs.PartitionKey:
    if not isinstance(key, str):
        return key
    if scheme.dimensions:
        return rs.PartitionKey.multi(dict(part.partition("=")[::2] for part in key.split("|")))
    return rs.PartitionKey.single(key)
