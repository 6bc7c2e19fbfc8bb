"""Something that a step lends to rivers while it runs, when other steps may be running in other threads."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import get_ident
from typing import Generic, TypeVar

Thing = TypeVar("Thing")


class Loans(Generic[Thing]):
    """Not a context variable, as those do not reach the thread on which rivers runs async steps."""

    def __init__(self) -> None:
        self._open: dict[object, tuple[object, int, Thing]] = {}

    @contextmanager
    def lent(self, borrower: object, thing: Thing) -> Iterator[None]:
        ticket = object()
        self._open[ticket] = (borrower, get_ident(), thing)
        try:
            yield
        finally:
            del self._open[ticket]

    def to(self, borrower: object) -> Thing | None:
        """This thread's loan or, on a thread that rivers started, the latest."""
        lent = {thread: thing for each, thread, thing in self._open.copy().values() if each is borrower}
        return lent.get(get_ident(), next(reversed(lent.values()), None))
