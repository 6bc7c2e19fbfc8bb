"""Helpers for code that was ported to Dagster, where Dagster has no equivalent.

They import rivers only if the project keeps one of rivers' own IO handlers.
"""

from rivers_dagster.conditions import RiversCondition
from rivers_dagster.dagster_compat.arguments import cron, kinds, outs, seconds, tags, time_windows
from rivers_dagster.dagster_compat.automation import automated, condition
from rivers_dagster.dagster_compat.contexts import (
    add_output_metadata,
    asset_metadata,
    asset_name,
    downstream_asset,
    partition,
    register_data_version,
    time_window,
)
from rivers_dagster.dagster_compat.decorators import keep_defaults, outputs
from rivers_dagster.dagster_compat.io_managers import IOManager, io_manager
from rivers_dagster.dagster_compat.pydantic_models import Resource, config, config_schema, resources
from rivers_dagster.dagster_compat.type_hints import loose_types

__all__ = [
    "IOManager",
    "Resource",
    "RiversCondition",
    "add_output_metadata",
    "asset_metadata",
    "asset_name",
    "automated",
    "condition",
    "config",
    "config_schema",
    "cron",
    "downstream_asset",
    "io_manager",
    "keep_defaults",
    "kinds",
    "loose_types",
    "outputs",
    "outs",
    "partition",
    "register_data_version",
    "resources",
    "seconds",
    "tags",
    "time_window",
    "time_windows",
]
