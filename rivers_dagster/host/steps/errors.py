"""The errors with which a step fails."""

from collections.abc import Sequence

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.steps.records import StepFailure
from rivers_dagster.host.steps.tracebacks import printed_frames

UPSTREAM_FAILED = "Skipped: upstream dependency failed"
"""rivers' own words for a step that it holds back."""
_FAILURES = "rivers_dagster_failures"


class FinalFailure(BaseException):
    """Not an `Exception`, so a policy with `retry_on=[Exception]` does not retry it."""


class StepFailed(RiversDagsterError):
    """For errors that are known only by their description, as those of the steps that Dagster executes."""


def described(error: BaseException, failures: Sequence[StepFailure]) -> BaseException:
    """The error, which now stands for these: those of a graph's ops, or what a worker made of it."""
    vars(error)[_FAILURES] = failures
    return error


def failures_of(error: BaseException) -> Sequence[StepFailure]:
    """At least one. It has no step key if it is of the whole step, and no assets if it is of them all."""
    known: Sequence[StepFailure] = vars(error).get(_FAILURES, ())
    if not known and isinstance(error, FinalFailure) and error.__cause__:  # it only forbids a retry
        return failures_of(error.__cause__)
    return known or [StepFailure("", (), type(error).__name__, str(error), printed_frames(error))]
