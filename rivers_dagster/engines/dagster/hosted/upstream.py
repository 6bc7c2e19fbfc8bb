"""What an IO manager sees as `context.upstream_output`.

A hosted job holds one step, so Dagster takes every parent for an asset of some earlier run, and names no
step or type for it. If the parent is in this run, a manager that files values by those must still find them.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import dagster as dg
from dagster._config import process_config
from dagster._core.definitions.dependency import NodeHandle
from dagster._core.execution.plan.inputs import FromLoadableAsset, StepInputSource
from dagster._record import copy

Maker = Callable[[dg.AssetKey], dg.AssetsDefinition | None]
"""The definition of an asset, if this run materializes it."""


def show_real_outputs(plan: Any, maker: Maker) -> None:
    for step in plan.steps:
        for name, each in step.step_input_dict.items():
            if isinstance(getattr(each, "source", None), FromLoadableAsset):
                step.step_input_dict[name] = copy(each, source=_Source(each.source, maker))


class _Source(StepInputSource):
    def __init__(self, inner: FromLoadableAsset, maker: Maker) -> None:
        self.inner, self.maker = inner, maker

    @property
    def step_key_dependencies(self) -> set[str]:
        return self.inner.step_key_dependencies

    def required_resource_keys(self, *arguments: Any, **named: Any) -> set[str]:
        return self.inner.required_resource_keys(*arguments, **named)

    def load_input_object(self, step_context: Any, input_def: Any) -> Iterator[object]:
        amended: Any = _Step(step_context, self.maker)
        return self.inner.load_input_object(amended, input_def)


class _Step:
    def __init__(self, context: Any, maker: Maker) -> None:
        self._context, self._maker = context, maker

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def for_input_manager(self, *arguments: Any, artificial_output_context: Any, **named: Any) -> Any:
        step, output = self._context, artificial_output_context
        if definition := self._maker(output.asset_key):
            node, name = definition.node_def, definition.get_output_name_for_asset_key(output.asset_key)
            origin, handle = node.resolve_output_to_origin(name, NodeHandle(node.name, None))
            output._step_key, output._name, output._dagster_type = (
                str(handle),
                origin.name,
                origin.dagster_type,
            )
            output._op_def = node.resolve_output_to_origin_op_def(name)
            output._definition_metadata = definition.metadata_by_key.get(output.asset_key) or origin.metadata
            output._job_name, output._run_id, output._log = step.job_name, step.run_id, step.log
            output._partition_key = step.partition_key if step.has_partition_key else None
            manager = step.job_def.resource_defs.get(
                definition.get_io_manager_key_for_asset_key(output.asset_key)
            )
            output._config = _output_config(
                manager, step.dagster_run.run_config, str(handle).split("."), origin.name
            )
        return step.for_input_manager(*arguments, artificial_output_context=output, **named)


def _output_config(
    manager: object, run_config: Mapping[str, Any], op_path: Sequence[str], name: str
) -> object:
    """What the run config gives the IO manager for that output, with the defaults of its schema."""
    if not (isinstance(manager, dg.IOManagerDefinition) and manager.output_config_schema):
        return None
    for op in op_path:
        run_config = (run_config.get("ops") or {}).get(op) or {}
    given = {key: value for key, value in (run_config.get("outputs") or {}).items() if key == name}
    resolved = process_config({name: manager.output_config_schema.as_field()}, given)
    return (resolved.value or {}).get(name)
