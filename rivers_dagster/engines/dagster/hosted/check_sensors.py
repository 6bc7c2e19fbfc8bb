"""Sensors that run checks alone. A rivers run needs an asset, and a job of checks has one."""

import dagster as dg
from dagster._core.definitions.asset_selection import (
    AllAssetCheckSelection,
    AssetCheckKeysSelection,
    AssetChecksForAssetKeysSelection,
)

_ONLY_CHECKS = (AllAssetCheckSelection, AssetCheckKeysSelection, AssetChecksForAssetKeysSelection)


def job_of_checks(sensor: dg.SensorDefinition) -> str | None:
    is_plain = not isinstance(sensor, dg.AutomationConditionSensorDefinition)
    return (
        f"{sensor.name}_requests" if is_plain and isinstance(sensor.asset_selection, _ONLY_CHECKS) else None
    )


def with_jobs_of_checks(defs: dg.Definitions) -> dg.Definitions:
    jobs = [
        dg.define_asset_job(name, sensor.asset_selection)
        for sensor in defs.sensors or ()
        if (name := job_of_checks(sensor))
    ]
    return dg.Definitions.merge(defs, dg.Definitions(jobs=jobs)) if jobs else defs
