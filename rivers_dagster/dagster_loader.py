"""The interface through which `compat`'s loaders have Dagster load the definitions that are still its own.

`compat` imports no Dagster, so the package's `__init__` registers the implementation. A vendored copy has
none, and no Dagster definitions either.
"""

from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Protocol

from rivers_dagster.errors import RiversDagsterError


class DagsterLoader(Protocol):
    def load_assets(
        self, members: Sequence[object], ported: Sequence[str], options: Mapping[str, object]
    ) -> tuple[list[object], Sequence[str]]:
        """What Dagster loads from `members`, and the keys that a prefix applies to."""

    def load_checks(self, modules: Sequence[ModuleType]) -> Sequence[object]: ...

    def hide_loose_definitions(self, module: ModuleType) -> None:
        """Keep Dagster's folder loader from taking the module's assets one by one."""


_make: Callable[[], DagsterLoader] | None = None


def register(make: Callable[[], DagsterLoader]) -> None:
    """`make` is called only once a project turns out to need Dagster."""
    global _make
    _make = make


def is_registered() -> bool:
    return _make is not None


def get() -> DagsterLoader:
    if _make is None:
        raise RiversDagsterError(
            "A module holds Dagster definitions, which a copy made by `migrate --vendor` cannot load. "
            "Port them, or import `compat` from the installed package."
        )
    return _make()
