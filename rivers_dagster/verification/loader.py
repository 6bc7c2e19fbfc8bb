"""The process that loads one side. It reads `task` from the folder that it is given, and leaves `result`."""

import os
import pickle
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from enum import Enum
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rivers_dagster.cron import CronError, zone
from rivers_dagster.cron.ticks import timetable
from rivers_dagster.engine import Engine
from rivers_dagster.engines.importing import describe
from rivers_dagster.engines.read import read_graph
from rivers_dagster.engines.targets import Loaded, load
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import Dep, Graph, MultiKeys, PartitionMapping, TimeWindows
from rivers_dagster.launch.scrubbing import Scrubber
from rivers_dagster.verification import overlay
from rivers_dagster.verification.execution.plan import Results
from rivers_dagster.verification.limits import read_limits
from rivers_dagster.verification.rehearsal.model import DEPLOYMENT, Aspect, Rehearsal
from rivers_dagster.verification.snapshot import Failure, Snapshot, Task

if TYPE_CHECKING:
    from rivers_dagster.engines.rivers.model import Repository
    from rivers_dagster.host.assets.nodes import AssetNode


def _perform(task: Task) -> Snapshot | Results:
    os.chdir(task.side.reference.workdir)
    overlay.install(task.side.overlay)
    if task.plan is None:
        return _rehearsed(load(task.side.reference), task)
    from rivers_dagster.verification.execution import running

    running.prepare(task.plan)
    loaded = load(task.side.reference)
    graph = _rivers_graph(loaded)[0] if loaded.engine is Engine.RIVERS else read_graph(loaded)
    return running.execute(loaded, task.plan, _last_ticks(graph, task.now))


def _rehearsed(loaded: Loaded, task: Task) -> Snapshot:
    snapshot, description = _snapshot(loaded)
    imported = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    defining = {asset.location.file for asset in snapshot.graph.assets.values() if asset.location}
    files = frozenset(os.path.realpath(file) for file in (*imported, *defining) if isinstance(file, str))
    moments = _last_ticks(snapshot.graph, task.now)
    try:
        if description:
            from rivers_dagster.verification.rehearsal import on_rivers

            rehearsal = on_rivers.rehearse(description, moments)
        else:
            from rivers_dagster.verification.rehearsal import on_dagster

            rehearsal = on_dagster.rehearse(loaded.value, moments)
            rehearsal.note(DEPLOYMENT, {Aspect.LIMITS: read_limits(task.side.reference)})
    except Exception as error:
        rehearsal = Rehearsal(error=_without_secrets(describe(error)))
    rehearsal.failures = {subject: _without_secrets(text) for subject, text in rehearsal.failures.items()}
    return replace(snapshot, files=files, rehearsal=rehearsal)


def _without_secrets(message: str) -> str:
    return Scrubber(private=[dict(os.environ)]).error_text(message)


def _last_ticks(graph: Graph, now: datetime) -> dict[str, datetime]:
    moments = {}
    for each in graph.schedules:
        with suppress(CronError):
            if tick := timetable(each.crons[0], each.timezone, graph.engine).latest(int(now.timestamp())):
                moments[each.name] = datetime.fromtimestamp(tick, zone(each.timezone))
    return moments


def snapshot_of(loaded: Loaded) -> Snapshot:
    """Without a rehearsal, which changes the definitions."""
    return _snapshot(loaded)[0]


def _snapshot(loaded: Loaded) -> tuple[Snapshot, "Repository | None"]:
    if loaded.engine is Engine.DAGSTER:
        graph = read_graph(loaded)
        return Snapshot(graph, _window_keys(loaded, graph), imports_dagster=True), None
    from rivers_dagster.engines.rivers import assembled
    from rivers_dagster.engines.rivers.exact_conditions import with_dagster_meaning

    imports_dagster = "dagster" in sys.modules
    graph, description = _rivers_graph(loaded)
    automation = with_dagster_meaning(graph, description)
    origin = assembled.is_assembled(description), assembled.stand_ins(description), automation
    return Snapshot(graph, _window_keys(loaded, graph), imports_dagster, *origin), description


def _rivers_graph(loaded: Loaded) -> tuple[Graph, "Repository"]:
    from rivers_dagster.engines.rivers import assembled, repository
    from rivers_dagster.engines.rivers.graph import to_graph

    description = repository.describe(loaded.value)
    graph = assembled.with_dagster_keys(to_graph(description), description)
    host = assembled.host_of(description)
    return _with_self_deps(graph, host.catalog.nodes) if host else graph, description


def _with_self_deps(graph: Graph, nodes: Mapping[str, "AssetNode"]) -> Graph:
    """rivers is not told that an asset reads its own earlier partitions. Its step loads them."""
    edges = ((key, edge) for key, node in nodes.items() for edge in node.deps if edge.key == key)
    own = {
        key: Dep(key, edge.mapping if isinstance(edge.mapping, PartitionMapping) else None)
        for key, edge in edges
    }
    assets = {
        key: replace(graph.assets[key], deps=(*graph.assets[key].deps, dep)) for key, dep in own.items()
    }
    return replace(graph, assets={**graph.assets, **assets})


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
    result: Snapshot | Results | Failure
    try:
        result = _perform(pickle.loads((folder / "task").read_bytes()))
    except RiversDagsterError as error:
        result = Failure(str(error), exited=isinstance(error.__cause__, SystemExit))
        sys.stdout.flush()
    except Exception as error:  # as when an engine cannot set up a resource
        result = Failure(_without_secrets(describe(error)))
    _Pickler(pickled := BytesIO()).dump(result)
    (folder / "result").write_bytes(pickled.getvalue())
    # A thread that the project started on import would keep the process alive.
    os._exit(0)


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
