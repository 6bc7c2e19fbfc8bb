"""The forms in which Dagster accepts a code location, each brought to one `Definitions`."""

from types import ModuleType

import dagster as dg
from dagster._core.definitions.assets.job.asset_job import is_reserved_asset_job_name
from dagster.components.core.load_defs import load_defs
from dagster.components.definitions import LazyDefinitions

ROOTS = (dg.Definitions, LazyDefinitions, dg.RepositoryDefinition)


def as_definitions(root: object) -> dg.Definitions:
    if isinstance(root, LazyDefinitions):
        root = root()
    if isinstance(root, dg.Definitions):
        return root
    assert isinstance(root, dg.RepositoryDefinition)
    return dg.Definitions(
        assets=list(root.asset_graph.assets_defs),
        jobs=[job for job in root.get_all_jobs() if not is_reserved_asset_job_name(job.name)],
        schedules=root.schedule_defs,
        sensors=root.sensor_defs,
        resources=root.get_top_level_resources(),
    )


def collect_folder(package: ModuleType) -> dg.Definitions:
    """Everything in a Components project's `defs` package."""
    return load_defs(package)


def collect_module(module: ModuleType) -> dg.Definitions | None:
    """The loose jobs and assets of a module that builds no `Definitions`."""
    jobs = {id(value): value for value in vars(module).values() if isinstance(value, dg.JobDefinition)}
    assets = dg.load_assets_from_modules([module], include_specs=True)
    return dg.Definitions(assets=assets, jobs=list(jobs.values())) if assets or jobs else None
