"""`audit --fix`: edit the source in memory, load it to see that it means what was simulated, then write."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from rivers_codemods.cadence_fix import Plan, plan
from rivers_codemods.files.change import Change
from rivers_codemods.files.discovery import discover
from rivers_codemods.files.source import Source, UnreadableSource, read_source
from rivers_dagster.cadence import Audit
from rivers_dagster.cadence.origins import terms
from rivers_dagster.cadence.reloading import graph_with, trace
from rivers_dagster.cadence.wording import listed
from rivers_dagster.cadence.written import written
from rivers_dagster.conditions import Op
from rivers_dagster.engines.references import Reference, Workspace
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import Graph

_UNCHANGED = "No file was changed. Make the changes that the findings give by hand."


@dataclass(frozen=True)
class Edited:
    graph: Graph
    """What the target holds once `changes` are written."""
    changes: list[Change] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    """The assets and schedules that change."""
    left: list[str] = field(default_factory=list)
    """A sentence for each change that could not be made."""


def edit(reference: Reference | Workspace, audit: Audit, examine: Callable[[Graph], Audit]) -> Edited:
    if not audit.fix.remedy:
        return Edited(audit.graph)
    origins = trace(reference)
    sources = {source.path: source for source in _sources({*origins.imported, *_python_files(reference)})}
    planned = plan(
        audit.graph, audit.fix.remedy, origins, {path: each.text for path, each in sources.items()}
    )
    left = [
        *(f"{key} was not edited: {why}." for key, why in planned.assets_left.items()),
        *(f"The schedule {name} was not edited: {why}." for name, why in planned.schedules_left.items()),
    ]
    if not planned.texts:
        return Edited(audit.graph, left=left)
    try:
        graph = graph_with(reference, planned.texts)
    except RiversDagsterError as error:
        raise RiversDagsterError(f"The edited source would not load. {_UNCHANGED}\n{error}") from None
    _require_as_planned(audit.graph, graph, planned)
    if left and (harmed := _harmed(audit, examine(planned.applied.apply(audit.graph)))):
        rest = f"The rest of the fix was left too, as by itself it would harm {listed(harmed)}."
        return Edited(audit.graph, left=[*left, rest])
    changes = [_near(sources[path].change(text)) for path, text in sorted(planned.texts.items())]
    return Edited(graph, changes, [*planned.applied.conditions, *planned.applied.schedules], left)


def _python_files(reference: Reference | Workspace) -> Iterator[Path]:
    return (path.resolve() for path in discover(reference.roots).ending(".py"))


def _sources(paths: set[Path]) -> Iterator[Source]:
    for path in paths:
        with suppress(UnreadableSource):  # Python has read those that matter.
            yield read_source(path)


def _near(change: Change) -> Change:
    here = Path.cwd().resolve()
    return replace(change, path=change.path.relative_to(here)) if change.path.is_relative_to(here) else change


def _meanings(graph: Graph) -> dict[str, object]:
    conditions = {key: written(asset.condition) for key, asset in graph.assets.items()}
    return {
        **{key: tree and terms(tree, Op.AND) for key, tree in conditions.items()},
        **{f"the schedule {schedule.name}": schedule.crons for schedule in graph.schedules},
    }


def _require_as_planned(before: Graph, after: Graph, planned: Plan) -> None:
    wanted, found = _meanings(planned.applied.apply(before)), _meanings(after)
    if astray := sorted(key for key in {*wanted, *found} if wanted.get(key) != found.get(key)):
        raise RiversDagsterError(f"The edit would not give {listed(astray)} what was simulated. {_UNCHANGED}")


def _harmed(before: Audit, after: Audit) -> list[str]:
    known = {(finding.rule, finding.asset) for finding in before.findings}
    return [each.asset for each in after.findings if each.asset and (each.rule, each.asset) not in known]
