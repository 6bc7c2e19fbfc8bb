"""From a launch document to run config and back, with every problem on the way."""

from dataclasses import replace
from typing import Any

from rivers_dagster.engine import Engine
from rivers_dagster.engines.targets import Target, load
from rivers_dagster.errors import RiversDagsterError, did_you_mean
from rivers_dagster.launch.document import plain
from rivers_dagster.launch.execution import check_sections
from rivers_dagster.launch.problems import errors_in
from rivers_dagster.launch.surface import Conversion, Surface


def surface_of(target: Target, job: str | None = None, action: str | None = None) -> Surface:
    loaded = load(target)
    if loaded.engine is Engine.DAGSTER:
        from rivers_dagster.launch.dagster_surface import DagsterSurface

        if action:
            raise RiversDagsterError("Only a rivers repository has actions.")
        return DagsterSurface(loaded.value, job, renames=True)
    from rivers_dagster.engines.rivers.repository import describe
    from rivers_dagster.launch.rivers_surface import RiversSurface

    repository = describe(loaded.value)
    verbs = {verb for node in repository.nodes.values() for verb in node.actions}
    if action and action not in verbs:
        raise RiversDagsterError(f"No asset has the action {action!r}.{did_you_mean(action, verbs)}")
    return RiversSurface(
        repository, action or (repository.jobs[job].action if job and job in repository.jobs else None)
    )


def to_run_config(surface: Surface, document: object) -> Conversion:
    checked = surface.with_rivers_names(plain({} if document is None else document))
    if problems := surface.check(checked, as_run_config=True):
        return Conversion(problems=problems)
    conversion = surface.to_run_config(checked)
    conversion.problems += surface.unread_config(checked.get("assets", {}))
    return conversion


def to_document(surface: Surface, run_config: Any, as_run_config: bool = False) -> Conversion:
    """Its problems have the paths of `run_config`. `as_run_config` checks it for Dagster, not for rivers."""
    if hasattr(run_config, "to_config_dict"):
        run_config = run_config.to_config_dict()
    checked = plain({} if run_config is None else run_config)
    if problems := list(check_sections(checked)):
        return Conversion(problems=problems)
    conversion = surface.to_document(checked)
    reported = {problem.path for problem in errors_in(conversion.problems)}
    problems = surface.check(conversion.result, as_run_config)
    found = (replace(each, path=conversion.origin_of(each.path)) for each in problems)
    conversion.problems += dict.fromkeys(each for each in found if each.path not in reported)
    return conversion
