"""The process that loads one side. It reads `side` from the folder that it is given, and leaves `result`."""

import os
import pickle
import sys
from dataclasses import replace
from enum import Enum
from io import BytesIO
from pathlib import Path
from typing import Any

from rivers_dagster.engine import Engine
from rivers_dagster.engines.read import read_graph
from rivers_dagster.engines.targets import Loaded, load
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import Graph, MultiKeys, TimeWindows
from rivers_dagster.verification import overlay
from rivers_dagster.verification.snapshot import Failure, Side, Snapshot


def _load(side: Side) -> Snapshot:
    os.chdir(side.reference.workdir)
    overlay.install(side.overlay)
    snapshot = snapshot_of(load(side.reference))
    imported = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    defining = (asset.location.file for asset in snapshot.graph.assets.values() if asset.location)
    files = frozenset(os.path.realpath(file) for file in (*imported, *defining) if isinstance(file, str))
    return replace(snapshot, files=files)


def snapshot_of(loaded: Loaded) -> Snapshot:
    if loaded.engine is Engine.DAGSTER:
        graph = read_graph(loaded)
        return Snapshot(graph, _window_keys(loaded, graph), imports_dagster=True)
    from rivers_dagster.engines.rivers import assembled, repository
    from rivers_dagster.engines.rivers.exact_conditions import with_dagster_meaning
    from rivers_dagster.engines.rivers.graph import to_graph

    imports_dagster = "dagster" in sys.modules
    description = repository.describe(loaded.value)
    graph = assembled.with_dagster_keys(to_graph(description), description)
    automation = with_dagster_meaning(graph, description)
    origin = assembled.is_assembled(description), assembled.stand_ins(description), automation
    return Snapshot(graph, _window_keys(loaded, graph), imports_dagster, *origin)


def _window_keys(loaded: Loaded, graph: Graph) -> dict[TimeWindows, list[str]]:
    keys = {}
    for asset in graph.assets.values():
        partitions = asset.partitions
        dimensions = partitions.dimensions if isinstance(partitions, MultiKeys) else ((None, partitions),)
        for dimension, windows in dimensions:
            if isinstance(windows, TimeWindows) and windows not in keys:
                is_rivers = loaded.engine is Engine.RIVERS
                keys[windows] = (
                    _rivers_keys(windows) if is_rivers else _dagster_keys(loaded, asset.key, dimension)
                )
    return keys


def _rivers_keys(windows: TimeWindows) -> list[str]:
    import rivers as rs

    seconds = windows.interval.total_seconds() if windows.interval else None
    definition = rs.PartitionsDefinition.time_window(
        windows.start, windows.cron, seconds, windows.end, windows.fmt
    )
    return [str(key) for key in definition.get_partition_keys()]


def _dagster_keys(loaded: Loaded, asset: str, dimension: str | None) -> list[str]:
    import dagster as dg

    definition = loaded.value.resolve_asset_graph().get(dg.AssetKey.from_user_string(asset)).partitions_def
    if dimension is not None:
        definition = definition.get_partitions_def_for_dimension(dimension)
    return list(definition.get_partition_keys())


class _Pickler(pickle.Pickler):
    """Keys may be instances of the project's own subclasses of str, which the other process cannot import."""

    def reducer_override(self, value: object) -> Any:
        is_ours = isinstance(value, Enum) and type(value).__module__.startswith("rivers_dagster.")
        return (str, (str.__str__(value),)) if isinstance(value, str) and not is_ours else NotImplemented


def _main(folder: Path) -> None:
    result: Snapshot | Failure
    try:
        result = _load(pickle.loads((folder / "side").read_bytes()))
    except RiversDagsterError as error:
        result = Failure(str(error), exited=isinstance(error.__cause__, SystemExit))
        sys.stdout.flush()
    _Pickler(pickled := BytesIO()).dump(result)
    (folder / "result").write_bytes(pickled.getvalue())
    # A thread that the project started on import would keep the process alive.
    os._exit(0)


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
