"""Step failures and check results, which rivers has no place for, in its key-value store."""

import json
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from enum import StrEnum, auto
from typing import Any

import rivers as rs

from rivers_dagster.host.instance import Host
from rivers_dagster.host.storage.dynamic_partitions import PREFIX

_writing = threading.Lock()


@dataclass(frozen=True)
class StepFailure:
    """An op or a check that failed by itself, and not because of one upstream."""

    step_key: str
    assets: tuple[str, ...]
    error_class: str
    message: str
    traceback: str = ""
    partition: str | None = None
    blocked: tuple[str, ...] = ()
    """For a check's, the assets whose children it holds back."""

    def __str__(self) -> str:
        return f"{self.error_class}: {self.message}" if self.error_class else self.message


class CheckStatus(StrEnum):
    SUCCEEDED = auto()
    FAILED = auto()
    EXECUTION_FAILED = auto()


@dataclass(frozen=True)
class CheckRecord:
    asset: str
    name: str
    status: CheckStatus
    severity: str = "ERROR"
    blocking: bool = False
    description: str | None = None
    """The result's, or else the error that the check raised."""
    metadata: Mapping[str, object] = field(default_factory=dict)
    purpose: str | None = None
    """The description that the check was defined with."""
    partition: str | None = None
    run_id: str = ""
    timestamp: float = field(default_factory=time.time)

    @property
    def passed(self) -> bool:
        return self.status is CheckStatus.SUCCEEDED

    @property
    def blocks(self) -> bool:
        """Whether it holds back the assets below its own."""
        return self.blocking and not self.passed and self.severity == "ERROR"

    def entry(self) -> tuple[str, dict[str, object]]:
        """Its name and value in the metadata of its asset's event."""
        details = {
            "severity": self.severity,
            "description": self.description,
            "metadata": dict(self.metadata),
        }
        return f"check/{self.name}", {"passed": self.passed, **details}


def step_failures(host: Host, run_id: str) -> list[StepFailure]:
    """In the order in which the steps ended."""
    stored = (fields for step in _read(host.storage, f"failures/{run_id}").values() for fields in step)
    return [
        StepFailure(**fields | {name: tuple(fields[name]) for name in ("assets", "blocked")})
        for fields in stored
    ]


def check_results(host: Host, run_id: str) -> list[CheckRecord]:
    return [
        _check(fields) for step in _read(host.storage, f"check-results/{run_id}").values() for fields in step
    ]


def latest_check(host: Host, asset: str, name: str) -> CheckRecord | None:
    return stored_check(host.storage, asset, name)


def stored_check(storage: rs.Storage, asset: str, name: str) -> CheckRecord | None:
    fields = _read(storage, f"latest-check/{asset}:{name}")
    return _check(fields) if fields else None


def save_latest_check(storage: rs.Storage, check: CheckRecord) -> None:
    _write(storage, f"latest-check/{check.asset}:{check.name}", asdict(check))


def save(
    host: Host, run_id: str, step: str, failures: Sequence[StepFailure], checks: Sequence[CheckRecord]
) -> None:
    """What one attempt at a step came to. It replaces that of an earlier attempt."""
    with _writing:
        _replace(host, f"failures/{run_id}", step, failures)
        if checks:
            _replace(host, f"check-results/{run_id}", step, checks)
        for check in {(check.asset, check.name): check for check in checks}.values():
            save_latest_check(host.storage, check)


def _replace(host: Host, key: str, step: str, records: Sequence[StepFailure | CheckRecord]) -> None:
    by_step = _read(host.storage, key)
    if by_step.pop(step, None) or records:
        _write(host.storage, key, by_step | {step: list(map(asdict, records))})


def _check(fields: Mapping[str, Any]) -> CheckRecord:
    return CheckRecord(**{**fields, "status": CheckStatus(fields["status"])})


def _read(storage: rs.Storage, key: str) -> dict[str, Any]:
    stored: dict[str, Any] = json.loads(storage.kv_get(f"{PREFIX}/{key}") or "{}")
    return stored


def _write(storage: rs.Storage, key: str, value: object) -> None:
    storage.kv_set(f"{PREFIX}/{key}", json.dumps(value, default=str).encode())
