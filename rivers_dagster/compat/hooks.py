"""Hooks whose function expects more of its context than rivers gives."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace

import rivers as rs

from rivers_dagster.compat.asset_keys import AssetKey
from rivers_dagster.compat.resources import get_logger


@dataclass(frozen=True)
class HookContext:
    run_id: str
    step_key: str
    op_exception: Exception | None
    """rivers keeps only the error's text, which this exception holds."""

    @property
    def op(self) -> SimpleNamespace:
        return SimpleNamespace(name=self.step_key)

    @property
    def log(self) -> logging.Logger:
        return get_logger("hooks")


def hook(function: Callable[[HookContext], object]) -> Callable[[rs.HookContext[None]], None]:
    """Goes under `@rs.Hook.success` or `@rs.Hook.failure`."""

    def call(context: rs.HookContext[None]) -> None:
        error = RuntimeError(context.error) if context.error else None
        function(HookContext(context.run_id, AssetKey(context.asset_name).to_python_identifier(), error))

    call.__name__ = function.__name__
    return call
