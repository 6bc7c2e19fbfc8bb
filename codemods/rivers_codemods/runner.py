"""From paths to the changes that port them. Nothing here writes a file, or imports an engine or user code."""

import ast
import gc
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from rivers_codemods.deployment import deployment_findings
from rivers_codemods.files.change import Change
from rivers_codemods.files.discovery import UNREADABLE_FILE, Discovered, discover, top_package
from rivers_codemods.files.source import Source, UnreadableSource, read_source
from rivers_codemods.index.module import check_syntax, parse
from rivers_codemods.migration import Options
from rivers_codemods.project_files import entry_modules, update_project_files
from rivers_codemods.ruff_style import restyle
from rivers_codemods.tests_outside import tests_outside
from rivers_codemods.yaml_conditions import yaml_conditions
from rivers_dagster.engine import Engine
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.findings import Cause, Definition, Finding, Location, Rule, Severity
from rivers_dagster.gc_utils import uncollected

PORT_REVERTED = Rule(
    "port-reverted", Severity.ERROR, "A file's port did not parse, so the file was left alone."
)

Progress = Callable[[str, int, int | None], None]
"""Called with the stage, the steps done, and the steps in all if they are known."""


@dataclass
class Plan:
    sources: dict[Path, Source] = field(default_factory=dict)
    """The Python files that were given and could be read."""
    changes: list[Change] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    definitions: list[Definition] = field(default_factory=list)
    renamed: Mapping[Path, str] = field(default_factory=dict)
    """The old name of the variable that holds the definitions, in each module where it changed."""
    beside: Mapping[str, str] = field(default_factory=dict)
    causes: list[Cause] = field(default_factory=list)
    still_importing: list[Path] = field(default_factory=list)
    """The files that import the source engine after the port."""
    entry_points: list[Path] = field(default_factory=list)
    """The modules that have a `repo` after the port."""
    has_earlier_port: bool = False
    is_vendored: bool = False
    requirements: Mapping[Path, Collection[str]] = field(default_factory=dict)


def _silent(stage: str, done: int, total: int | None) -> None:
    pass


def plan_files(found: Discovered, to: Engine, options: Options, progress: Progress = _silent) -> Plan:
    plan = Plan(findings=list(found.findings))
    files = found.ending(".py")
    for done, path in enumerate(files):
        progress("Reading", done, len(files))
        try:
            plan.sources[path] = read_source(path)
        except UnreadableSource as error:
            plan.findings.append(
                UNREADABLE_FILE.finding(f"The file {error.reason}", Location(str(path), error.line))
            )
    progress("Porting", 0, None)
    created = {each.path: each for each in entry_modules(found.files)} if to is Engine.RIVERS else {}
    plan.sources |= created
    _port(plan, found.roots, to, replace(options, progress=partial(progress, "Porting")))
    plan.changes = [replace(each, before=None) if each.path in created else each for each in plan.changes]
    plan.still_importing = [path for path in plan.still_importing if plan.changes or path not in created]
    changes, findings = update_project_files(found.files, plan.renamed, to)
    plan.changes += changes
    plan.findings += findings
    if to is Engine.RIVERS and (plan.changes or plan.has_earlier_port):
        plan.findings += deployment_findings(found.files, plan.entry_points, plan.beside)
    if to is Engine.RIVERS:
        plan.findings += tests_outside(found.roots, plan.sources, [change.path for change in plan.changes])
        definitions, findings = yaml_conditions(
            found.ending(".yaml", ".yml"), plan.sources, plan.changes, plan.definitions
        )
        plan.definitions += definitions
        plan.findings += findings
    plan.findings.sort(key=lambda finding: (finding.file or "", finding.line or 0))
    plan.definitions.sort(key=lambda definition: (definition.file, definition.line))
    return plan


def plan_source(source: Source, to: Engine, options: Options) -> Plan:
    """Port one file's content. If its path exists, the package around it is consulted."""
    plan = Plan({source.path: source})
    _port(plan, [source.path] if source.path.is_file() else [], to, options)
    return plan


def _port(plan: Plan, roots: Sequence[Path], to: Engine, options: Options) -> None:
    if to is Engine.RIVERS:
        from rivers_codemods.to_rivers import port
    else:
        from rivers_codemods.to_dagster import port

    context = {source.path: source.text for source in _surroundings(roots, plan.sources)}
    texts = {path: source.text for path, source in plan.sources.items()} | context
    read_only = set(context)
    with _quiet_and_quick():
        while True:
            try:
                migration = port(texts, options, read_only)
            except RecursionError:
                depth, path, line = max(_depths(texts))
                raise RiversDagsterError(
                    f"The code is nested too deeply to follow, most of all at {path}:{line} "
                    f"({depth:,} levels). Build that expression in steps."
                ) from None
            broken = dict(_unparsable(migration.texts))
            if not broken:
                break
            # The other files were ported to fit this one's port, so they are done again.
            read_only.update(broken)
            plan.findings += broken.values()
    plan.findings += restyle(texts, migration.texts)
    plan.changes += [plan.sources[path].change(text) for path, text in migration.texts.items()]
    plan.findings += migration.findings
    plan.definitions += migration.definitions
    plan.renamed, plan.causes, plan.requirements = migration.renamed, migration.causes, migration.requirements
    plan.beside = migration.beside
    plan.entry_points = [*migration.renamed, *filter(None, [migration.bare_module])]
    plan.still_importing, plan.has_earlier_port = migration.still_importing, migration.has_earlier_port


def _depths(texts: Mapping[Path, str]) -> Iterator[tuple[int, Path, int]]:
    """The levels and the line of each statement at the top of a file."""
    for path, text in texts.items():
        with suppress(SyntaxError):
            for statement in parse(text).body:
                depth, level = 0, list[ast.AST]([statement])
                while level := [child for node in level for child in ast.iter_child_nodes(node)]:
                    depth += 1
                yield depth, path, statement.lineno


def _unparsable(texts: Mapping[Path, str]) -> Iterator[tuple[Path, Finding]]:
    for path, text in texts.items():
        try:
            check_syntax(text)
        except SyntaxError as error:
            message = (
                f"The port of this file does not parse ({error.msg}: {(error.text or '').strip()}). "
                "That is a fault in rivers-dagster. The file was left alone; please report it."
            )
            yield path, PORT_REVERTED.finding(message, Location(str(path), 1))


def _surroundings(roots: Sequence[Path], sources: Mapping[Path, Source]) -> Iterator[Source]:
    """What is needed to understand a part: the rest of its package, or the modules that it names."""
    places: set[Path] = set()
    for root in roots:
        if package := top_package(root.resolve().parent):
            places.add(package)
        elif root in sources:
            places.update(path for path in root.parent.glob("*.py") if path.stem in sources[root].text)
    if not places:
        return
    given: Collection[Path] = {path.resolve() for path in sources}
    for path in discover(place for place in sorted(places) if place.exists()).ending(".py"):
        if path.resolve() not in given:
            with suppress(UnreadableSource):
                yield read_source(path)


@contextmanager
def _quiet_and_quick() -> Iterator[None]:
    """Silence the parser's warnings about user code, and keep the collector from walking every tree."""
    with uncollected(), warnings.catch_warnings(action="ignore"):
        yield
        # The process ends soon. Unfrozen, the trees would be walked once now and again at its exit.
        gc.freeze()
