"""Dagster evaluates conditions on assets and on checks alike. Here a check is described as an asset."""

from collections.abc import Iterator

from rivers_dagster.graph import Asset, Dep, Graph, check_key
from rivers_dagster.graph.mappings import mapping_in_force


def entities(graph: Graph) -> list[Asset]:
    """Every asset and check, level by level."""
    levels: dict[str, int] = {}
    for key in graph.order:
        levels[key] = 1 + max((levels[parent] for parent in graph.parents[key]), default=0)
    checks = [check for asset in graph.assets.values() for check in _checks(asset, graph)]
    levels |= {check.key: 1 + max(levels[dep.key] for dep in check.deps) for check in checks}
    return sorted(
        (*checks, *graph.assets.values()),
        key=lambda each: (levels[each.key], each.key in graph.assets, each.key.split("/")),
    )


def _checks(asset: Asset, graph: Graph) -> Iterator[Asset]:
    for check in asset.checks:
        own = asset.partitions if check.partitioned else None
        parents = (asset, *(graph.assets[key] for key in check.additional_deps if key in graph.assets))
        deps = (Dep(p.key, mapping_in_force(own, p.partitions) if p.partitions else None) for p in parents)
        yield Asset(check_key(asset.key, check.name), tuple(deps), partitions=own, condition=check.condition)
