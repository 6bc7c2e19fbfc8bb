"""rivers runs only assets, so a Dagster job of ops becomes one asset there, named as the job.

So do the checks of a job that does not make their assets.
"""

from dataclasses import replace
from typing import TypeVar

from rivers_dagster.engine import Engine
from rivers_dagster.graph import Job, Schedule, Sensor
from rivers_dagster.verification.snapshot import Snapshot

Trigger = TypeVar("Trigger", Job, Schedule, Sensor)


def without_op_jobs(side: Snapshot, other: Snapshot) -> Snapshot:
    """`side`, without the assets that stand for the op jobs of `other`. The jobs themselves stay."""
    if not side.is_assembled or other.graph.engine is not Engine.DAGSTER:
        return side
    graph = side.graph
    op_jobs = {job.name for job in other.graph.jobs if not job.assets}
    extra = {
        key
        for job in graph.jobs
        for key in job.assets
        if key == f"{job.name}_checks" or (job.name in op_jobs and key in (job.name, f"{job.name}_job"))
    }
    extra -= other.graph.assets.keys()

    def kept(trigger: Trigger) -> Trigger:
        return replace(trigger, assets=tuple(key for key in trigger.assets if key not in extra))

    return replace(
        side,
        graph=replace(
            graph,
            assets={key: asset for key, asset in graph.assets.items() if key not in extra},
            jobs=tuple(map(kept, graph.jobs)),
            schedules=tuple(map(kept, graph.schedules)),
            sensors=tuple(map(kept, graph.sensors)),
        ),
    )
