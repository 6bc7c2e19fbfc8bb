"""Dagster definitions as a rivers repository. rivers decides what runs, and Dagster runs each step."""

from collections.abc import Collection
from typing import Any

import rivers as rs

from rivers_dagster.engine import Engine
from rivers_dagster.engines.dagster.graph import refusals
from rivers_dagster.engines.targets import Target, load
from rivers_dagster.host.automation.choices import Choices, Modes, Replacements
from rivers_dagster.host.automation.switches import Switches
from rivers_dagster.host.names import SEPARATOR
from rivers_dagster.in_rivers.assembly import Assembly
from rivers_dagster.in_rivers.differences import DiffersOnRivers
from rivers_dagster.in_rivers.project import AdaptedProject

__all__ = ["DiffersOnRivers", "from_dagster"]


def from_dagster(
    target: Target,
    *,
    start: Collection[str] = (),
    stop: Collection[str] = (),
    conditions: Modes = "exact",
    replacements: Replacements = None,
    separator: str = SEPARATOR,
    **options: Any,
) -> rs.CodeRepository:
    """Run a Dagster project, unmodified, on rivers.

    Schedules, sensors and conditions run if their `default_status` says so. `start` and `stop` name the
    schedules and sensors, or the assets with conditions, to treat otherwise. `conditions` is `exact` or
    `native`, or gives either by asset key. `replacements` is as for `condition_to_rivers`. `separator` joins
    the parts of a key in its rivers name. Any other keyword goes to `rivers.CodeRepository`.
    """
    loaded = load(target, expect=Engine.DAGSTER)
    project = AdaptedProject(loaded.value, loaded.reference, roots=[target, loaded.value])
    with refusals():
        switches = Switches(start, stop)
        return Assembly(project, switches).repository(
            Choices(conditions, replacements, switches), separator, options
        )
