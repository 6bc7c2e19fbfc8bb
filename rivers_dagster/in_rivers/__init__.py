"""Dagster definitions as a rivers repository. rivers decides what runs, and Dagster runs each step."""

from collections.abc import Collection
from typing import Any

import rivers as rs

from rivers_dagster.engine import Engine
from rivers_dagster.engines.dagster.graph import refusals
from rivers_dagster.engines.targets import Target, load
from rivers_dagster.host.automation.conditions import Choices, Replacements
from rivers_dagster.host.names import SEPARATOR
from rivers_dagster.in_rivers.assembly import Assembly
from rivers_dagster.in_rivers.differences import DiffersOnRivers
from rivers_dagster.in_rivers.project import Project
from rivers_dagster.in_rivers.switches import Switches

__all__ = ["DiffersOnRivers", "from_dagster"]


def from_dagster(
    target: Target,
    *,
    start: Collection[str] = (),
    stop: Collection[str] = (),
    conditions: str = "exact",
    replacements: Replacements = None,
    separator: str = SEPARATOR,
    **options: Any,
) -> rs.CodeRepository:
    """Run a Dagster project, unmodified, on rivers.

    Schedules, sensors and conditions run if their `default_status` says so. `start` and `stop` name the
    schedules and sensors, or the assets with conditions, to treat otherwise. `conditions` is `exact` or
    `native`, and `replacements` is as for `condition_to_rivers`. `separator` joins the parts of a key
    in its rivers name. Any other keyword goes to `rivers.CodeRepository`.
    """
    loaded = load(target, expect=Engine.DAGSTER)
    project = Project(loaded.value, loaded.reference, roots=[target, loaded.value])
    with refusals():
        return Assembly(project, Switches(start, stop)).repository(
            Choices(conditions, replacements), separator, options
        )
