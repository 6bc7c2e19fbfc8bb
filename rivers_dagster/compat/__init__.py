"""What ported code imports, where rivers has no equal. Nothing here imports Dagster."""

from rivers_dagster.compat.asset_keys import dbt_model_key, key_text
from rivers_dagster.compat.definitions import types
from rivers_dagster.compat.definitions.bundle import Bundle, lazy, seconds, with_jobs
from rivers_dagster.compat.definitions.checks import (
    Check,
    Checked,
    CheckResult,
    CheckSeverity,
    CheckSpec,
    asset_check,
    multi_asset_check,
)
from rivers_dagster.compat.definitions.config_files import config_from_files
from rivers_dagster.compat.definitions.declarations import (
    Dep,
    In,
    Spec,
    asset_options,
    deps,
    io_manager,
    kinds,
    observation,
    outputs,
    step,
    tags,
)
from rivers_dagster.compat.definitions.definition_view import definition
from rivers_dagster.compat.definitions.executors import parallel_executor
from rivers_dagster.compat.definitions.history_checks import (
    column_schema_change_checks,
    freshness_checks_sensor,
    last_update_freshness_checks,
    metadata_bounds_checks,
    time_partition_freshness_checks,
)
from rivers_dagster.compat.definitions.listing import (
    definitions_in,
    listed,
    package_modules,
    with_hooks,
    with_resources,
)
from rivers_dagster.compat.definitions.loading import (
    load_assets,
    load_checks,
    load_definitions,
    load_folder,
    load_module_assets,
    load_module_checks,
    load_package_assets,
    load_package_checks,
)
from rivers_dagster.compat.definitions.nodes import function_of
from rivers_dagster.compat.definitions.repository import repository
from rivers_dagster.compat.definitions.triggers import (
    email_on_run_failure,
    job_of,
    multi_cron_schedule,
    only_if,
)
from rivers_dagster.compat.execution.context import AssetContext, ExpectationResult
from rivers_dagster.compat.execution.failures import Failure, FrameworkError, RetryRequested, retry_policy
from rivers_dagster.compat.execution.hooks import HookContext, hook
from rivers_dagster.compat.execution.type_checks import TypeCheck, ValueType, python_type
from rivers_dagster.compat.ops.assets_as_ops import as_op
from rivers_dagster.compat.ops.definitions import DynamicOut, DynamicOutput, Nothing, OpIn, OpOut, op
from rivers_dagster.compat.ops.jobs import graph, op_job
from rivers_dagster.compat.ops.partitioned_config import partitioned_config
from rivers_dagster.compat.partitions.constructors import (
    daily_partitions,
    hourly_partitions,
    monthly_partitions,
    multi_partitions,
    static_partitions,
    time_window_partitions,
    weekly_partitions,
)
from rivers_dagster.compat.partitions.methods import (
    dimension,
    first_partition_key,
    partition_methods,
    partitions_base,
    partitions_kind,
)
from rivers_dagster.compat.resources.definitions import (
    Resource,
    ResourceContext,
    ResourceDependency,
    resource,
    values_resource,
)
from rivers_dagster.compat.resources.io_managers import (
    ConfigurableIOManager,
    InputContext,
    IOManager,
    IOManagerFactory,
    OutputContext,
)
from rivers_dagster.compat.resources.path_io_managers import FilesystemIOManager, PathIOManager
from rivers_dagster.compat.shell import run_shell
from rivers_dagster.compat.utilities import (
    CheckError,
    FreshnessPolicy,
    InvalidPropertyError,
    backoff,
    cached_method,
    check,
    dagster_version,
    exponential_delay_generator,
    get_logger,
    legacy_freshness,
)
from rivers_dagster.conditions.policies import Policy, PolicyRule
from rivers_dagster.host.asset_keys import AssetKey, key, keys
from rivers_dagster.host.automation.conditions import DagsterCondition, defer
from rivers_dagster.host.automation.sensor import ConditionSensor
from rivers_dagster.host.config import Config, EnvVar, Field, PermissiveConfig, run_config
from rivers_dagster.host.history.queries import Instance
from rivers_dagster.host.history.types import (
    AssetRecordsFilter,
    DagsterEvent,
    DagsterEventType,
    DagsterRun,
    DagsterRunStatus,
    EventLogRecord,
    EventRecordsFilter,
    RunRecord,
    RunsFilter,
    RunStatusChangeRecordsFilter,
)
from rivers_dagster.host.history.types import EventLogEntry as MaterializationEvent
from rivers_dagster.host.metadata import (
    MetadataValue,
    TableColumnConstraints,
    TableColumnDep,
    TableColumnLineage,
    TableConstraints,
    frame_schema,
    metadata,
    static_metadata,
    table_column,
    table_schema,
)
from rivers_dagster.host.partitions.definitions import (
    MultiPartitionKey,
    cron_schedule,
    last_partition_key,
    partition_keys,
    time_window,
)
from rivers_dagster.host.partitions.mappings import (
    AllPartitionMapping,
    IdentityPartitionMapping,
    LastPartitionMapping,
    MultiToSingleDimensionPartitionMapping,
    SpecificPartitionsPartitionMapping,
    StaticPartitionMapping,
    TimeWindowPartitionMapping,
)
from rivers_dagster.host.partitions.windows import TimeWindow
from rivers_dagster.host.runs.job_references import job_name
from rivers_dagster.host.runs.jobs import ANY_JOB, AssetJob, asset_job
from rivers_dagster.host.runs.settings import RunSettings, TagLimit, number_in_environment
from rivers_dagster.host.selection import Selection
from rivers_dagster.host.triggers.event_sensors import asset_tick, run_status_tick
from rivers_dagster.host.triggers.multi_asset_sensors import multi_asset_tick
from rivers_dagster.host.triggers.requests import (
    AddPartitions,
    AssetMaterialization,
    AssetObservation,
    DeletePartitions,
    RunRequest,
    SensorResult,
)
from rivers_dagster.host.triggers.run_selectors import CodeLocationSelector, JobSelector, RepositorySelector
from rivers_dagster.host.triggers.schedules import partitioned_schedule, rivers_cron, schedule_tick
from rivers_dagster.host.triggers.ticks import TickContext, tick

__all__ = [
    "ANY_JOB",
    "AddPartitions",
    "AllPartitionMapping",
    "AssetContext",
    "AssetJob",
    "AssetKey",
    "AssetMaterialization",
    "AssetObservation",
    "AssetRecordsFilter",
    "Bundle",
    "Check",
    "CheckError",
    "CheckResult",
    "CheckSeverity",
    "CheckSpec",
    "Checked",
    "CodeLocationSelector",
    "ConditionSensor",
    "Config",
    "ConfigurableIOManager",
    "DagsterCondition",
    "DagsterEvent",
    "DagsterEventType",
    "DagsterRun",
    "DagsterRunStatus",
    "DeletePartitions",
    "Dep",
    "DynamicOut",
    "DynamicOutput",
    "EnvVar",
    "EventLogRecord",
    "EventRecordsFilter",
    "ExpectationResult",
    "Failure",
    "Field",
    "FilesystemIOManager",
    "FrameworkError",
    "FreshnessPolicy",
    "HookContext",
    "IOManager",
    "IOManagerFactory",
    "IdentityPartitionMapping",
    "In",
    "InputContext",
    "Instance",
    "InvalidPropertyError",
    "JobSelector",
    "LastPartitionMapping",
    "MaterializationEvent",
    "MetadataValue",
    "MultiPartitionKey",
    "MultiToSingleDimensionPartitionMapping",
    "Nothing",
    "OpIn",
    "OpOut",
    "OutputContext",
    "PathIOManager",
    "PermissiveConfig",
    "Policy",
    "PolicyRule",
    "RepositorySelector",
    "Resource",
    "ResourceContext",
    "ResourceDependency",
    "RetryRequested",
    "RunRecord",
    "RunRequest",
    "RunSettings",
    "RunStatusChangeRecordsFilter",
    "RunsFilter",
    "Selection",
    "SensorResult",
    "Spec",
    "SpecificPartitionsPartitionMapping",
    "StaticPartitionMapping",
    "TableColumnConstraints",
    "TableColumnDep",
    "TableColumnLineage",
    "TableConstraints",
    "TagLimit",
    "TickContext",
    "TimeWindow",
    "TimeWindowPartitionMapping",
    "TypeCheck",
    "ValueType",
    "as_op",
    "asset_check",
    "asset_job",
    "asset_options",
    "asset_tick",
    "backoff",
    "cached_method",
    "check",
    "column_schema_change_checks",
    "config_from_files",
    "cron_schedule",
    "dagster_version",
    "daily_partitions",
    "dbt_model_key",
    "defer",
    "definition",
    "definitions_in",
    "deps",
    "dimension",
    "email_on_run_failure",
    "exponential_delay_generator",
    "first_partition_key",
    "frame_schema",
    "freshness_checks_sensor",
    "function_of",
    "get_logger",
    "graph",
    "hook",
    "hourly_partitions",
    "io_manager",
    "job_name",
    "job_of",
    "key",
    "key_text",
    "keys",
    "kinds",
    "last_partition_key",
    "last_update_freshness_checks",
    "lazy",
    "legacy_freshness",
    "listed",
    "load_assets",
    "load_checks",
    "load_definitions",
    "load_folder",
    "load_module_assets",
    "load_module_checks",
    "load_package_assets",
    "load_package_checks",
    "metadata",
    "metadata_bounds_checks",
    "monthly_partitions",
    "multi_asset_check",
    "multi_asset_tick",
    "multi_cron_schedule",
    "multi_partitions",
    "number_in_environment",
    "observation",
    "only_if",
    "op",
    "op_job",
    "outputs",
    "package_modules",
    "parallel_executor",
    "partition_keys",
    "partition_methods",
    "partitioned_config",
    "partitioned_schedule",
    "partitions_base",
    "partitions_kind",
    "python_type",
    "repository",
    "resource",
    "retry_policy",
    "rivers_cron",
    "run_config",
    "run_shell",
    "run_status_tick",
    "schedule_tick",
    "seconds",
    "static_metadata",
    "static_partitions",
    "step",
    "table_column",
    "table_schema",
    "tags",
    "tick",
    "time_partition_freshness_checks",
    "time_window",
    "time_window_partitions",
    "types",
    "values_resource",
    "weekly_partitions",
    "with_hooks",
    "with_jobs",
    "with_resources",
]
