"""The parts of a Dagster storage that rivers has nothing to answer from."""

from abc import update_abstractmethods
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from rivers_dagster.errors import RiversDagsterError

T = TypeVar("T")


def refuse(what: str) -> NoReturn:
    raise RiversDagsterError(
        f"On rivers, `context.instance` cannot serve {what}. It reads runs and events, and keeps "
        "dynamic partitions. For anything else, use the rivers repository's `storage`."
    )


def refusing_the_rest(storage: type[T]) -> type[T]:
    """An empty answer would be a wrong one, so each method that the class leaves out raises."""

    def refusal(name: str) -> Callable[..., Any]:
        return lambda *args, **kwargs: refuse(f"`{name}`")

    # Not `__abstractmethods__`: that lacks the methods of a base which is no ABC, and those return None.
    for name in dir(storage):
        if getattr(getattr(storage, name, None), "__isabstractmethod__", False):
            setattr(storage, name, refusal(name))
    return update_abstractmethods(storage)
