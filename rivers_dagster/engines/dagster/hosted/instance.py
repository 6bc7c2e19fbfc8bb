"""The Dagster instance that steps and ticks see. It stores nothing of its own."""

import logging
import os
import threading
import warnings
from functools import lru_cache
from pathlib import Path
from typing import Any

import dagster as dg
from dagster._core.instance import InstanceRef, InstanceType
from dagster._core.instance.types import _EventListenerLogHandler
from dagster._core.launcher.sync_in_memory_run_launcher import SyncInMemoryRunLauncher
from dagster._core.run_coordinator import DefaultRunCoordinator
from dagster._core.storage.noop_compute_log_manager import NoOpComputeLogManager
from dagster._core.storage.root import LocalArtifactStorage

from rivers_dagster.compat.resources.storage_folder import storage_folder
from rivers_dagster.engines.dagster.hosted.event_log import HostedEventLog
from rivers_dagster.engines.dagster.hosted.runs import HostedRuns
from rivers_dagster.host.instance import Host

_configuring = threading.Lock()
_configured: dict[str, list[logging.Handler]] = {}


@lru_cache(maxsize=8)
def instance_ref(home: str | None = None) -> InstanceRef:
    """The settings in that Dagster home, or the default ones. No database is ever opened from these."""
    folder = Path(home).expanduser().absolute() if home else Path(__file__).parent
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "No dagster instance configuration file")
        return InstanceRef.from_dir(str(folder), overrides={"telemetry": {"enabled": False}})


@lru_cache(maxsize=8)
def _storage_dir(home: str) -> str:
    return instance_ref(home).local_artifact_storage.storage_dir


class _Artifacts(LocalArtifactStorage):
    """Where Dagster's default IO manager has been keeping values."""

    def __init__(self) -> None:
        super().__init__("")

    @property
    def storage_dir(self) -> str:
        home = os.environ.get("DAGSTER_HOME")
        if home and not os.environ.get("RIVERS_DAGSTER_STORAGE"):
            return _storage_dir(home)
        return str(storage_folder())

    @property
    def base_dir(self) -> str:
        return str(Path(self.storage_dir).parent)


class HostedInstance(dg.DagsterInstance):
    def __init__(self, host: Host, run_id: str = "") -> None:
        runs = HostedRuns(host)  # type: ignore[abstract]
        self.history = HostedEventLog(host, run_id, runs.nested)  # type: ignore[abstract]
        self.handlers: list[logging.Handler] = []
        home = os.environ.get("DAGSTER_HOME")
        settings: dict[str, Any] = {"telemetry": {"enabled": False}}
        if home and (logs := instance_ref(home).settings.get("python_logs")):
            settings["python_logs"] = logs
        self.log_config = settings.get("python_logs", {}).get("dagster_handler_config")
        super().__init__(
            instance_type=InstanceType.EPHEMERAL,
            local_artifact_storage=_Artifacts(),
            run_storage=runs,
            event_storage=self.history,
            run_coordinator=DefaultRunCoordinator(),
            compute_log_manager=NoOpComputeLogManager(),
            run_launcher=SyncInMemoryRunLauncher(),
            settings=settings,
        )

    def get_handlers(self) -> list[logging.Handler]:
        """Dagster would configure `logging` anew for each step, which deadlocks runs on other threads."""
        with _configuring:
            if self.log_config and repr(self.log_config) not in _configured:
                _configured[repr(self.log_config)] = list(super().get_handlers()[1:])
        return [_EventListenerLogHandler(self), *_configured.get(repr(self.log_config), ()), *self.handlers]
