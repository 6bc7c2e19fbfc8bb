"""Porting the code that uses a project without being part of it: its tests, and what `__main__` runs.

This comes after the decision, so a test holds nothing back. It follows the definitions that it uses.
"""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property

from rivers_codemods import comments
from rivers_codemods.edits import Edits, Imported
from rivers_codemods.index import Binding, Function, Kind
from rivers_codemods.index.scopes import parameters
from rivers_codemods.to_rivers.analysis.reachability import closure
from rivers_codemods.to_rivers.analysis.site import DagsterProject, Site
from rivers_codemods.to_rivers.analysis.symbols import (
    BRIDGE,
    LOADERS,
    ValueKind,
    compat,
    made_by,
    name_of,
    symbol_of,
    value_kinds,
)
from rivers_codemods.to_rivers.analysis.units import Unit, parts_of
from rivers_codemods.to_rivers.analysis.usage import allow
from rivers_codemods.to_rivers.planning import survey
from rivers_codemods.to_rivers.planning.bridging import Decision
from rivers_codemods.to_rivers.rules.testing import port_instance, testing
from rivers_codemods.to_rivers.rules.type_tests import CLASSES
from rivers_dagster.findings import Definition, Finding, Rule, Severity, Status

TEST_LEFT = Rule("test-needs-porting", Severity.WARNING, "A test or script has to be ported by hand.")

_VIEWED = frozenset(
    ValueKind(kind) for kind in ("asset", "check", "op", "job", "schedule", "sensor", "definitions")
)
_RESULTS = ("MaterializeResult", "Output", "AssetCheckResult", "RunRequest", "SkipReason", "SensorResult")
_BASES = {
    "ConfigurableResource": "Resource",
    "ConfigurableIOManagerFactory": "IOManagerFactory",
    **{name: name for name in ("Config", "ConfigurableIOManager", "IOManager")},
    **dict.fromkeys(("AssetExecutionContext", "OpExecutionContext"), "AssetContext"),
    **dict.fromkeys(("SensorEvaluationContext", "ScheduleEvaluationContext"), "TickContext"),
    **{name: name for name in ("InputContext", "OutputContext", "HookContext", "DagsterRun", "DagsterEvent")},
    "EventLogEntry": "MaterializationEvent",
}
"""What a test may give to `issubclass`, or as the `spec` of a mock."""
_GATHERERS = (*LOADERS, "load_defs", "load_from_defs_folder")
VIEW_ATTRIBUTES = allow(
    "config get_implicit_global_asset_job_def resolve_implicit_global_asset_job_def "
    "has_implicit_global_asset_job_def "
    "key keys specs specs_by_key get_asset_spec group_names_by_key metadata_by_key descriptions_by_key "
    "tags_by_key owners_by_key code_versions_by_key automation_conditions_by_key dependency_keys asset_deps "
    "partitions_def check_specs to_source_asset op node_def compute_fn name description tags selection "
    "execute_in_process alias with_hooks with_retry_policy required_resource_keys job job_name "
    "cron_schedule execution_timezone default_status minimum_interval_seconds evaluate_tick _raw_fn assets "
    "asset_checks jobs schedules sensors resources get_job_def resolve_job_def get_schedule_def "
    "resolve_schedule_def get_sensor_def resolve_sensor_def get_assets_def resolve_assets_def "
    "get_all_asset_specs resolve_all_asset_specs resolve_all_asset_keys get_asset_graph resolve_asset_graph "
    "get_repository_def asset_selection jobs check_keys check_key "
)
"""What `testing.view` gives to one kind of definition or another."""


class OutsideCode:
    def __init__(self, project: DagsterProject, decision: Decision, roots: Collection[Binding]) -> None:
        self._project, self._index, self._decision, self._roots = project, project.index, decision, roots
        self.findings: list[Finding] = []
        self.definitions: list[Definition] = []
        self._sites: dict[Unit, list[Site]] = defaultdict(list)
        for site in (one for sites in project.sites.values() for one in sites if one.unit in project.outside):
            self._sites[site.unit].append(site)
        self._fixtures: dict[str, list[Unit]] = defaultdict(list)
        for unit in project.outside:
            if isinstance(unit.node, Function) and "fixture" in " ".join(
                map(ast.unparse, unit.node.decorator_list)
            ):
                self._fixtures[unit.node.name].append(unit)

    def run(self, editable: Collection[Unit]) -> Iterator[Edits]:
        outside = self._project.outside
        needs = {unit: list(self._needs(unit)) for unit in outside}
        users: dict[Unit, list[Unit]] = defaultdict(list)
        for unit, needed in needs.items():
            for one in needed:
                users[one].append(unit)
        of_bridged = closure((one for one in outside if self._uses(one, is_bridged=True)), users.__getitem__)
        of_ported = closure((one for one in outside if self._uses(one, is_bridged=False)), users.__getitem__)
        for_dagster = closure(of_bridged, needs.__getitem__)
        for_rivers = closure(of_ported, needs.__getitem__)
        units = [unit for unit in editable if unit in outside and not comments.skips_file(unit.module)]
        for unit in units:
            if unit in for_dagster:
                self._leave(unit, unit in of_ported)
            else:
                self._port(unit)
        # A test of Dagster alone still passes as it is, so it is ported whole or not at all.
        failed = (unit for unit in units if unit.obstacles and unit not in for_rivers)
        untouched = closure(closure(failed, users.__getitem__) - for_rivers, needs.__getitem__) - for_rivers
        for unit in (one for one in units if one not in untouched):
            self._view_definitions(unit, has_own=unit not in for_dagster)
            self._report(unit)
            yield unit.edits

    def _needs(self, unit: Unit) -> Iterator[Unit]:
        """The helpers and fixtures that it uses."""
        outside = self._project.outside
        yield from (
            edge.target for edge in unit.edges if edge.target in outside and edge.target.parent is not unit
        )
        for parameter in parameters(unit.node.args) if isinstance(unit.node, Function) else ():
            named = self._fixtures.get(parameter.arg, [])
            near = [one for one in named if one.module is unit.module]
            folder = unit.module.path.parent
            yield from near or (one for one in named if folder.is_relative_to(one.module.path.parent))

    def _uses(self, unit: Unit, is_bridged: bool) -> bool:
        targets = (edge.target for edge in unit.edges if edge.target not in self._project.outside)
        return any(
            self._decision.is_dagsters(target) is is_bridged and self._decision.holds_definitions(target)
            for target in targets
        ) or (is_bridged and self._gathers_bridged(unit))

    def _gathers_bridged(self, unit: Unit) -> bool:
        gathers = any(site.symbol.name in _GATHERERS for site in self._sites.get(unit, ()))
        return gathers and any(one.stays and one.entries for one in self._project.units)

    def _leave(self, unit: Unit, uses_ported: bool) -> None:
        """Dagster's own contexts serve a ported function too, but no other of its names does."""
        for site in self._sites.get(unit, ()) if uses_ported else ():
            if not (site.symbol.name.startswith("build_") or site.is_annotation):
                unit.block(f"it gives {site.symbol.name} both ported and bridged definitions", site.node)

    def _port(self, unit: Unit) -> None:
        project, edits = self._project, unit.edits
        findings, assembled = list(project.findings), dict(project.bundles)
        for site in self._sites.get(unit, ()):
            before = (
                list(edits.splices),
                {
                    call: replace(one, remove=[*one.remove], add=[*one.add])
                    for call, one in edits.calls.items()
                },
            )
            problems, finishers = len(unit.obstacles), len(unit.finishers)
            if not self._port_for_test(site):
                survey.apply_rule(site)
            if len(unit.obstacles) > problems:
                edits.splices, edits.calls = before
                del unit.finishers[finishers:]
            elif site.symbol.name in _GATHERERS and site.call and not self._is_argument(site.call):
                edits.wrap(site.call, testing("view("))
        for finish in unit.finishers:
            finish()
        project.findings, project.bundles = findings, assembled

    def _port_for_test(self, site: Site) -> bool:
        """For the names that mean something else in a test than in a definition."""
        name, is_class = site.symbol.name, not (site.call or site.member or site.is_annotation)
        if name in ("DagsterInstance", "instance_for_test"):
            return port_instance(site)
        if name == "Definitions" and site.call and site.member in (None, "merge", "validate_loadable"):
            site.edits.replace(site.node, *testing(site.member or "definitions"))
        elif is_class and name in (*CLASSES, "Definitions"):
            site.edits.replace(site.node, *compat(f"types.{name}"))
        elif (is_class and name in _RESULTS) or (name == "ExecuteInProcessResult" and not site.call):
            site.edits.replace(site.node, *testing(name))
        elif is_class and name in _BASES and not isinstance(self._index.parent(site.node), ast.ClassDef):
            site.edits.replace(site.node, *compat(_BASES[name]))
        elif name in ("AssetCheckKey", "InMemoryIOManager") and not site.member:
            site.edits.replace(site.node, *testing(name))
        elif is_class and name == "mem_io_manager":
            site.edits.replace(site.node, *testing("InMemoryIOManager()"))
        elif is_class and name == "DagsterLogManager":
            site.edits.replace(site.node, Imported("logging"), ".Logger")
        elif is_class and name.startswith("Dagster") and name.endswith(("Error", "DidNotPass")):
            site.edits.replace(site.node, *testing("ERRORS"))
        else:
            return False
        return True

    def _view_definitions(self, unit: Unit, has_own: bool) -> None:
        """`has_own` says that the definitions which the tests make for themselves are ported."""
        index, units = self._index, self._project.units
        for node in self._references.get(unit, ()):
            binding = index.binding(node)
            assert binding
            home, parent = units.of(binding.node), index.parent(node)
            call = parent if isinstance(parent, ast.Call) and parent.func is node else None
            if home in self._project.outside and not (has_own and isinstance(binding.node, Function)):
                continue
            if self._decision.is_dagsters(home):
                if binding in self._roots and not home.stays and not call:
                    unit.edits.wrap(node, [BRIDGE, ".for_dagster("])
            elif not value_kinds(index, node) & _VIEWED:
                is_factory = home not in self._project.outside and call and value_kinds(index, call) & _VIEWED
                if call and is_factory and not self._is_argument(call):
                    unit.edits.wrap(call, testing("view("))
            elif call and ValueKind.DEFINITIONS in value_kinds(index, node):
                unit.edits.wrap(call, testing("view("))
            elif call and not self._is_composing(call):
                unit.edits.wrap(node, testing("view("))
            elif not call and not self._is_argument(node) and self._needs_view(node):
                unit.edits.wrap(node, testing("view("))
                if isinstance(parent, ast.Attribute) and parent.attr not in VIEW_ATTRIBUTES:
                    unit.block(f"`.{parent.attr}` has no equivalent in rivers", parent)

    @cached_property
    def _references(self) -> dict[Unit, list[ast.expr]]:
        found = defaultdict(list)
        for module in dict.fromkeys(unit.module for unit in self._project.outside):
            for node, target in self._index.references(module):
                if isinstance(target, Binding) and target.kind is not Kind.PARAMETER:
                    found[self._project.units.of(node)].append(node)
        return found

    def _is_argument(self, node: ast.AST) -> bool:
        """Whether a definition is given straight to Dagster, or to what took its place."""
        above = self._index.parent(node)
        while above and (isinstance(above, ast.keyword) or parts_of(above) is not None):
            above = self._index.parent(above)
        is_ported = (self._index.qualified(getattr(above, "func", None)) or "").startswith(
            ("rivers.", "rivers_dagster.")
        )
        return is_ported or (isinstance(above, ast.Call) and symbol_of(self._index, above) is not None)

    def _needs_view(self, node: ast.expr) -> bool:
        """False if only its identity is tested, or a rule has rewritten what is read from it."""
        parent = self._index.parent(node)
        is_identity = isinstance(parent, ast.Compare) and isinstance(parent.ops[0], ast.Is | ast.IsNot)
        return not (is_identity or parent in self._project.claimed)

    def _is_composing(self, call: ast.Call) -> bool:
        function = self._index.function_around(call)
        names = (name_of(self._index, one) for one in (function.decorator_list if function else ()))
        return any(
            made_by(name) in (ValueKind.JOB, ValueKind.GRAPH) or name == "graph_asset" for name in names
        )

    def _report(self, unit: Unit) -> None:
        for reason, at, *_ in dict.fromkeys(unit.obstacles):
            self.findings.append(TEST_LEFT.finding(f"Port this test or script by hand: {reason}.", at))
        if unit.obstacles:
            name = getattr(unit.node, "name", unit.module.path.stem)
            self.definitions.append(Definition(name, "test", *unit.obstacles[0].at, Status.MANUAL))
