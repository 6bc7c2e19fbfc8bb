"""The run requests of an automation sensor's tick."""

from collections.abc import Iterator, Mapping
from hashlib import sha256

from rivers_dagster.evaluation.dagster.backfills import Backfill
from rivers_dagster.evaluation.dagster.record import CheckRecord
from rivers_dagster.evaluation.dagster.requests import (
    PlannedRun,
    Requests,
    groups,
    single_partition_runs,
    split_off_backfill,
)
from rivers_dagster.graph import Sensor
from rivers_dagster.host.automation.backfills import FROM_CONDITION_TAG, Backfills
from rivers_dagster.host.automation.jobs import job_name
from rivers_dagster.host.steps.selection import check_tags
from rivers_dagster.host.triggers.requests import RANGE_TAGS, RunRequest


def run_requests(
    sensor: Sensor, requested: Requests, backfills: Backfills, evaluation_id: int, now: float
) -> list[RunRequest]:
    """In Dagster's order: jobs, the first runs of a backfill if the requests make one, the rest."""
    tags = dict(sensor.run_tags) | {
        "dagster/auto_materialize": "true",
        FROM_CONDITION_TAG: "true",
        "dagster/asset_evaluation_id": str(evaluation_id),
    }
    jobs = {each: bits for each, bits in requested.items() if job_name(each.key)}
    observed = {
        each: bits for each, bits in requested.items() if each.observed and each.asset.observe_minutes
    }
    requested = {each: bits for each, bits in requested.items() if each not in jobs and each not in observed}
    target, rest = split_off_backfill(requested) if sensor.emit_backfills else ({}, requested)
    first_runs = []
    if target:
        name = sha256(f"{sensor.name} {evaluation_id} {now}".encode()).hexdigest()[:8]
        backfills.start(backfill := Backfill(name, now, dict(target)), tags)
        first_runs = backfills.advance([backfill])
    runs = (
        part for group in groups(rest) for run in single_partition_runs(group) for part in _launchable(run)
    )
    requests = [run_request(run, tags) for run in runs]
    requests.sort(key=lambda request: request.partition_key or "")
    job_runs = (
        RunRequest(tags=tags, job_name=job_name(job.key), partition_key=key or None)
        for job, bits in jobs.items()
        for key in job.space.keys(bits) or [""]
    )
    observe_tags = {**dict(sensor.run_tags), "dagster/auto_observe": "true"}
    observations = (run_request(PlannedRun(*group), observe_tags) for group in groups(observed))
    return [*job_runs, *(run_request(*each) for each in first_runs), *requests, *observations]


def _launchable(run: PlannedRun) -> Iterator[PlannedRun]:
    """A check runs in its asset's step, which needs a partition if the asset has any. It gets the latest."""
    apart = [
        each
        for each in run.checks or ()
        if isinstance(each, CheckRecord) and each.target.space.partitioned and not run.space.partitioned
    ]
    for space in dict.fromkeys(each.target.space for each in apart):
        if space.listed:
            yield PlannedRun(
                space, space.listed & -space.listed, [], [c for c in apart if c.target.space is space]
            )
    rest = [each for each in run.checks or () if each not in apart]
    if rest or run.assets:
        yield run._replace(checks=rest) if apart else run


def run_request(run: PlannedRun, tags: Mapping[str, str]) -> RunRequest:
    assets, keys = [each.key for each in run.assets], run.space.keys(run.bits)
    if run.checks is not None:
        checks = [(each.target.key, each.check.name) for each in run.checks if isinstance(each, CheckRecord)]
        only_checked = {asset for asset, _ in checks}.difference(assets)
        assets, tags = [*assets, *only_checked], {**tags, **check_tags(checks, only_checked)}
    if run.is_range:
        ends = dict(zip(RANGE_TAGS, (keys[0], keys[-1]), strict=True))
        return RunRequest(tags={**tags, **ends}, asset_selection=assets, partition_keys=keys)
    return RunRequest(tags=tags, asset_selection=assets, partition_key=keys[0] if keys else None)
