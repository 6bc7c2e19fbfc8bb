"""Assets that only tell the time.

rivers cannot select the latest window of partitions with several dimensions, except through a dep that has
the time dimension alone. A calendar is such a dep: an external asset that nothing runs, loads or waits for.
"""

from dataclasses import replace
from functools import lru_cache
from hashlib import sha256

from rivers_dagster.graph.model import Asset, AssetKind, Dep, Graph
from rivers_dagster.graph.partitions import MappingKind, MultiKeys, PartitionMapping, TimeWindows

_PREFIX = "rivers_dagster_calendar_"


def is_calendar(key: str | None) -> bool:
    return key is not None and key.startswith(_PREFIX)


def with_calendars(graph: Graph) -> Graph:
    """The graph, with a calendar above each asset whose condition may need one."""
    assets = dict(graph.assets)
    seen: set[str] = set()
    for asset in graph.assets.values():
        if asset.condition is None or not isinstance(asset.partitions, MultiKeys) or asset.key in seen:
            continue
        outputs = [graph.assets[key] for key in sorted(asset.siblings)] or [asset]
        seen.update(asset.siblings)
        # With a calendar a condition has to name the other deps, so one that outputs share must fit them all.
        if len({frozenset((dep.key, dep.mapping) for dep in output.deps) for output in outputs}) > 1:
            continue
        for name, windows in asset.partitions.dimensions:
            mapping = PartitionMapping(MappingKind.MULTI_TO_SINGLE, dimension=name)
            alone = (assets[dep.key].partitions for dep in asset.deps if dep.mapping == mapping)
            if isinstance(windows, TimeWindows) and windows not in alone:
                calendar = _calendar(windows)
                assets[calendar.key] = calendar
                assets |= {o.key: replace(o, deps=(*o.deps, Dep(calendar.key, mapping))) for o in outputs}
                break
    return replace(graph, assets=assets)


@lru_cache(maxsize=256)
def _calendar(windows: TimeWindows) -> Asset:
    # The key is part of each condition that reads it, and rivers starts an edited condition afresh.
    named_by = windows.start, windows.fmt, windows.cron, windows.end, windows.timezone, windows.end_offset
    digest = sha256(repr((*named_by, windows.exclusions)).encode()).hexdigest()[:8]
    return Asset(_PREFIX + digest, kind=AssetKind.EXTERNAL, partitions=windows)


def without_calendars(graph: Graph) -> Graph:
    if not any(map(is_calendar, graph.assets)):
        return graph
    assets = {
        key: replace(asset, deps=tuple(dep for dep in asset.deps if not is_calendar(dep.key)))
        for key, asset in graph.assets.items()
        if not is_calendar(key)
    }
    return replace(graph, assets=assets)
