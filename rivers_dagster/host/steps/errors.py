"""The errors with which a step fails."""

import traceback
from collections.abc import Sequence
from dataclasses import replace

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.steps.records import StepFailure

UPSTREAM_FAILED = "Skipped: upstream dependency failed"
"""rivers' own words for a step that it holds back."""


class FinalFailure(BaseException):
    """Not an `Exception`, so a policy with `retry_on=[Exception]` does not retry it."""


class StepFailed(RiversDagsterError):
    """For errors that are known only by their description, as those of the steps that Dagster executes."""

    def __init__(self, message: str, failures: Sequence[StepFailure] = ()) -> None:
        super().__init__(message)
        self.failures = failures


class WorkerTraceback(Exception):
    """The cause of an error that was raised in another process. Printing it shows the frames there."""

    def __init__(self, text: str, failure: StepFailure) -> None:
        super().__init__(text, failure)
        self.text, self.failure = text, failure

    def __str__(self) -> str:
        return f"\n{self.text}"


def failure_of(error: BaseException, step_key: str, assets: Sequence[str]) -> StepFailure:
    """Describes the user's own exception, where `error` only says that it is not to be retried."""
    if isinstance(error.__cause__, WorkerTraceback):
        return replace(error.__cause__.failure, step_key=step_key, assets=tuple(assets))
    if isinstance(error, FinalFailure) and error.__cause__:
        return failure_of(error.__cause__, step_key, assets)
    stack = "".join(traceback.format_tb(error.__traceback__))
    return StepFailure(step_key, tuple(assets), type(error).__name__, str(error), stack)
