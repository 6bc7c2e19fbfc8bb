"""A hook around each call that rivers' parallel executor sends to a worker process."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

from rivers_dagster.engines.rivers.thread_overrides import ThreadOverrides

Wrapper = Callable[..., object]
"""Picklable. It is called in the worker with rivers' function and that function's arguments."""

_wrappers = ThreadOverrides[Wrapper]()


def worker_calls_wrapped(wrapper: Wrapper) -> AbstractContextManager[None]:
    _install()
    return _wrappers.set(None, wrapper)


class _Pool:
    def __init__(self, pool: Any, wrapper: Wrapper) -> None:
        self._pool = pool
        self._wrapper = wrapper

    def submit(self, function: Callable[..., object], *arguments: object, **options: object) -> object:
        # The user's own code may take the same pool.
        is_step = getattr(function, "__name__", "").startswith("worker_execute")
        return self._pool.submit(*([self._wrapper] if is_step else []), function, *arguments, **options)

    def __getattr__(self, name: str) -> object:
        return getattr(self._pool, name)

    def __enter__(self) -> object:
        return self._pool.__enter__()

    def __exit__(self, *error: object) -> object:
        return self._pool.__exit__(*error)


@cache
def _install() -> None:
    import loky  # type: ignore[import-untyped]

    original = loky.get_reusable_executor

    def get_reusable_executor(*arguments: object, **options: object) -> object:
        pool, wrapper = original(*arguments, **options), _wrappers.get(None)
        return _Pool(pool, wrapper) if wrapper else pool

    loky.get_reusable_executor = get_reusable_executor
