"""Definitions that Dagster's decorators cannot express."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import dagster as dg
from dagster._core.definitions.assets.definition.asset_spec import AssetExecutionType
from dagster._core.definitions.assets.job.asset_job import (
    IMPLICIT_ASSET_JOB_NAME,
    build_asset_job,
    get_asset_graph_for_job,
)
from dagster._core.definitions.automation_condition_sensor_definition import MAX_ENTITIES
from dagster._core.definitions.target import AutomationTarget
from dagster._core.definitions.unresolved_asset_job_definition import UnresolvedAssetJobDefinition
from dagster._utils.tags import is_valid_tag_key
from dagster._utils.warnings import disable_dagster_warnings

__all__ = [
    "ALL_ASSETS_JOB",
    "MOST_ASSETS",
    "MOST_KINDS",
    "LenientAssetJob",
    "RoamingSensor",
    "assets_definition",
    "disable_dagster_warnings",
    "graph_name",
    "is_valid_tag_key",
]

ALL_ASSETS_JOB = IMPLICIT_ASSET_JOB_NAME
MOST_ASSETS = MAX_ENTITIES
"""In an automation sensor that runs in the code server."""
MOST_KINDS = 10
"""On one asset."""


def assets_definition(
    specs: Mapping[str, dg.AssetSpec],
    compute: Callable[[Any, Any], Iterator[Any]],
    *,
    io_manager: tuple[str, dg.IOManagerDefinition],
    resource_keys: Iterable[str],
    observes: bool,
    backfill_policy: dg.BackfillPolicy | None,
    **op_options: Any,
) -> dg.AssetsDefinition:
    """An op with an output of each name in `specs`.

    `multi_asset` makes identifiers of the asset keys, and so refuses many keys that work everywhere else.
    """
    own = {spec.key for spec in specs.values()}
    deps = dict.fromkeys(dep.asset_key for spec in specs.values() for dep in spec.deps)
    inputs = {f"dep_{number}": key for number, key in enumerate(key for key in deps if key not in own)}
    manager_key, manager = io_manager
    op = dg.OpDefinition(
        compute,
        ins={name: dg.In(dg.Nothing) for name in inputs},
        outs={name: dg.Out(is_required=False, io_manager_key=manager_key) for name in specs},
        required_resource_keys={manager_key, *resource_keys},
        **op_options,
    )
    with disable_dagster_warnings():
        return dg.AssetsDefinition(
            keys_by_input_name=inputs,
            keys_by_output_name={name: spec.key for name, spec in specs.items()},
            node_def=op,
            specs=list(specs.values()),
            can_subset=len(specs) > 1,
            resource_defs={manager_key: manager},
            backfill_policy=backfill_policy,
            execution_type=AssetExecutionType.OBSERVATION if observes else None,
        )


class LenientAssetJob(UnresolvedAssetJobDefinition):
    """May have the name of an op, and assets with different partitions definitions, as rivers' jobs may."""

    def resolve(self, asset_graph: Any, default_executor_def: Any = None, resource_defs: Any = None) -> Any:
        job = build_asset_job(
            graph_name(self.name),
            asset_graph=get_asset_graph_for_job(
                asset_graph, self.selection, allow_different_partitions_defs=True
            ),
            executor_def=self.executor_def or default_executor_def,
            resource_defs=resource_defs,
            allow_different_partitions_defs=True,
        )
        return job._copy(name=self.name)


def graph_name(job_name: str) -> str:
    """Graphs share their namespace with ops."""
    return f"{job_name}__graph"


class RoamingSensor(dg.SensorDefinition):
    """A sensor whose requests are complete as they are, and may name any of `job_names`."""

    def __init__(self, job_names: Iterable[str], **options: Any) -> None:
        """An `asset_selection` among the options is only shown."""
        super().__init__(**options)
        self._targets = [AutomationTarget(name) for name in job_names]

    def resolve_run_requests(self, run_requests: Sequence[dg.RunRequest], *_: Any, **__: Any) -> Any:
        return run_requests
