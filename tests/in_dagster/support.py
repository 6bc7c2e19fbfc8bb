"""What the tests of this folder share."""

from pathlib import Path
from pkgutil import resolve_name

import dagster as dg

from rivers_dagster import to_dagster

ROOT = Path(__file__).parents[2]


def job_of(target, name, executor=None):
    """`executor` is the import path of one, as in `dagster_dask:dask_executor`."""
    return to_dagster(target, executor=executor and resolve_name(executor)).resolve_job_def(name)


def reconstructable(target, name, executor=None):
    """A job that another process can load again."""
    return dg.build_reconstructable_job(
        __name__, "job_of", (str(target), name, executor), reconstructor_working_directory=str(ROOT)
    )


def materialize(defs, *names, instance=None, **options):
    """Launch as the UI's Materialize button does."""
    selection = [dg.AssetKey(name.split("/")) for name in names] or None
    job = defs.resolve_implicit_global_asset_job_def()
    return job.execute_in_process(asset_selection=selection, instance=instance, **options)


def materialized(result):
    found = (event.event_specific_data.materialization for event in result.get_asset_materialization_events())
    return [(each.asset_key.to_user_string(), each.partition) for each in found]


def spec_of(defs, name):
    return defs.resolve_asset_graph().get(dg.AssetKey(name.split("/"))).to_asset_spec()


def problems(result):
    errors = (getattr(event.event_specific_data, "error", None) for event in result.all_events)
    return "\n".join(error.to_string() for error in errors if error)
