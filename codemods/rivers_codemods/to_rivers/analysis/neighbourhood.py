"""A small graph like the one around an asset. The real one is known only at import."""

import ast
from datetime import datetime
from typing import NamedTuple

from rivers_codemods.to_rivers.analysis.known_assets import written_deps
from rivers_codemods.to_rivers.analysis.literals import keyword
from rivers_codemods.to_rivers.analysis.site import DagsterProject
from rivers_codemods.to_rivers.analysis.symbols import name_of
from rivers_dagster.conditions import Condition
from rivers_dagster.engine import Engine
from rivers_dagster.graph import Asset, AssetKind, Dep, Graph, MappingKind, PartitionMapping, Partitions
from rivers_dagster.graph.mappings import EVERY_PARTITION, mapping_in_force
from rivers_dagster.graph.partitions import StaticKeys, TimeWindows

SUBJECT = "asset"
_OFFSETS = ("start_offset", "end_offset")
_FIXED = {
    "LastPartitionMapping": PartitionMapping(MappingKind.LAST),
    "SpecificPartitionsPartitionMapping": PartitionMapping(MappingKind.SPECIFIC, keys=("key",)),
}
_PERIODS = {
    f"{period}PartitionsDefinition": TimeWindows(datetime(2026, 1, 1), "%Y-%m-%d-%H:%M", cron)
    for period, cron in {
        "Hourly": "0 * * * *",
        "Daily": "0 0 * * *",
        "Weekly": "0 0 * * 0",
        "Monthly": "0 0 1 * *",
    }.items()
}


class Neighbourhood(NamedTuple):
    own: Partitions | None
    upstream: tuple[Partitions | None, ...]
    """One for each sort of partitions among the deps."""
    has_observable: bool
    unusual: PartitionMapping | None
    """Like a dep's mapping that rivers lacks: a range of windows, the last partition, or named ones."""

    def graph(self, condition: Condition) -> Graph:
        kind = AssetKind.OBSERVABLE if self.has_observable else AssetKind.MATERIALIZABLE
        parents = [Asset(f"dep{n}", kind=kind, partitions=each) for n, each in enumerate(self.upstream)]
        deps = tuple(Dep(parent.key, self._mapping(parent.partitions)) for parent in parents)
        subject = Asset(SUBJECT, deps, partitions=self.own, condition=condition)
        return Graph(Engine.DAGSTER, {asset.key: asset for asset in (*parents, subject)})

    def _mapping(self, upstream: Partitions | None) -> PartitionMapping | None:
        if upstream is None:
            return None
        are_windows = isinstance(upstream, TimeWindows) and isinstance(self.own, TimeWindows)
        if self.unusual and (are_windows or self.unusual.kind is not MappingKind.TIME_WINDOW):
            return self.unusual
        is_inferred = are_windows or upstream == self.own
        return mapping_in_force(self.own, upstream) if is_inferred else EVERY_PARTITION


def neighbourhood(project: DagsterProject, asset: ast.Call) -> Neighbourhood:
    upstream = dict.fromkeys(_partitions_like(project, dep) for _, dep in written_deps(project, asset))
    has_observable = any("observable_source_asset" in name for name in project.sites)
    mappings = (keyword(node, "partition_mapping") for node in ast.walk(asset))
    written = (_unusual(project, one) for each in mappings if each for one in project.index.values(each))
    own = _partitions_like(project, asset)
    return Neighbourhood(own, tuple(upstream) or (None,), has_observable, next(filter(None, written), None))


def _unusual(project: DagsterProject, mapping: ast.AST) -> PartitionMapping | None:
    maker = name_of(project.index, mapping)
    if maker != "TimeWindowPartitionMapping" or not isinstance(mapping, ast.Call):
        return _FIXED.get(maker or "")
    written = dict(zip(_OFFSETS, mapping.args, strict=False)) | {
        one.arg: one.value for one in mapping.keywords
    }
    start, end = (project.constant(written[name]) if name in written else 0 for name in _OFFSETS)
    return PartitionMapping(MappingKind.TIME_WINDOW, -1, 0) if start != end or start is ... else None


def _partitions_like(project: DagsterProject, asset: ast.AST) -> Partitions | None:
    """Of the same sort as the asset's. Those that cannot be told are taken to be days."""
    given = keyword(asset, "partitions_def")
    values = project.index.values(given) if given else []
    if given is None or all(isinstance(value, ast.Constant) for value in values):
        return None
    maker = name_of(project.index, values[0]) or ""
    if maker.startswith(("Static", "Dynamic")):
        return StaticKeys(("key",))
    return _PERIODS.get(maker, _PERIODS["DailyPartitionsDefinition"])
