"""A copy of a step's definition with some settings changed, as rivers' definitions are immutable."""

from collections.abc import Container, Iterable, Mapping
from typing import Any

import rivers as rs

from rivers_dagster.engines.rivers.model import Step, StepKind
from rivers_dagster.engines.rivers.reimport import record_of


def with_partitions(step: Step, partitions: Mapping[str, rs.PartitionsDefinition | None]) -> Any:
    """`partitions` has each output's. A graph asset cannot be copied, as that would run its body again."""
    if step.kind is not StepKind.MULTI:
        return _copy(step, partitions_def=partitions[step.name])
    outputs = [
        _output(each, partitions_def=partitions[node.name])
        for node, each in zip(step.outputs, _given(step)["output_defs"], strict=True)
    ]
    return _copy(step, partitions_def=None, output_defs=outputs)


def with_mappings(step: Step, mappings: Mapping[str, rs.PartitionMapping]) -> Any:
    """For a single asset, a multi-asset or a task. `mappings` are by the name of a dep."""
    given = _given(step)
    if step.kind is StepKind.TASK:
        return _copy(
            step, partition_mapping=_without(given.get("partition_mapping"), mappings) | dict(mappings)
        )
    outputs = given.get("output_defs", ())
    written = {
        dep.name for deps in (given.get("deps") or (), *(each.deps for each in outputs)) for dep in deps
    }
    # A parameter is loaded whichever kind of dep gives its mapping.
    added = (rs.AssetDef.dep(name, mapping) for name, mapping in mappings.items() if name not in written)
    deps = [*_remapped(given.get("deps") or (), mappings), *added]
    if step.kind is not StepKind.MULTI:
        return _copy(step, deps=deps)
    outputs = [
        _output(
            each,
            deps=_remapped(each.deps, mappings),
            partition_mapping=_without(each.partition_mapping, mappings) or None,
        )
        for each in outputs
    ]
    return _copy(step, deps=deps, output_defs=outputs)


def _without(written: Mapping[Any, Any] | None, names: Container[str]) -> dict[Any, Any]:
    return {dep: each for dep, each in (written or {}).items() if getattr(dep, "name", dep) not in names}


def _remapped(deps: Iterable[rs.DepDef], mappings: Mapping[str, rs.PartitionMapping]) -> list[rs.DepDef]:
    reduced: Iterable[Any] = (dep.__reduce__() for dep in deps)
    return [
        build(name, handler, mappings.get(name, mapping), *rest)
        for build, (name, handler, mapping, *rest) in reduced
    ]


def _given(step: Step) -> Mapping[str, Any]:
    return record_of(step.definition).arguments


def _output(output: Any, **changes: Any) -> rs.AssetDef:
    return rs.AssetDef(**output.__getnewargs_ex__()[1] | changes)


def _copy(step: Step, **changes: Any) -> Any:
    builders: dict[StepKind, Any] = {
        StepKind.SINGLE: rs.Asset,
        StepKind.MULTI: rs.Asset.from_multi,
        StepKind.EXTERNAL: rs.Asset.external,
        StepKind.TASK: rs.Task,
    }
    return builders[step.kind](**{**_given(step), "wraps": step.function, "name": step.name, **changes})
