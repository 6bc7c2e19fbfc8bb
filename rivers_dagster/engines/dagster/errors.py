"""Errors that the Dagster UI shows without library frames."""

from traceback import TracebackException

import dagster as dg
from dagster._core.errors import DagsterUserCodeProcessError
from dagster_shared.error import SerializableErrorInfo


class ConfigRefusedError(dg.DagsterInvalidConfigError, DagsterUserCodeProcessError):
    """Dagster shows the error that a `DagsterUserCodeProcessError` carries, and this one has no stack."""

    def __init__(self, message: str) -> None:
        shown = SerializableErrorInfo(message, [], dg.DagsterInvalidConfigError.__name__)
        super().__init__(message, [], None, user_code_process_error_infos=[shown])  # type: ignore[no-untyped-call]


class _StepError(dg.DagsterExecutionStepExecutionError, DagsterUserCodeProcessError):
    pass


def step_error(context: dg.OpExecutionContext, message: str, error: BaseException) -> BaseException:
    """What a step raises to fail with `error`.

    Raising `error` itself would put each frame between here and Dagster's own wrapper ahead of the user's.
    That is left to happen only where Dagster has to see the error: interrupts, failures and its own retries.
    """
    is_special = isinstance(error, dg.DagsterError | dg.Failure | dg.RetryRequested)
    if is_special or not isinstance(error, Exception) or context.get_step_execution_context().op_retry_policy:
        return error
    cause = SerializableErrorInfo.from_traceback(TracebackException.from_exception(error))
    shown = SerializableErrorInfo(f"{message}\n", [], dg.DagsterExecutionStepExecutionError.__name__, cause)
    wrapper = _StepError(  # type: ignore[no-untyped-call]
        message,
        user_code_process_error_infos=[shown],
        user_exception=error,
        original_exc_info=(type(error), error, error.__traceback__),
        step_key=context.get_step_execution_context().step.key,
        op_name=context.op.name,
        op_def_name=context.op_def.name,
    )
    wrapper.__cause__ = error
    return wrapper
