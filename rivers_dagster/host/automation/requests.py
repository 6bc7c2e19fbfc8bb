"""The run requests of an automation sensor's tick."""

from collections.abc import Mapping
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
from rivers_dagster.host.automation.backfills import Backfills
from rivers_dagster.host.steps.selection import check_tags
from rivers_dagster.host.triggers.requests import RANGE_TAGS, RunRequest


def run_requests(
    sensor: Sensor, requested: Requests, backfills: Backfills, evaluation_id: int, now: float
) -> list[RunRequest]:
    """The next runs of the sensor's backfills, of which this may start one, and then all other runs."""
    tags = dict(sensor.run_tags) | {
        "dagster/auto_materialize": "true",
        "dagster/from_automation_condition": "true",
        "dagster/asset_evaluation_id": str(evaluation_id),
    }
    target, rest = split_off_backfill(requested) if sensor.emit_backfills else ({}, requested)
    if target:
        name = sha256(f"{sensor.name} {evaluation_id} {now}".encode()).hexdigest()[:8]
        backfills.start(Backfill(name, dict(target)), tags)
    requests = [_run_request(run, tags) for group in groups(rest) for run in single_partition_runs(group)]
    requests.sort(key=lambda request: request.partition_key or "")
    return [*(_run_request(*each) for each in backfills.next_runs()), *requests]


def _run_request(run: PlannedRun, tags: Mapping[str, str]) -> RunRequest:
    assets, keys = [each.key for each in run.assets], run.space.keys(run.bits)
    if run.checks is not None:
        checks = [(each.target.key, each.check.name) for each in run.checks if isinstance(each, CheckRecord)]
        only_checked = {asset for asset, _ in checks}.difference(assets)
        assets, tags = [*assets, *only_checked], {**tags, **check_tags(checks, only_checked)}
    if run.is_range:
        ends = dict(zip(RANGE_TAGS, (keys[0], keys[-1]), strict=True))
        return RunRequest(tags={**tags, **ends}, asset_selection=assets, partition_keys=keys)
    return RunRequest(tags=tags, asset_selection=assets, partition_key=keys[0] if keys else None)
