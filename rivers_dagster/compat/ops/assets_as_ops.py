"""An asset that a job's function calls. Dagster runs its function as an op, and materializes nothing."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import rivers as rs

from rivers_dagster.compat.definitions.definition_view import resource_parameters
from rivers_dagster.compat.definitions.nodes import function_of, read
from rivers_dagster.compat.ops.definitions import Nothing, Op, OpContext, OpIn, OpOut, OpOutput
from rivers_dagster.host.asset_keys import AssetKey
from rivers_dagster.host.steps.errors import FinalFailure

_ADVICE = "Select the asset in a job of assets, in the place of calling it."


@dataclass(frozen=True, kw_only=True)
class _AssetOp(Op):
    needs_asset: bool

    def run(
        self, context: OpContext, inputs: Mapping[str, object], resources: Mapping[str, object]
    ) -> Iterator[OpOutput]:
        if self.needs_asset:
            raise FinalFailure(f"{self.name} takes an asset's context, which an op does not have. {_ADVICE}")
        for output in super().run(context, inputs, resources):
            if isinstance(output.value, rs.Materialization):
                raise FinalFailure(f"{self.name} gave a materialization, which an op cannot. {_ADVICE}")
            yield output


def as_op(asset: rs.Asset, needs_asset: bool = False) -> Op:
    """`needs_asset` says that its context was an `AssetExecutionContext`, for which Dagster fails the op."""
    declared = read(asset, resource_parameters(function_of(asset)))
    body = declared.body
    assert body
    lineage = (edge.key for node in declared.nodes for edge in node.deps if not edge.parameter)
    return _AssetOp(
        body.function,
        name=body.op_name,
        ins={AssetKey(key).to_python_identifier(): OpIn(Nothing) for key in lineage},
        out={
            node.output_name: OpOut(
                is_required=node.required,
                io_manager_key=node.io if isinstance(node.io, str) else None,
                metadata=node.io_metadata,
            )
            for node in declared.nodes
        },
        config_schema=body.options.config_schema,
        required_resource_keys=body.options.resources,
        retry_policy=declared.retry,
        pool=body.options.pool or next(iter(dict(declared.source.pool or ())), None),
        needs_asset=needs_asset,
    )
