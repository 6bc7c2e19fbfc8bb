"""What the code below each dependency file needs, and findings for what a person has to do."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from rivers_codemods.dependencies.needs import Needs, imports_of
from rivers_codemods.files.change import Change
from rivers_codemods.files.discovery import Discovered, is_dependency_file
from rivers_codemods.files.git import repository_of
from rivers_codemods.files.source import Source
from rivers_codemods.runner import Plan
from rivers_dagster.engine import Engine
from rivers_dagster.findings import Finding, Location, Rule, Severity, Status

if TYPE_CHECKING:
    from rivers_codemods.dependencies.requirements import EngineRequirements

DEPENDENCIES = Rule("dependencies", Severity.WARNING, "A dependency has to be changed by hand.")


def update_dependencies(plan: Plan, found: Discovered, to: Engine) -> None:
    """Adds to the plan, whose changes to Python files must be complete."""
    changes = {change.path: change for change in plan.changes}
    if not changes:
        return
    texts = {path: source.text for path, source in plan.sources.items()}
    texts |= {path: _decoded(change) for path, change in changes.items() if path.suffix == ".py"}
    files = [each for path in found.files if is_dependency_file(path) and (each := _read(path, changes))]
    for file in files:
        if not (needs := _needs(plan, to, texts, file.source.path.parent)):
            continue
        plan.findings += (
            DEPENDENCIES.finding(each, Location(str(file.source.path), 1))
            for each in file.update(needs, changes)
        )
    if not files and (needs := _needs(plan, to, texts, None)):
        plan.findings += _outside(found.roots, needs)
    plan.changes = list(changes.values())


def _read(path: Path, changes: dict[Path, Change]) -> "EngineRequirements | None":
    from rivers_codemods.dependencies.requirements import read_requirements  # its parsers are slow to import

    return read_requirements(path, changes)


def _decoded(change: Change) -> str:
    return Source.decode(change.path, change.after).text


def _needs(plan: Plan, to: Engine, texts: dict[Path, str], folder: Path | None) -> Needs | None:
    """Those of the code below a dependency file, or of all the code if none there uses an engine."""

    def is_below(path: str | Path) -> bool:
        return folder is None or Path(path).absolute().is_relative_to(folder.absolute())

    rows = [each for each in plan.definitions if is_below(each.file)]
    if folder and not rows:
        return _needs(plan, to, texts, None)
    imports = imports_of(text for path, text in texts.items() if is_below(path))
    if not imports & {to.value, "rivers_dagster"}:
        return None
    is_left = any(each.status in (Status.BRIDGED, Status.MANUAL) for each in rows)
    requirements = {each for path, listed in plan.requirements.items() if is_below(path) for each in listed}
    return Needs(to, imports, requirements, is_left or any(map(is_below, plan.still_importing)))


def _outside(roots: Sequence[Path], needs: Needs) -> Iterator[Finding]:
    """No dependency file is among the paths, so the nearest one above them is only read."""
    start = roots[0].resolve()
    top = repository_of(start) or start.parent
    above = (folder for folder in start.parents if folder.is_relative_to(top))
    paths = (path for folder in above for path in sorted(folder.iterdir()) if is_dependency_file(path))
    file = next(filter(None, (_read(path, {}) for path in paths)), None)
    needs = replace(needs, needs_source_engine=True)  # code outside the paths may import it
    add = file.lacks(needs) if file else needs.wanted(())
    if add:
        more = " Or give migrate the folder of this file, which it then edits." if file else ""
        at = Location(os.path.relpath(file.source.path), 1) if file else None
        yield DEPENDENCIES.finding(f"Add to the project's dependencies: {', '.join(add)}.{more}", at)
