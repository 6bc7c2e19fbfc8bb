"""The whole port: survey the project, decide what can move, and write that."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from rivers_codemods import comments
from rivers_codemods.edits import Edits, apply
from rivers_codemods.index import Index, Kind, Module
from rivers_codemods.migration import Migration, Options, syntax_errors
from rivers_codemods.to_rivers.analysis.links import link_module
from rivers_codemods.to_rivers.analysis.no_op_calls import find_idle_calls
from rivers_codemods.to_rivers.analysis.site import DagsterProject
from rivers_codemods.to_rivers.analysis.spec_decorators import set_aside_spec_decorators
from rivers_codemods.to_rivers.analysis.symbols import BRIDGE, needs_dagster
from rivers_codemods.to_rivers.analysis.units import Unit, Units
from rivers_codemods.to_rivers.analysis.usage import port_stray_methods
from rivers_codemods.to_rivers.planning import inventory, scope, survey
from rivers_codemods.to_rivers.planning.attached_conditions import AttachedConditions
from rivers_codemods.to_rivers.planning.boundary_edits import Crossings
from rivers_codemods.to_rivers.planning.bridging import Decision
from rivers_codemods.to_rivers.planning.component_units import link_components
from rivers_codemods.to_rivers.planning.io_manager_readers import link_readers
from rivers_codemods.to_rivers.planning.roots import Roots, find_roots
from rivers_codemods.to_rivers.planning.shared_resources import shared_keys
from rivers_codemods.to_rivers.planning.tests_and_scripts import OutsideCode
from rivers_codemods.to_rivers.rules.freshness import drop_idle_call
from rivers_dagster.findings import Severity
from rivers_dagster.gc_utils import uncollected

_IMPORTED = re.compile(r"^[ \t]*(?:from|import)[ \t]+([\w.]+)", re.MULTILINE)


def port(texts: Mapping[Path, str], options: Options, read_only: Collection[Path] = ()) -> Migration:
    """`read_only` files are read for what they define and use, and neither changed nor reported."""
    with uncollected():
        return _Port(texts, options, frozenset(read_only)).run()


class _Port:
    def __init__(self, texts: Mapping[Path, str], options: Options, read_only: frozenset[Path]) -> None:
        self._texts, self._read_only = texts, read_only
        self._index = index = Index(texts)
        index.idle = find_idle_calls(index)
        self._project = DagsterProject(index, Units(index), options)
        self._conditions = AttachedConditions(self._project)
        self._modules = [module for path, module in index.modules.items() if path not in read_only]
        self._migration = Migration()

    def run(self) -> Migration:
        project = self._project
        self._survey()
        outside = project.outside
        inside = [unit for unit in project.units if unit not in outside]
        found = find_roots(project)
        crossings = Crossings(self._index, found, self._read_only)
        decision = Decision(inside, crossings)
        decision.settle(partial=bool(project.options.select))
        own = [unit for unit in inside if unit.module.path not in self._read_only]
        inventory.add_unlisted(self._index, own)
        self._migration.has_earlier_port = project.has_repository
        if decision.ports_nothing(is_deliberate=bool(project.options.select) or project.has_repository):
            decision.leave_everything()
            self._report(own, inside, decision)
        else:
            for edge in decision.crossed:
                edge.target.needs_bridge |= edge.target.assembles
            roots = Roots(project, self._migration)
            roots.port(found, self._modules)
            for unit in reversed(own):  # a condition before the asset that it is attached to
                for finish in unit.finishers if not unit.stays else ():
                    finish()
            tests = OutsideCode(project, decision, found)
            in_tests = list(
                tests.run([one for module in self._modules for one in project.units.by_module[module]])
            )
            self._report(own, inside, decision, tests)
            for unit in (one for one in own if one.requirements and not one.stays):
                self._migration.requirements.setdefault(unit.module.path, set()).update(unit.requirements)
            crossing = crossings.edit(decision.crossed, project.sites.get("RunConfig", ()))
            self._write([*(unit.edits for unit in own if not unit.stays), *roots.edits, *crossing, *in_tests])
        self._migration.still_importing = [one.path for one in self._modules if self._imports_dagster(one)]
        self._index.release()
        return self._migration

    def _survey(self) -> None:
        project, index = self._project, self._index
        set_aside_spec_decorators(project)
        broken = {
            place: self._texts[path] for place, path in index.finder.files.items() if path in index.broken
        }
        for module in index.modules.values():
            link_module(index, project.units, module, broken)
        outside = project.outside = scope.outside_units(project)
        sites = [site for module in index.modules.values() for site in survey.find_sites(project, module)]
        outside |= scope.script_functions(project)
        for call, given in index.idle.items():
            if project.units.of(call) not in outside:
                drop_idle_call(project, call, given)
        for site in sites:
            if site.unit in outside:
                site.unit.uses_dagster = True
            else:
                survey.apply_rule(site)
        survey.finish_rules(project)
        for unit in project.units:
            if unit not in outside:
                self._conditions.survey(unit)
        self._conditions.require_matches()
        port_stray_methods(project)
        link_readers(project)
        survey.link_loaders(project)
        link_components(project)
        survey.link_reflection(project)
        project.resources.link(outside, shared_keys(project))
        scope.check_selection(project)
        scope.hold_back(project, self._read_only, self._texts)
        for unit in project.units:
            unit.users = [edge for edge in unit.users if edge.source not in outside]

    def _report(
        self, own: list[Unit], inside: list[Unit], decision: Decision, tests: OutsideCode | None = None
    ) -> None:
        findings = syntax_errors(self._index.broken, self._read_only)
        findings += self._project.findings
        for unit in own:
            findings += (*inventory.bridged_findings(unit), *(() if unit.stays else unit.findings))
        findings += tests.findings if tests else ()
        modules = {str(path): module for path, module in self._index.modules.items()}
        hidden = set(map(str, self._read_only))
        self._migration.findings = sorted(
            (
                one
                for one in dict.fromkeys(findings)
                if one.file not in hidden
                and not (one.file in modules and comments.ignores(modules[one.file], one))
            ),
            key=lambda one: (one.file or "", one.line or 0),
        )
        rows = inventory.definitions(own, inside, self._project.unsupported_conditions)
        rows += tests.definitions if tests else ()
        self._migration.definitions = sorted(rows, key=lambda one: (one.file, one.line))
        self._migration.causes = inventory.causes(inside, decision.holds_back)

    def _imports_dagster(self, module: Module) -> bool:
        """After the port. A module of the project's own may have `dagster` in its name too."""
        imports = (one for one in self._index.scopes[module].bindings if one.kind is Kind.IMPORT)
        targets = (self._index.imported(binding) for binding in imports)
        packages = {one.partition(".")[0] for one in targets if isinstance(one, str) and needs_dagster(one)}
        return any(
            name.startswith(BRIDGE.module)
            or (name.partition(".")[0] in packages and needs_dagster(f"{name}.x"))
            for name in _IMPORTED.findall(self._migration.texts.get(module.path, module.text))
        )

    def _write(self, batches: list[Edits]) -> None:
        by_module: dict[Module, list[Edits]] = defaultdict(list)
        for edits in (*self._markers(), *filter(None, batches)):
            by_module[edits.module].append(edits)
        units = self._project.units
        ported = {id(edits) for edits in batches}
        if by_module and not any(
            unit.uses_dagster and (unit.stays or unit.obstacles or id(unit.edits) not in ported)
            for unit in units
        ):
            self._drop_every_import(by_module)
        for done, module in enumerate(self._modules, 1):
            if module in by_module:
                text = apply(self._index, module, by_module[module], needs_dagster)
                if text != module.text:
                    self._migration.texts[module.path] = text
            if progress := self._project.options.progress:
                progress(done, len(self._modules))

    def _drop_every_import(self, by_module: dict[Module, list[Edits]]) -> None:
        """With nothing of Dagster's left, an import that was unused or only passed on must go too."""
        for module in self._modules:
            for binding in self._index.scopes[module].bindings:
                target = self._index.imported(binding) if binding.kind is Kind.IMPORT else None
                if isinstance(target, str) and needs_dagster(target) and not comments.skips_file(module):
                    self._index.reexported.discard(binding)
                    by_module.setdefault(module, [])

    def _markers(self) -> Iterator[Edits]:
        errors = defaultdict(list)
        for finding in self._migration.findings:
            if finding.severity is Severity.ERROR:
                errors[finding.file, finding.line].append(finding)
        for unit in self._project.unsupported_conditions:
            if statement := self._index.enclosing(unit.node, ast.stmt):
                comments.mark(edits := Edits(unit.module), statement, errors[unit.module.location(unit.node)])
                yield edits
