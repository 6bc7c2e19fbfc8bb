"""Running a job in this process, with none of the snapshots and bookkeeping of a Dagster run."""

import logging
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import dagster as dg
from dagster._core.definitions.job_base import InMemoryJob
from dagster._core.execution.api import create_execution_plan
from dagster._core.execution.plan.state import KnownExecutionState
from dagster._core.log_manager import LOG_RECORD_EVENT_ATTR, LOG_RECORD_METADATA_ATTR
from dagster_shared.error import SerializableErrorInfo

from rivers_dagster.engines.dagster.hosted.instance import HostedInstance
from rivers_dagster.engines.dagster.hosted.jobs import QUIET, JobSettings
from rivers_dagster.engines.dagster.hosted.run_resources import execute_plan
from rivers_dagster.engines.dagster.hosted.upstream import show_real_outputs
from rivers_dagster.engines.dagster.hosted.values import encodable
from rivers_dagster.engines.importing import is_user_file
from rivers_dagster.host.steps.records import StepFailure
from rivers_dagster.rivers_internals.logs import log_handlers

Log = Callable[[int, str], None]

_logs_by_thread: dict[int | None, Log] = {}
_WORTH_LOGGING = ("STEP_UP_FOR_RETRY", "STEP_SKIPPED", "HOOK_ERRORED", "STEP_EXPECTATION_RESULT")

# What `get_dagster_logger` logs reaches rivers through `Relay`, and would again through the root logger.
for _handler in log_handlers():
    _handler.filters.insert(0, lambda record: not hasattr(record, LOG_RECORD_METADATA_ATTR))


@dataclass
class ExecutionResult:
    events: list[dg.EventLogRecord] = field(default_factory=list)
    checks: list[Any] = field(default_factory=list)
    failures: list[StepFailure] = field(default_factory=list)
    """What failed before any op ran has an empty step key."""


def node_of(failure: StepFailure) -> str:
    """The name of the job's op or graph that the failed step is in."""
    return failure.step_key.split(".")[0].split("[")[0]


class _Job(InMemoryJob):
    def __init__(self, job: dg.JobDefinition, repository: dg.RepositoryDefinition) -> None:
        super().__init__(job)
        self._repository = repository

    def get_repository_definition(self) -> Any:
        return self._repository


class Relay(logging.Handler):
    def __init__(self, log: Log) -> None:
        super().__init__()
        self.log = log

    def emit(self, record: logging.LogRecord) -> None:
        # A message to `get_dagster_logger` comes to just one of the steps that are running in this process.
        log = _logs_by_thread.get(record.thread, self.log)
        event = getattr(record, LOG_RECORD_EVENT_ATTR, None)
        if event is None:
            message = getattr(record, LOG_RECORD_METADATA_ATTR)["orig_message"]
            trace = logging.Formatter().formatException(record.exc_info) if record.exc_info else None
            log(record.levelno, encodable(f"{message}\n{trace}" if trace else message))
        elif event.event_type_value in _WORTH_LOGGING:
            error = getattr(event.event_specific_data, "error", None)
            log(logging.WARNING if error else logging.INFO, f"{event.message or ''} {explain(error)}".strip())


def explain(error: SerializableErrorInfo | None) -> str:
    failure = error and _failure("", error)
    return f"{failure}\n{failure.traceback}".strip() if failure else ""


def _failure(step_key: str, error: SerializableErrorInfo) -> StepFailure:
    """The user's own exception, with the frames of their code, and without Dagster's wrapping."""
    while error.cause and (error.cls_name or "").startswith(("Dagster", "RetryRequested", "HookExecution")):
        error = error.cause
    frames = [frame for frame in error.stack if is_user_file(frame.strip().removeprefix('File "'))]
    cause = f"\nCaused by {explain(error.cause)}" if error.cause else ""
    name, text = error.cls_name or "", error.message.strip()
    prefix, _, message = text.partition(": ")
    message = message if name and prefix.endswith(name) else text
    return StepFailure(step_key, (), name, encodable(message), encodable("".join(frames).rstrip() + cause))


def execute(
    job: dg.JobDefinition,
    setting: JobSettings,
    repository: dg.RepositoryDefinition,
    instance: HostedInstance,
    run: dg.DagsterRun,
    log: Log,
    attempts: Mapping[str, int] | None = None,
) -> ExecutionResult:
    """`attempts` says how often each op has been tried in other processes."""
    instance.handlers = [Relay(log)]
    run_config = _narrowed(run.run_config, job, setting)
    known = KnownExecutionState(previous_retry_attempts=attempts)
    runnable = _Job(job, repository)
    outcome = ExecutionResult(instance.history.emitted)

    def maker(key: dg.AssetKey) -> dg.AssetsDefinition | None:
        node, history = repository.asset_graph.get(key), instance.history
        is_made = node.is_materializable and history.host.in_run(history.run_id, [key.to_user_string()])
        return node.assets_def if is_made else None

    _logs_by_thread[threading.get_ident()] = log
    try:
        plan = create_execution_plan(runnable, run_config, known_state=known)
        show_real_outputs(plan, maker)
        for event in execute_plan(plan, runnable, run, instance, run_config):
            if event.is_step_failure:
                error = event.step_failure_data.error
                assert error
                outcome.failures.append(_failure(event.step_key or "", error))
            elif event.event_type is dg.DagsterEventType.ASSET_CHECK_EVALUATION:
                outcome.checks.append(event.event_specific_data)
    except dg.DagsterError as refusal:
        cause = getattr(refusal, "user_exception", None)
        message = f"{refusal}\n{type(cause).__name__}: {cause}" if cause else str(refusal)
        outcome.failures.append(StepFailure("", (), type(refusal).__name__, message))
    finally:
        _logs_by_thread.pop(threading.get_ident(), None)
    return outcome


def _narrowed(run_config: Mapping[str, Any], job: dg.JobDefinition, setting: JobSettings) -> dict[str, Any]:
    """A run's config is for all of its steps, and Dagster refuses what this job does not hold."""
    known = {"ops": job.graph.node_dict, "resources": job.resource_defs, "loggers": setting.loggers}
    given = {part: run_config.get(part) or {} for part in known}
    narrowed = {part: {n: value for n, value in given[part].items() if n in known[part]} for part in known}
    narrowed["loggers"] = {name: value for name, value in narrowed["loggers"].items() if name != "console"}
    narrowed["loggers"][QUIET] = {}
    return narrowed | ({"inputs": run_config["inputs"]} if "inputs" in run_config else {})
