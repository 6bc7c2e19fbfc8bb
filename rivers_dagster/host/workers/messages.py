"""What a worker sends back beside a step's events: its output, its log and its end."""

import logging
import pickle
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, Self

import cloudpickle

from rivers_dagster.host.steps.errors import FinalFailure, described, failures_of
from rivers_dagster.host.steps.records import StepFailure
from rivers_dagster.host.steps.tracebacks import named_error, printed_frames, with_frames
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
        handlers = log_handlers()  # none if the project set up logging before it imported rivers
        if self.logger.startswith("code-repo.") and (is_dropped(self.level) or not handlers):
            self.print()
            return
        record = logging.LogRecord(self.logger, self.level, "", 0, "%s", (self.message,), None)
        if not handlers and logging.root.isEnabledFor(self.level):
            logging.root.handle(record)
        for handler in handlers:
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
    failures: Sequence[StepFailure]
    cause: "SentError | None"

    @classmethod
    def of(cls, error: BaseException, depth: int = 8) -> Self:
        pickled = None
        with suppress(Exception):
            pickled = cloudpickle.dumps(error) if isinstance(error, Exception) else None
        earlier = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
        cause = cls.of(earlier, depth - 1) if earlier and depth else None
        stack, is_final = printed_frames(error), isinstance(error, FinalFailure)
        return cls(pickled, type(error).__name__, str(error), is_final, stack, failures_of(error), cause)

    def rebuilt(self) -> BaseException:
        """Of the same class if possible, as rivers' `retry_on` goes by that, and else of the same name."""
        error: BaseException | None = FinalFailure(self.message) if self.is_final else None
        with suppress(Exception):
            error = pickle.loads(self.pickled) if self.pickled else error
        if error is None or str(error) != self.message:
            error = named_error(self.class_name, self.message)
        error.__cause__ = self.cause.rebuilt() if self.cause else None
        return with_frames(described(error, self.failures), self.traceback)


class Finished(NamedTuple):
    error: SentError | None = None

    @classmethod
    def failed(cls, error: BaseException) -> Self:
        return cls(SentError.of(error))
