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
from rivers_dagster.cadence.origins import SourceEdits, terms
from rivers_dagster.cadence.source_conditions import source_condition
from rivers_dagster.cadence.source_tracing import graph_with, trace
from rivers_dagster.cadence.wording import listed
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
    planned, sources = _plan(reference, audit)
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
    changes = [
        replace(sources[path].change(text), path=_relative(path))
        for path, text in sorted(planned.texts.items())
    ]
    return Edited(graph, changes, [*planned.applied.conditions, *planned.applied.schedules], left)


def source_edits(reference: Reference | Workspace, audit: Audit) -> SourceEdits:
    """The lines that `--fix` would write. None, if the target cannot be loaded a second time."""
    with suppress(RiversDagsterError):
        if audit.fix.remedy:
            edits = _plan(reference, audit)[0].edits
            for found in (edits.conditions, edits.schedules):
                found |= {name: each._replace(path=_relative(each.path)) for name, each in found.items()}
            return edits
    return SourceEdits()


def _plan(reference: Reference | Workspace, audit: Audit) -> tuple[Plan, dict[Path, Source]]:
    origins = trace(reference)
    sources = {source.path: source for source in _sources({*origins.imported, *_python_files(reference)})}
    texts = {path: each.text for path, each in sources.items()}
    return plan(audit.graph, audit.fix.remedy, origins, texts), sources


def _python_files(reference: Reference | Workspace) -> Iterator[Path]:
    return (path.resolve() for path in discover(reference.roots).ending(".py"))


def _sources(paths: set[Path]) -> Iterator[Source]:
    for path in paths:
        with suppress(UnreadableSource):  # Python has read those that matter.
            yield read_source(path)


def _relative(path: Path) -> Path:
    here = Path.cwd().resolve()
    return path.relative_to(here) if path.is_relative_to(here) else path


def _meanings(graph: Graph) -> dict[str, object]:
    conditions = {key: source_condition(asset.condition) for key, asset in graph.assets.items()}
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
