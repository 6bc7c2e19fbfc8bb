"""What a worker sends back beside a step's events: its output, its log and its end."""

import logging
import pickle
import sys
import traceback
from contextlib import suppress
from typing import NamedTuple, Self

import cloudpickle

from rivers_dagster.host.steps.errors import FinalFailure, WorkerTraceback, failure_of
from rivers_dagster.host.steps.records import StepFailure
from rivers_dagster.rivers_internals.logs import is_dropped, log_handlers


class Printed(NamedTuple):
    stream: str
    text: str


class Logged(NamedTuple):
    logger: str
    level: int
    message: str

    @classmethod
    def of(cls, record: logging.LogRecord) -> Self:
        return cls(record.name, record.levelno, logging.Formatter().format(record))

    def emit(self) -> None:
        """Only to rivers. The project's own handlers have had the record in the worker."""
        if self.logger.startswith("code-repo.") and is_dropped(self.level):
            self.print()
            return
        record = logging.LogRecord(self.logger, self.level, "", 0, "%s", (self.message,), None)
        for handler in log_handlers():
            handler.handle(record)

    def print(self) -> None:
        """To stderr, which rivers keeps whatever its log level."""
        name = self.logger.rpartition(".")[2]
        print(f"{logging.getLevelName(self.level)} {name}: {self.message}", file=sys.stderr)


class SentError(NamedTuple):
    """An exception, which may not survive pickling."""

    pickled: bytes | None
    class_name: str
    message: str
    is_final: bool
    traceback: str
    failure: StepFailure

    @classmethod
    def of(cls, error: BaseException) -> Self:
        pickled = None
        with suppress(Exception):
            pickled = cloudpickle.dumps(error) if isinstance(error, Exception) else None
        text, failure = "".join(traceback.format_exception(error)), failure_of(error, "", ())
        return cls(pickled, type(error).__name__, str(error), isinstance(error, FinalFailure), text, failure)

    def rebuilt(self) -> BaseException:
        """Of the same class if possible, as rivers' `retry_on` goes by that, and else of the same name."""
        error: BaseException | None = FinalFailure(self.message) if self.is_final else None
        with suppress(Exception):
            error = pickle.loads(self.pickled) if self.pickled else error
        if error is None or str(error) != self.message:
            error = type(self.class_name, (Exception,), {"__module__": "builtins"})(self.message)
        assert error is not None
        error.__cause__ = WorkerTraceback(self.traceback, self.failure)
        return error


class Finished(NamedTuple):
    error: SentError | None = None
    is_interrupted: bool = False

    @classmethod
    def failed(cls, error: BaseException) -> Self:
        return cls(SentError.of(error), isinstance(error, KeyboardInterrupt))
