"""What ported tests import: Dagster's test helpers, for rivers definitions."""

from rivers_dagster.compat.definitions.checks import CheckKey as AssetCheckKey
from rivers_dagster.compat.testing.contexts import (
    build_asset_check_context,
    build_asset_context,
    build_init_resource_context,
    build_input_context,
    build_op_context,
    build_output_context,
    build_resources,
    build_schedule_context,
    build_sensor_context,
)
from rivers_dagster.compat.testing.instance import Instance
from rivers_dagster.compat.testing.materializing import InMemoryIOManager, materialize, materialize_to_memory
from rivers_dagster.compat.testing.results import (
    ERRORS,
    AssetCheckResult,
    MaterializeResult,
    Output,
    RunRequest,
    SensorResult,
    SkipReason,
)
from rivers_dagster.compat.testing.runs import ExecuteInProcessResult
from rivers_dagster.compat.testing.views import definitions, merge, validate_loadable, view

__all__ = [
    "ERRORS",
    "AssetCheckKey",
    "AssetCheckResult",
    "ExecuteInProcessResult",
    "InMemoryIOManager",
    "Instance",
    "MaterializeResult",
    "Output",
    "RunRequest",
    "SensorResult",
    "SkipReason",
    "build_asset_check_context",
    "build_asset_context",
    "build_init_resource_context",
    "build_input_context",
    "build_op_context",
    "build_output_context",
    "build_resources",
    "build_schedule_context",
    "build_sensor_context",
    "definitions",
    "materialize",
    "materialize_to_memory",
    "merge",
    "validate_loadable",
    "view",
]
