"""Remember the arguments that rivers' objects were built with.

A `CodeRepository` shows neither its jobs, tasks nor resources, and reading its assets runs every resource's
`setup()`. Its class, like those of its parts, is mutable and has no `__init__`, so one can be lent to it
for the length of an import.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_calls: dict[int, tuple[object, tuple[Any, ...], dict[str, Any]]] = {}


def _remember(self: object, *args: Any, **kwargs: Any) -> None:
    _calls[id(self)] = (self, args, kwargs)


@contextmanager
def recording() -> Iterator[None]:
    """Record the rivers objects that are built inside the block."""
    import rivers as rs

    if "__init__" in vars(rs.CodeRepository):
        yield
        return
    rs.CodeRepository.__init__ = _remember  # type: ignore[method-assign]
    try:
        yield
    finally:
        del rs.CodeRepository.__init__
