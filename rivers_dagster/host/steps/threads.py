"""Running the steps of a code location side by side, on threads that wait for their workers.

rivers' own parallel executor shares one pool of processes among all runs, and each of those would import
the project's libraries only to hand its step on. It runs asynchronous functions in its own process instead.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar
from weakref import WeakValueDictionary

import rivers as rs

from rivers_dagster.host.instance import Host
from rivers_dagster.host.steps.executors import ExecutorChoice, chosen_executor
from rivers_dagster.host.workers.client import is_server

T = TypeVar("T")

_slots: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()


def thread_limit(executor: rs.Executor | None) -> int | None:
    """How many steps of a run the default executor runs at once. None if steps are not to use threads."""
    executor = executor or rs.Executor.parallel()
    return executor.max_workers if is_server() and isinstance(executor, rs.Executor.Parallel) else None


def with_thread_limit(executor: rs.Executor | None) -> rs.Executor | None:
    """So that rivers shows a step as started, and has it claim its pools, only when its turn has come."""
    limit = thread_limit(executor)
    return rs.Executor.parallel(limit, limit) if limit else executor


async def on_thread(results: Iterator[T], host: Host, run_id: str, default_limit: int) -> AsyncIterator[T]:
    loop, context, thread = asyncio.get_running_loop(), copy_context(), ThreadPoolExecutor(1, "step")

    def advance() -> T | None:
        return context.run(lambda: next(results, None))  # the context tells rivers whose output is printed

    try:
        if (slots := _slots.get(run_id)) is None:
            slots = _slots[run_id] = asyncio.Semaphore(_limit(host, run_id, default_limit))
        async with slots:
            while (result := await loop.run_in_executor(thread, advance)) is not None:
                yield result
    finally:
        thread.shutdown(wait=False)


def _limit(host: Host, run_id: str, default: int) -> int:
    """rivers puts no limit on asynchronous functions, not even for its in-process executor."""
    chosen = chosen_executor(host, run_id) or ExecutorChoice()
    return 1 if chosen.is_in_process else chosen.max_workers or default
