"""User code reaches storage through its own repository, as in `repo.storage.add_dynamic_partitions(...)`.

Left alone, that would resolve the repository on a throwaway store, and the keys would be lost.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import rivers as rs

_loan: ContextVar[tuple[object, object]] = ContextVar("loan", default=(None, None))


@contextmanager
def storage_lent(repo: rs.CodeRepository, storage: object) -> Iterator[None]:
    """Inside the block, `repo.storage` is `storage`."""
    _install()
    token = _loan.set((repo, storage))
    try:
        yield
    finally:
        _loan.reset(token)


@cache
def _install() -> None:
    original = vars(rs.CodeRepository)["storage"]

    def storage(self: rs.CodeRepository) -> Any:
        borrower, lent = _loan.get()
        return lent if self is borrower else original.__get__(self)

    rs.CodeRepository.storage = property(storage, doc=original.__doc__)  # type: ignore[assignment,method-assign]
