"""User code reaches storage through its own repository, as in `repo.storage.add_dynamic_partitions(...)`.

Left alone, that would resolve the repository on a throwaway store, and the keys would be lost.
"""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import rivers as rs

from rivers_dagster.engines.rivers.thread_overrides import ThreadOverrides

_overrides = ThreadOverrides[object]()


def storage_overridden(repo: rs.CodeRepository, storage: object) -> AbstractContextManager[None]:
    """Inside the block, `repo.storage` is `storage`."""
    _install()
    return _overrides.set(repo, storage)


@cache
def _install() -> None:
    original = vars(rs.CodeRepository)["storage"]

    def storage(self: rs.CodeRepository) -> Any:
        return _overrides.get(self) or original.__get__(self)

    rs.CodeRepository.storage = property(storage, doc=original.__doc__)  # type: ignore[assignment,method-assign]
