"""User code reaches storage through its own repository, as in `repo.storage.add_dynamic_partitions(...)`.

Left alone, that would resolve the repository on a throwaway store, and the keys would be lost.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import rivers as rs

# Not a context variable, as those do not reach the thread on which rivers runs async steps.
_loans: list[tuple[object, object]] = []


@contextmanager
def storage_lent(repo: rs.CodeRepository, storage: object) -> Iterator[None]:
    """Inside the block, `repo.storage` is `storage`."""
    _install()
    _loans.append((repo, storage))
    try:
        yield
    finally:
        _loans.remove((repo, storage))


@cache
def _install() -> None:
    original = vars(rs.CodeRepository)["storage"]

    def storage(self: rs.CodeRepository) -> Any:
        lent = [each for borrower, each in tuple(_loans) if borrower is self]
        return lent[-1] if lent else original.__get__(self)

    rs.CodeRepository.storage = property(storage, doc=original.__doc__)  # type: ignore[assignment,method-assign]
