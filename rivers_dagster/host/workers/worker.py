"""A worker's side of a step."""

import logging
import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from multiprocessing import current_process
from multiprocessing.connection import Connection
from typing import TextIO, cast

import cloudpickle
from pydantic import BaseModel

from rivers_dagster.host.instance import Host
from rivers_dagster.host.runtime import Runtime
from rivers_dagster.host.steps import run_resources
from rivers_dagster.host.steps.errors import FinalFailure
from rivers_dagster.host.steps.model import StepBody, StepCall, StepEvent
from rivers_dagster.host.workers.messages import Finished, Logged, Printed
from rivers_dagster.rivers_internals.logs import is_dropped, log_handlers


class _Channel:
    """Carries what the process prints and logs to the step that it is running, if any."""

    def __init__(self) -> None:
        self.connection: Connection[object, object] | None = None
        self.pid: int | None = None
        self._lock = threading.RLock()

    def send(self, message: object) -> bool:
        if self.pid != os.getpid():  # a process that the step has forked
            return False
        with self._lock:
            if self.connection:
                self.connection.send(message)
            return self.connection is not None

    def open(self, connection: "Connection[object, object]") -> None:
        if self.pid is None:
            self.pid = os.getpid()
            sys.stdout, sys.stderr = _Stream("stdout"), _Stream("stderr")
            for handler in log_handlers():
                handler.addFilter(lambda record: not self.send(Logged.of(record)))
        self.connection = connection

    def close(self, finished: Finished) -> None:
        with self._lock:
            self.send(finished)
            self.connection = None


_CHANNEL = _Channel()
_stand_in_threads: dict[int, list[StepEvent | Logged]] = {}
"""Those that are executing a step for a worker, each with what it will send back."""


class _Stream:
    def __init__(self, name: str) -> None:
        self._name, self._original = name, cast(TextIO, getattr(sys, name))

    def write(self, text: str) -> int:
        is_sent = isinstance(text, str) and _CHANNEL.send(Printed(self._name, text))
        return len(text) if is_sent else self._original.write(text)

    def writelines(self, lines: list[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> object:
        return getattr(self._original, name)


def is_worker() -> bool:
    return _CHANNEL.pid is not None


def log(logger: logging.Logger, level: int, message: str) -> None:
    """So that rivers keeps the message with the step, at any level."""
    if (messages := _stand_in_threads.get(threading.get_ident())) is not None:
        messages.append(Logged(logger.name, level, message))
    elif is_dropped(level) and not is_worker():
        Logged(logger.name, level, message).print()
    else:
        logger.log(level, "%s", message)


def run_step(
    connection: "Connection[object, object]", authkey: bytes, runtime: Runtime, body: StepBody, sent: bytes
) -> None:
    """`sent` is the call, with what a launch has set for each resource in the place of the resource."""
    current_process().authkey = authkey
    _CHANNEL.open(connection)
    finished = Finished()
    try:
        is_loaded = body.definitions.load() is not None
        call: StepCall = pickle.loads(sent)
        with ExitStack() as stack:
            launched = cast(Mapping[str, Mapping[str, object]], call.resources if is_loaded else {})
            owner = run_resources.open_for(call.shared_with) if call.shared_with else None

            def set_up(key: str) -> object:
                return (owner.stack if owner else stack).enter_context(
                    _set_up(body.resource(key), launched[key])
                )

            resources = {
                key: owner.once(f"held/{key}", partial(set_up, key)) if owner else set_up(key)
                for key in launched
            }
            for event in execute_here(body, replace(call, resources=resources), runtime.host):
                _CHANNEL.send(event)
    except BaseException as error:
        finished = Finished.failed(error)
    _CHANNEL.close(finished)


def close_resources(connection: "Connection[object, object]", run_id: str) -> None:
    _CHANNEL.open(connection)
    try:
        run_resources.close(run_id)
    finally:
        _CHANNEL.close(Finished())


@contextmanager
def _set_up(resource: object, launched: Mapping[str, object]) -> Iterator[object]:
    """As rivers sets a resource up in one of its own workers."""
    if launched and isinstance(resource, BaseModel):
        given = {name: value for name, value in resource if name in resource.model_fields_set}
        resource = type(resource)(**given | dict(launched))
    nothing: Callable[[], None] = type(None)
    getattr(resource, "setup", nothing)()
    try:
        yield resource
    finally:
        getattr(resource, "teardown", nothing)()


def execute_here(body: StepBody, call: StepCall, host: Host) -> Iterator[StepEvent]:
    """Definitions that no module holds cannot be imported, so their steps run where they were assembled."""
    if body.definitions.load() is not None:
        yield from body.execute(call, host)
        return
    messages, finished = host.ask(_execute_for_worker, body, cloudpickle.dumps(call))
    for message in messages:
        if isinstance(message, Logged):
            message.emit()
        else:
            yield message
    if finished.error:
        raise finished.error.rebuilt()


def _execute_for_worker(host: Host, body: StepBody, call: bytes) -> tuple[list[StepEvent | Logged], Finished]:
    messages: list[StepEvent | Logged] = []
    thread = threading.get_ident()

    def keep(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            messages.append(Logged.of(record))
        return record.thread != thread

    with ExitStack() as stack:
        _stand_in_threads[thread] = messages
        stack.callback(_stand_in_threads.pop, thread)
        for handler in log_handlers():
            handler.addFilter(keep)
            stack.callback(handler.removeFilter, keep)
        try:
            for event in body.execute(pickle.loads(call), host):
                messages.append(event)
        except (Exception, FinalFailure) as error:
            return messages, Finished.failed(error)
    return messages, Finished()
