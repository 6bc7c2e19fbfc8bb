"""Move pipelines between Dagster and rivers, and see when each asset really runs."""

from importlib import import_module
from typing import TYPE_CHECKING

from rivers_dagster import dagster_loader
from rivers_dagster.rivers_internals.recorder import record_from_now_on

if TYPE_CHECKING:
    from rivers_dagster.cadence import audit
    from rivers_dagster.engines.dagster.condition_sensors import automation_sensors
    from rivers_dagster.engines.translate import (
        Translation,
        TranslationWarning,
        condition_to_dagster,
        condition_to_rivers,
        translate_condition,
    )
    from rivers_dagster.errors import RiversDagsterError
    from rivers_dagster.in_dagster.definitions import to_dagster
    from rivers_dagster.in_rivers import from_dagster
    from rivers_dagster.launch import launch_to_run_config, run_config_to_launch
    from rivers_dagster.simulation import simulate

__all__ = [
    "RiversDagsterError",
    "Translation",
    "TranslationWarning",
    "audit",
    "automation_sensors",
    "condition_to_dagster",
    "condition_to_rivers",
    "from_dagster",
    "launch_to_run_config",
    "run_config_to_launch",
    "simulate",
    "to_dagster",
    "translate_condition",
]

# Each name is imported on first use: ported code and `--help` must not pay for Dagster.
_HOMES = {
    "RiversDagsterError": "errors",
    "Translation": "engines.translate",
    "TranslationWarning": "engines.translate",
    "audit": "cadence",
    "automation_sensors": "engines.dagster.condition_sensors",
    "condition_to_dagster": "engines.translate",
    "condition_to_rivers": "engines.translate",
    "from_dagster": "in_rivers",
    "launch_to_run_config": "launch",
    "run_config_to_launch": "launch",
    "simulate": "simulation",
    "to_dagster": "in_dagster.definitions",
    "translate_condition": "engines.translate",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


def _dagster_loader() -> dagster_loader.DagsterLoader:
    from rivers_dagster.in_rivers import loading

    return loading


dagster_loader.register(_dagster_loader)
# A CodeRepository hides its jobs and resources, so they are noted as it is built. This imports no engine.
record_from_now_on()
