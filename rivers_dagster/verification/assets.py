"""Comparing the assets of two graphs, and the edges between them."""

from collections.abc import Iterator
from dataclasses import replace

from rivers_dagster.findings import Finding, Rule, Severity
from rivers_dagster.graph import Asset, AssetKind, MappingKind, MultiKeys, PartitionMapping, Partitions
from rivers_dagster.graph.mappings import equal_in_rivers
from rivers_dagster.verification.snapshot import Snapshot
from rivers_dagster.verification.wording import lost_and_gained, some

ASSET_DIFFERS = Rule("asset-differs", Severity.ERROR, "An asset is missing, new, or no longer computed.")
EDGE_DIFFERS = Rule(
    "edge-differs", Severity.ERROR, "An asset's deps, or the partitions that it reads, differ."
)

EDGE_WIDENED = Rule(
    "edge-widened", Severity.WARNING, "On rivers an edge covers all of a dep's partitions, or a whole step."
)


def compare_assets(before: Snapshot, after: Snapshot) -> Iterator[Finding]:
    old_assets, new_assets = before.graph.assets, after.graph.assets
    for key, old in old_assets.items():
        new = new_assets.get(key)
        if new is None:
            yield ASSET_DIFFERS.finding(f"{key} is missing afterwards.", old.location, key)
            continue
        was, now = _kind(old, before), _kind(new, after)
        # A port by hand has to make an external asset an ordinary one too, and nothing marks it.
        if was not in (now, AssetKind.EXTERNAL):
            yield ASSET_DIFFERS.finding(f"{key} was {was}, and is {now} afterwards.", old.location, key)
        for rule, message in _edges(old, new, before, after):
            yield rule.finding(message, old.location, key)
    for key in sorted(new_assets.keys() - old_assets.keys()):
        yield ASSET_DIFFERS.finding(f"{key} exists only afterwards.", new_assets[key].location, key)


def _kind(asset: Asset, side: Snapshot) -> AssetKind:
    is_stand_in = asset.key in side.stand_ins and asset.kind is AssetKind.MATERIALIZABLE
    return AssetKind.EXTERNAL if is_stand_in else asset.kind


def _edges(old: Asset, new: Asset, before: Snapshot, after: Snapshot) -> Iterator[tuple[Rule, str]]:
    old_deps, new_deps = ({dep.key: dep for dep in asset.deps} for asset in (old, new))
    for side, wider, narrower, other in (after, new_deps, old, before), (before, old_deps, new, after):
        if side.is_assembled and (shared := _only_siblings_have(narrower, other) & wider.keys()):
            message = f"On rivers {old.key} depends on {some(sorted(shared))} too, like the rest of its step."
            yield EDGE_WIDENED, f"{message}\nrivers maps partitions only for a whole multi-asset."
            for key in shared:
                del wider[key]
    if change := lost_and_gained(old_deps, new_deps):
        yield EDGE_DIFFERS, f"Among its deps, {old.key} {change}."
    for key in sorted(old_deps.keys() & new_deps.keys()):
        own, upstream = old.partitions, before.graph.assets[key].partitions
        was, now = (_canonical(deps[key].mapping, own, upstream) for deps in (old_deps, new_deps))
        if not (was and now and upstream) or was == now:
            continue
        message = f"{old.key} depended on {_describe(was)} of {key}, and on {_describe(now)} afterwards."
        sides = (after, now, was), (before, was, now)
        if any(side.is_assembled and _is_widened(its, other, own, upstream) for side, its, other in sides):
            yield (
                EDGE_WIDENED,
                f"{message}\nrivers has no such mapping. Values are still loaded by Dagster's.",
            )
        else:
            yield EDGE_DIFFERS, message


def _only_siblings_have(asset: Asset, side: Snapshot) -> set[str]:
    """The partitioned deps of the other outputs of its step."""
    graph = side.graph
    theirs = {
        key for sibling in asset.siblings for key in graph.parents[sibling] if graph.assets[key].partitions
    }
    return theirs.difference(graph.parents[asset.key])


def _is_widened(
    ported: PartitionMapping, original: PartitionMapping, own: Partitions | None, upstream: Partitions
) -> bool:
    return ported.kind is MappingKind.ALL and equal_in_rivers(own, upstream, original) is None


def _canonical(
    mapping: PartitionMapping | None, own: Partitions | None, upstream: Partitions | None
) -> PartitionMapping | None:
    """One spelling for the mappings that pick the same partitions."""
    if mapping is None:
        return None
    mapping = replace(mapping, allow_absent=False, keys=tuple(sorted(mapping.keys)))
    if own is None and mapping.kind is MappingKind.IDENTITY:
        return PartitionMapping(MappingKind.ALL)
    if (
        mapping == PartitionMapping(MappingKind.TIME_WINDOW)
        and upstream
        and equal_in_rivers(own, upstream, mapping)
    ):
        return PartitionMapping(MappingKind.IDENTITY)
    if mapping.kind is MappingKind.STATIC:
        return replace(mapping, pairs=tuple(sorted(mapping.pairs)))
    if mapping.kind is MappingKind.MULTI and isinstance(own, MultiKeys) and isinstance(upstream, MultiKeys):
        mine, theirs = dict(own.dimensions), dict(upstream.dimensions)
        dimensions = tuple(
            (source, name, _canonical(each, mine.get(name), theirs.get(source)) or each)
            for source, name, each in sorted(mapping.dimensions, key=lambda entry: entry[:2])
        )
        identity = PartitionMapping(MappingKind.IDENTITY)
        is_identity = (
            dimensions == tuple((name, name, identity) for name in mine) and mine.keys() == theirs.keys()
        )
        return identity if is_identity else replace(mapping, dimensions=dimensions)
    return mapping


def _describe(mapping: PartitionMapping) -> str:
    match mapping.kind:
        case MappingKind.IDENTITY:
            return "the same partition"
        case MappingKind.ALL:
            return "all partitions"
        case MappingKind.LAST:
            return "the last partition"
        case MappingKind.TIME_WINDOW:
            return f"the windows at offsets {mapping.start_offset} to {mapping.end_offset}"
        case MappingKind.MULTI:
            return "; ".join(f"{_describe(each)} in {source}" for source, _, each in mapping.dimensions)
    detail = mapping.keys or mapping.pairs or mapping.dimension
    return f"the partitions that a {mapping.kind} mapping picks" + (f" ({detail})" if detail else "")
