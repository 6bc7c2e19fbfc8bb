"""Dagster's config system: `Config` classes, `config_schema` dictionaries, `EnvVar` and run config."""

from rivers_dagster.host.config.env_vars import EnvVar, unset_variables
from rivers_dagster.host.config.models import Config, DeferredValue, PermissiveConfig, resolved
from rivers_dagster.host.config.reading import InvalidRunConfig, from_run_config, to_run_config
from rivers_dagster.host.config.run_configs import (
    GraphConfig,
    launch_model,
    missing_entries,
    missing_in_step,
    over_defaults,
    run_config,
    step_config,
    unknown_entries,
    validate_run_config,
)
from rivers_dagster.host.config.schemas import Field, schema_model, schema_values

__all__ = [
    "Config",
    "DeferredValue",
    "EnvVar",
    "Field",
    "GraphConfig",
    "InvalidRunConfig",
    "PermissiveConfig",
    "from_run_config",
    "launch_model",
    "missing_entries",
    "missing_in_step",
    "over_defaults",
    "resolved",
    "run_config",
    "schema_model",
    "schema_values",
    "step_config",
    "to_run_config",
    "unknown_entries",
    "unset_variables",
    "validate_run_config",
]
