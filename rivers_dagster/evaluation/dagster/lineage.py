"""The order of each partition's updates, from which an `AutoMaterializePolicy` tells what is outdated."""

from collections.abc import Iterator, Sequence

from rivers_dagster.conditions import legacy
from rivers_dagster.evaluation.dagster.record import DagsterRecord
from rivers_dagster.graph import AssetKind
from rivers_dagster.partitions.links import Link
from rivers_dagster.partitions.spaces import positions
from rivers_dagster.partitions.windows import Windows

Partition = tuple[DagsterRecord, int]
"""An asset, and the position of one of its partitions."""


def keep_histories(ranked: Sequence[DagsterRecord]) -> None:
    """Have each asset with a policy, and each above it, keep its history. Parents come first in `ranked`."""
    for record in ranked:
        record.history.is_kept = bool(record.asset.condition and legacy.is_policy(record.asset.condition))
    if not any(record.history.is_kept for record in ranked):
        return
    for record in reversed(ranked):
        tree = record.asset.condition
        rules = [dict(node.arguments or ()) for node in tree.walk()] if tree else []
        tags = {pair for rule in rules for pair in rule.get("updated_parent_filter") or ()}
        for dep, _ in record.deps:
            dep.history.is_kept |= record.history.is_kept
            dep.history.children.add(record.key)
            dep.history.wanted_tags |= tags


def parents(asset: DagsterRecord, position: int) -> Iterator[tuple[DagsterRecord, Link, int]]:
    """Each dep but the asset itself, with its partitions that this one reads."""
    for dep, link in asset.deps:
        if dep is not asset:
            yield dep, link, link.up(1 << position) & dep.space.listed


def updated_after(asset: DagsterRecord, position: int, dep: DagsterRecord, bits: int) -> Iterator[int]:
    """The positions, among these partitions of a dep, that were updated after the asset's partition."""
    space = asset.space
    if isinstance(space, Windows) and not dep.space.partitioned and not space.latest() >> position & 1:
        return iter(())
    since = asset.history.updated_at(position)
    if dep.history.latest <= since:
        return iter(())
    return (each for each in positions(bits & dep.built) if dep.history.has_changed(each, since))


def is_outdated(start: Partition, current: set[Partition]) -> bool:
    """Whether this partition, or one above it, is older than a parent. `current` collects the others."""
    stack, seen = [start], {start}
    while stack:
        asset, position = partition = stack.pop()
        if partition in current or asset.asset.kind is not AssetKind.MATERIALIZABLE:
            continue
        for dep, _, bits in parents(asset, position):
            if next(updated_after(asset, position, dep, bits), None) is not None:
                return True
            if dep.deps:
                above = {(dep, each) for each in positions(bits)} - seen
                seen |= above
                stack += above
    current |= seen
    return False


def has_executable_ancestor(asset: DagsterRecord) -> bool:
    stack, seen = [asset], {asset}
    while stack:
        for dep in {dep for dep, _ in stack.pop().deps} - seen:
            if dep.asset.kind is not AssetKind.EXTERNAL:
                return True
            seen.add(dep)
            stack.append(dep)
    return False
