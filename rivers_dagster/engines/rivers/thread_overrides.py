"""Values that a step overrides while it runs, when other steps may be running in other threads."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import get_ident
from typing import Generic, TypeVar

Value = TypeVar("Value")


class ThreadOverrides(Generic[Value]):
    """Not a context variable, as those do not reach the thread on which rivers runs async steps."""

    def __init__(self) -> None:
        self._open: dict[object, tuple[object, int, Value]] = {}

    @contextmanager
    def set(self, owner: object, value: Value) -> Iterator[None]:
        ticket = object()
        self._open[ticket] = (owner, get_ident(), value)
        try:
            yield
        finally:
            del self._open[ticket]

    def get(self, owner: object) -> Value | None:
        """This thread's value for `owner` or, on a thread that rivers started, the latest."""
        values = {thread: value for each, thread, value in self._open.copy().values() if each is owner}
        return values.get(get_ident(), next(reversed(values.values()), None))
