"""IO managers, and the contexts that they are called with."""

import inspect
import logging
import typing
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, get_args, get_origin

import rivers as rs

from rivers_dagster.compat.execution.context import AssetContext, AssetSlice, KeyRange
from rivers_dagster.compat.execution.type_checks import ValueType
from rivers_dagster.compat.resources.definitions import Resource, ResourceContext
from rivers_dagster.compat.utilities import get_logger
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.asset_keys import AssetKey
from rivers_dagster.host.instance import Host
from rivers_dagster.host.metadata import as_text
from rivers_dagster.host.metadata import metadata as typed_metadata
from rivers_dagster.host.partitions.definitions import definition_of
from rivers_dagster.host.partitions.windows import TimeWindow

_TYPING_NAMES = {list: "List", Sequence: "List", dict: "Dict", Mapping: "Dict", set: "Set", tuple: "Tuple"}


def _typing_type(hint: object) -> object:
    """As Dagster gives a hint to an IO manager, which may compare it: `list[int]` is `typing.List[int]`."""
    if isinstance(hint, ValueType):
        return hint.typing_type
    origin, arguments = (list, (Any,)) if hint is list else (get_origin(hint), get_args(hint))
    if not arguments or origin not in _TYPING_NAMES:
        return hint
    return getattr(typing, _TYPING_NAMES[origin])[tuple(map(_typing_type, arguments))]


@dataclass
class IOContext:
    stored: AssetSlice
    name: str
    definition_metadata: Mapping[str, Any]
    type_hint: object = Any
    step: AssetContext | None = field(default=None, kw_only=True)
    """The context of the step that stores or loads the value."""
    has_asset_key = True

    @property
    def log(self) -> logging.Logger:
        return get_logger("io")

    @property
    def asset_key(self) -> AssetKey:
        return AssetKey(self.stored.asset)

    @property
    def metadata(self) -> Mapping[str, Any]:
        return self.definition_metadata

    @property
    def dagster_type(self) -> SimpleNamespace:
        return SimpleNamespace(typing_type=_typing_type(self.type_hint))

    @property
    def step_context(self) -> AssetContext:
        if self.step is None:
            raise RiversDagsterError(
                f"The IO manager of {self.stored.asset} reads step_context, which only the step of a ported "
                "asset has."
            )
        return self.step

    @property
    def asset_partitions_def(self) -> rs.PartitionsDefinition:
        if self.stored.partitions is None:
            raise RiversDagsterError(f"{self.stored.asset} has no partitions.")
        return definition_of(self.stored.partitions)

    @property
    def has_asset_partitions(self) -> bool:
        return self.stored.partitions is not None

    @property
    def has_partition_key(self) -> bool:
        return len(self._step.keys) == 1

    @property
    def partition_key(self) -> str:
        return self._step.key

    @property
    def asset_partition_key(self) -> str:
        return self.stored.key

    @property
    def asset_partition_keys(self) -> list[str]:
        return list(self.stored.keys)

    @property
    def asset_partition_key_range(self) -> KeyRange:
        return self.stored.range

    @property
    def asset_partitions_time_window(self) -> TimeWindow:
        return self.stored.window

    @abstractmethod
    def get_identifier(self) -> list[str]: ...

    def get_asset_identifier(self) -> list[str]:
        return [*self.asset_key.path, *([self.stored.key] if self.has_asset_partitions else [])]

    @property
    def _step(self) -> AssetSlice:
        return self.stored


@dataclass
class OutputContext(IOContext):
    run_id: str | None = None
    op_name: str | None = None
    added_metadata: dict[str, rs.MetadataValue] = field(default_factory=dict)
    output_metadata: Mapping[str, Any] = field(default_factory=dict)
    """What the step said of this value."""

    @property
    def step_key(self) -> str | None:
        return self.op_name

    def get_identifier(self) -> list[str]:
        """Names the value by its run, even if it is an asset's."""
        return [self.run_id or "", self.step_key or "", self.name]

    def add_output_metadata(self, metadata: Mapping[str, object]) -> None:
        self.added_metadata |= typed_metadata(metadata)


class UpstreamOutput(OutputContext):
    """Dagster names the step and its output only if that step is in the reader's run."""

    @property
    def step_key(self) -> str | None:
        return self.op_name if self._is_in_run(self.step_context) else "none"

    @property
    def name(self) -> str:
        return self._name if self._is_in_run(self.step) else self.asset_key.path[-1]

    @name.setter
    def name(self, name: str) -> None:
        self._name = name

    def get_identifier(self) -> list[str]:
        if not self._is_in_run(step := self.step_context):
            raise RiversDagsterError(
                f"get_identifier() names a run, and this one did not build {self.asset_key}."
            )
        return [step.run.run_id, *super().get_identifier()[1:]]

    def _is_in_run(self, step: object) -> bool:
        if not isinstance(step, AssetContext):  # a bridged check, which follows the asset's step
            return True
        return bool(step.instance.in_run(step.rivers.run_id or "", [self.stored.asset]))


@dataclass
class InputContext(IOContext):
    upstream_output: OutputContext | None = None
    reader: AssetSlice | None = None
    """The partitions of the asset that loads the value."""

    @property
    def instance(self) -> Host:
        return self.step_context.instance

    def get_identifier(self) -> list[str]:
        assert self.upstream_output
        return self.upstream_output.get_identifier()

    def add_input_metadata(self, metadata: Mapping[str, object], description: str | None = None) -> None:
        self.log.info("%s: %s", description or f"Loaded {self.asset_key}", as_text(metadata))

    @property
    def _step(self) -> AssetSlice:
        return self.reader or self.stored


class IOManager(ABC):
    @abstractmethod
    def handle_output(self, context: OutputContext, obj: Any) -> None: ...

    @abstractmethod
    def load_input(self, context: InputContext) -> Any: ...


class ConfigurableIOManager(Resource, IOManager):
    """An IO manager whose fields are its configuration."""


class IOManagerFactory(Resource):
    @abstractmethod
    def create_io_manager(self, context: ResourceContext) -> IOManager: ...

    def create_resource(self, context: ResourceContext) -> IOManager:
        return self.create_io_manager(context)


def handle(manager: IOManager, context: OutputContext, value: object) -> None:
    """Have a manager store a value. It may return or yield metadata, and a generator must be run."""
    store: Callable[[OutputContext, object], object] = manager.handle_output
    returned = store(context, value)
    for metadata in returned if inspect.isgenerator(returned) else [returned]:
        if isinstance(metadata, dict):
            context.add_output_metadata(metadata)
