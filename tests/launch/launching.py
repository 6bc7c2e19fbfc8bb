"""Launching a rivers repository with a document on either real engine."""

import re
from pathlib import Path

import dagster as dg
import rivers as rs

from rivers_dagster import launch_to_run_config, to_dagster

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
SECRETIVE = str(Path(__file__).with_name("secretive.py"))
PLANTED = {
    f"PLANTED_{name}": f"MARKER-{name}-0123456789abcdef0123456789abcdef"
    for name in ("AT_IMPORT", "PLAIN", "TYPED", "BY_NAME")
}


def repository(*assets, **options):
    return rs.CodeRepository(list(assets), **{"default_executor": rs.Executor.in_process(), **options})


def with_config(name, model, seen, **options):
    """An asset that appends its config to `seen`."""

    def body(context):
        seen.append(context.config)

    body.__annotations__ = {"context": rs.AssetExecutionContext[model]}
    return rs.Asset(name=name, **options)(body)


def on_rivers(repo, document=None, selection=None):
    repo.materialize(selection, config=document)


def on_dagster(repo, document=None, selection=None):
    return run(to_dagster(repo), launch_to_run_config(document, repo), selection)


def run(defs, run_config, selection=None, **options):
    keys = selection and [dg.AssetKey(name.split("/")) for name in selection]
    job = defs.resolve_implicit_global_asset_job_def()
    return job.execute_in_process({**QUIET, **run_config}, asset_selection=keys, **options)


def assert_clean(*texts):
    """pydantic cuts long values in the middle, so either end of a marker gives it away."""
    for text in texts:
        found = re.findall(r".{0,80}(?:MARKER|89abcdef).{0,80}", text)
        assert not found, found
