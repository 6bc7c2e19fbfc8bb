"""The errors with which a step fails."""

from collections.abc import Sequence
from dataclasses import replace

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.steps.records import StepFailure
from rivers_dagster.host.steps.tracebacks import printed_frames

UPSTREAM_FAILED = "Skipped: upstream dependency failed"
"""rivers' own words for a step that it holds back."""
DESCRIPTION = "rivers_dagster_failure"
"""The attribute in which an error from a worker has the description that was made of it there."""


class FinalFailure(BaseException):
    """Not an `Exception`, so a policy with `retry_on=[Exception]` does not retry it."""


class StepFailed(RiversDagsterError):
    """For errors that are known only by their description, as those of the steps that Dagster executes."""

    def __init__(self, message: str, failures: Sequence[StepFailure] = ()) -> None:
        super().__init__(message)
        self.failures = failures


def failure_of(error: BaseException, step_key: str, assets: Sequence[str]) -> StepFailure:
    """Describes the user's own exception, where `error` only says that it is not to be retried."""
    if isinstance(described := vars(error).get(DESCRIPTION), StepFailure):
        return replace(described, step_key=step_key, assets=tuple(assets))
    if isinstance(error, FinalFailure) and error.__cause__:
        return failure_of(error.__cause__, step_key, assets)
    return StepFailure(step_key, tuple(assets), type(error).__name__, str(error), printed_frames(error))
