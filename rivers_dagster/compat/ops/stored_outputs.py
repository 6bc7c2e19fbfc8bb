"""The values of ops, stored and loaded by an IO manager that the project has chosen."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import NoReturn

from rivers_dagster.compat.resources.io_managers import InputContext, OutputContext
from rivers_dagster.errors import RiversDagsterError


def _no_asset(step_key: str | None) -> NoReturn:
    raise RiversDagsterError(f"The output of {step_key} is an op's, so it has no asset key.")


@dataclass
class OpOutputContext(OutputContext):
    mapping_key: str | None = None
    has_asset_key = False

    @property
    def asset_key(self) -> NoReturn:
        _no_asset(self.step_key)

    @property
    def op_def(self) -> SimpleNamespace:
        return SimpleNamespace(name=(self.step_key or "").rpartition(".")[2].partition("[")[0])

    def get_identifier(self) -> list[str]:
        return [*super().get_identifier(), *filter(None, [self.mapping_key])]


@dataclass
class OpInputContext(InputContext):
    has_asset_key = False

    @property
    def asset_key(self) -> NoReturn:
        _no_asset(self.upstream_output.step_key if self.upstream_output else None)


@dataclass(frozen=True)
class Stored:
    """Stands for a value that an IO manager holds."""

    manager: str
    context: OpOutputContext
