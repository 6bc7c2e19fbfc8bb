"""User code reaches storage through its own repository, as in `repo.storage.add_dynamic_partitions(...)`.

Left alone, that would resolve the repository on a throwaway store, and the keys would be lost.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import get_ident
from typing import Any

import rivers as rs

# Not a context variable, as those do not reach the thread on which rivers runs async steps.
_loans: list[tuple[object, int, object]] = []


@contextmanager
def storage_lent(repo: rs.CodeRepository, storage: object) -> Iterator[None]:
    """Inside the block, `repo.storage` is `storage`."""
    _install()
    loan = (repo, get_ident(), storage)
    _loans.append(loan)
    try:
        yield
    finally:
        _loans.remove(loan)


@cache
def _install() -> None:
    original = vars(rs.CodeRepository)["storage"]

    def storage(self: rs.CodeRepository) -> Any:
        lent = {thread: each for borrower, thread, each in tuple(_loans) if borrower is self}
        return lent.get(get_ident(), next(reversed(lent.values()))) if lent else original.__get__(self)

    rs.CodeRepository.storage = property(storage, doc=original.__doc__)  # type: ignore[assignment,method-assign]
