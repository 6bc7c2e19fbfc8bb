"""Hooks, called as Dagster calls them: in the step, once, after its last attempt."""

import builtins
import logging
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, NamedTuple

import rivers as rs

from rivers_dagster.compat.execution.context import AssetContext
from rivers_dagster.compat.utilities import get_logger
from rivers_dagster.host.asset_keys import AssetKey
from rivers_dagster.host.instance import Host
from rivers_dagster.host.steps.errors import FinalFailure
from rivers_dagster.rivers_internals.assets import hook_function


@dataclass(frozen=True)
class HookContext:
    run_id: str
    step_key: str
    op_exception: BaseException | None
    job_name: str = ""
    op_config: Any = None
    op_output_values: Mapping[str, object] = field(default_factory=dict)
    resources: SimpleNamespace = field(default_factory=SimpleNamespace)
    instance: Host | None = None

    @property
    def op(self) -> SimpleNamespace:
        return SimpleNamespace(name=self.step_key.rpartition(".")[2].partition("[")[0])

    @property
    def log(self) -> logging.Logger:
        return get_logger("hooks")


class hook:
    """Goes under `@rs.Hook.success` or `@rs.Hook.failure`."""

    def __init__(
        self,
        function: Callable[[HookContext], object],
        resources: Collection[str] | None = None,
    ) -> None:
        self.function, self.__name__ = function, function.__name__
        self.resources = resources or ()

    @classmethod
    def with_resources(
        cls, keys: Collection[str] | None
    ) -> Callable[[Callable[[HookContext], object]], "hook"]:
        return lambda function: cls(function, resources=keys)

    def __call__(self, context: rs.HookContext[None]) -> None:
        """For rivers, which calls it for each output, and keeps only an error's class name and text."""
        name = AssetKey(context.asset_name).to_python_identifier()
        self.function(HookContext(context.run_id, name, _exception(context.error) if context.error else None))


class PortedHook(NamedTuple):
    hook: hook
    is_for_success: bool


def ported_hooks(written: Iterable[rs.Hook] | None) -> list[PortedHook]:
    """Those under `@compat.hook`. Any other is rivers' to call."""
    functions = ((hook_function(one), isinstance(one, rs.Hook.Success)) for one in written or ())
    return [PortedHook(one, is_success) for one, is_success in functions if isinstance(one, hook)]


def call_hooks(
    hooks: Iterable[PortedHook],
    open_context: Callable[[Collection[str]], AbstractContextManager[AssetContext]],
    step_key: str,
    error: BaseException | None,
    outputs: Mapping[str, object],
) -> None:
    """`open_context` is given a hook's resource keys. As in Dagster, a hook that raises fails nothing."""
    cause = error.__cause__ or error if isinstance(error, FinalFailure) else error
    for one in dict.fromkeys(each.hook for each in hooks if each.is_for_success is (error is None)):
        try:
            with open_context(one.resources) as step:
                details = step.job_name, step.op_config, outputs, step.resources, step.instance
                one.function(HookContext(step.run.run_id, step_key, cause, *details))
        except Exception:
            get_logger("hooks").exception("The hook %s of %s failed", one.__name__, step_key)


def _exception(text: str) -> Exception:
    name, _, message = text.partition(": ")
    if not name.isidentifier():
        return RuntimeError(text)
    known = getattr(builtins, name, None)
    base = known if isinstance(known, type) and issubclass(known, Exception) else Exception
    like = {"__init__": Exception.__init__, "__str__": Exception.__str__}
    error: Exception = type(name, (base,), like)(message)
    return error
