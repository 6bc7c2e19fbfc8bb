"""Hooks whose function expects more of its context than rivers gives."""

import builtins
import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import rivers as rs

from rivers_dagster.host.asset_keys import AssetKey
from rivers_dagster.host.resources import get_logger
from rivers_dagster.rivers_internals.assets import hook_function


@dataclass(frozen=True)
class HookContext:
    run_id: str
    step_key: str
    op_exception: BaseException | None
    """Of an asset's error rivers keeps only the class name and the text, from which this one is made."""

    @property
    def op(self) -> SimpleNamespace:
        return SimpleNamespace(name=self.step_key.rpartition(".")[2])

    @property
    def log(self) -> logging.Logger:
        return get_logger("hooks")


class hook:
    """Goes under `@rs.Hook.success` or `@rs.Hook.failure`."""

    def __init__(self, function: Callable[[HookContext], object], step: str | None = None) -> None:
        self.function, self.step, self.__name__ = function, step, function.__name__
        self._runs: set[str] = set()

    def __call__(self, context: rs.HookContext[None]) -> None:
        if self.step:
            if context.run_id in self._runs:
                return
            self._runs.add(context.run_id)
        name = AssetKey(self.step or context.asset_name).to_python_identifier()
        self.function(HookContext(context.run_id, name, _exception(context.error) if context.error else None))


def once_for_step(written: Any, step: str) -> Any:
    """rivers calls a multi-asset's hook for each output, and Dagster once."""
    if not isinstance(function := hook_function(written), hook):
        return written
    make = rs.Hook.success if isinstance(written, rs.Hook.Success) else rs.Hook.failure
    return make(hook(function.function, step))


def call_hooks(written: Iterable[Any], context: HookContext, log: logging.Logger) -> None:
    """For an op of a job. As in Dagster, a hook that raises fails nothing."""
    for one in written:
        function = hook_function(one)
        if isinstance(function, hook) and isinstance(one, rs.Hook.Success) is (context.op_exception is None):
            try:
                function.function(context)
            except Exception:
                log.exception("A hook of %s failed", context.step_key)


def _exception(text: str) -> Exception:
    name, _, message = text.partition(": ")
    if not name.isidentifier():
        return RuntimeError(text)
    known = getattr(builtins, name, None)
    base = known if isinstance(known, type) and issubclass(known, Exception) else Exception
    like = {"__init__": Exception.__init__, "__str__": Exception.__str__}
    error: Exception = type(name, (base,), like)(message)
    return error
