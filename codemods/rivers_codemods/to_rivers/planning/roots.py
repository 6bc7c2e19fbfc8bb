"""Turning the definitions that a project is loaded by into `repo`."""

import ast
from collections import defaultdict

from rivers_codemods.edits import Edits, Piece
from rivers_codemods.index import Binding, Function, Index, Module
from rivers_codemods.migration import Migration
from rivers_codemods.renaming import offer_beside, passed_on, rename_root
from rivers_codemods.to_rivers.analysis.links import is_target
from rivers_codemods.to_rivers.analysis.reachability import closure, containers
from rivers_codemods.to_rivers.analysis.site import DagsterProject
from rivers_codemods.to_rivers.analysis.symbols import (
    BRIDGE,
    COMPAT,
    ValueKind,
    compat,
    name_of,
    rs,
    value_kinds,
)
from rivers_codemods.to_rivers.analysis.units import Link, Unit
from rivers_codemods.to_rivers.planning.bare_modules import loose_definitions
from rivers_codemods.to_rivers.planning.run_settings import run_settings_argument
from rivers_codemods.to_rivers.rules.conditions import STOPPED_CONDITIONS
from rivers_dagster.findings import Rule, Severity

PROCESSES = Rule("executor", Severity.INFO, "rivers runs steps level by level, and reuses its processes.")


SEVERAL = Rule("several-repositories", Severity.WARNING, "A code location of rivers serves one repository.")


def find_roots(project: DagsterProject) -> list[Binding]:
    """The definitions that no others take in."""
    index, units, outside = project.index, project.units, project.outside

    def is_definitions(binding: Binding) -> bool:
        if isinstance(binding.node, Function):
            return _gives_definitions(index, binding.node)
        return isinstance(binding.value, ast.Call) and ValueKind.DEFINITIONS in value_kinds(
            index, binding.value
        )

    def only_looks(use: ast.expr) -> bool:
        is_later = index.enclosing(use, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Expr)) is not None
        return (
            units.of(use) in outside
            or _is_own_alias(index, use)
            or getattr(index.parent(use), "attr", None) == "get_repository_def"
            or (is_later and isinstance(index.parent(use), ast.Attribute))
        )

    gathering = closure((unit for unit in units if ValueKind.DEFINITIONS in unit.makes), containers)
    return [
        binding
        for module in dict.fromkeys(unit.module for unit in units if unit in gathering)
        if module not in project.autoloaded
        for bindings in index.scopes[module].top.names.values()
        for binding in bindings
        if units.of(binding.node) not in outside
        and is_definitions(binding)
        and all(map(only_looks, index.uses(binding)))
    ]


def _is_own_alias(index: Index, use: ast.expr) -> bool:
    """As in `shop = shop`, which only keeps an import from looking unused."""
    match index.parent(use):
        case ast.Assign(targets=[ast.Name(id=name)]):
            return name == getattr(use, "id", None)
    return False


def _gives_definitions(index: Index, function: Function) -> bool:
    if function.decorator_list:
        return name_of(index, function.decorator_list[0]) in ("definitions", "repository")
    last = function.body[-1]
    returned = last.value if isinstance(last, ast.Return) and not function.args.args else None
    return returned is not None and ValueKind.DEFINITIONS in value_kinds(index, returned)


def _is_spare(binding: Binding, roots: list[Binding]) -> bool:
    """A plain function beside a root that Dagster finds by itself."""
    is_plain = {
        one: getattr(one.node, "decorator_list", None) == [] for one in roots if one.module is binding.module
    }
    return is_plain[binding] and not all(is_plain.values())


def _shared_modules(index: Index, roots: list[Binding]) -> dict[Module, list[Binding]]:
    """Those that define or pass on several roots, which cannot all be `repo` there."""
    loaded = [one for one in roots if one is one.rivals[-1] and not _is_spare(one, roots)]
    held: dict[Module, list[Binding]] = defaultdict(list)
    for root in loaded if len(loaded) > 1 else ():
        for one in (root, *passed_on(index, root)):
            if one is one.rivals[-1]:
                held[one.module].append(root)
    return {module: some for module, some in held.items() if len(some) > 1}


class Roots:
    def __init__(self, project: DagsterProject, migration: Migration) -> None:
        self._project, self._index, self._outside = project, project.index, project.outside
        self._migration = migration
        self._bridged = closure(filter(self._needs_bridge, project.units), containers)
        conditions = (
            unit
            for unit in project.units
            if unit.node not in project.native_conditions
            and any(one.kind is ValueKind.CONDITION for one in unit.entries)
        )
        has_sensor = project.has_repository or "AutomationConditionSensorDefinition" in project.sites
        self._unwatched = None if has_sensor else next(conditions, None)
        self._shared: dict[Module, list[Binding]] = {}
        self.edits: list[Edits] = []
        """Those that apply whether or not their unit is ported."""

    def port(self, roots: list[Binding], modules: list[Module]) -> None:
        project = self._project
        self._shared = _shared_modules(self._index, roots)
        served = {one: self._port_root(one, roots) for one in roots if one.module in modules}
        for module, held in self._shared.items():
            names = (f"{served[one]} in {one.module.path.name}" for one in held if served.get(one))
            if listed := ", ".join(names):
                message = (
                    f"This module has several repositories. Serve each alone, with --repo-var: {listed}."
                )
                project.findings.append(SEVERAL.finding(message, module.location(module.tree.body[0])))
        direct = {binding.value for binding in roots}
        for call, site in project.bundles.items():
            if site and call not in direct:
                site.edits.replace(site.node, *compat("Bundle"))
        if not (roots or project.bundles or project.has_repository) and (
            loose := loose_definitions(project, modules)
        ):
            self._migration.bare_module = loose.module.path
            self._append(loose.module, "repo", *self._call(loose.module, loose.is_mixed, loose.arguments))
        if unit := self._unwatched:
            message = (
                "Conditions are off, as Dagster's default automation sensor starts stopped, unless "
                "carry-state finds it running. To start them, give the repository "
                'start=["default_automation_condition_sensor"].'
            )
            project.findings.append(STOPPED_CONDITIONS.finding(message, unit.module.location(unit.node)))

    def _needs_bridge(self, unit: Unit) -> bool:
        left = (edge.node for edge in unit.edges if edge.link is Link.NAMES and edge.target.stays)
        return unit.needs_bridge or any(node and is_target(self._index, node) for node in left)

    def _is_mixed(self, unit: Unit) -> bool:
        return unit.mixed or unit in self._bridged

    def _options(self, is_mixed: bool) -> list[str]:
        mode = self._project.options.conditions
        options = [f'conditions="{mode}"'] if mode != "exact" else []
        if is_mixed and self._project.unsupported_conditions:
            options.append("stop_unsupported=True")
        return options

    def _arguments(self, module: Module, is_mixed: bool) -> list[list[Piece]]:
        settings = run_settings_argument(module.path, self._project.findings)
        options: list[list[Piece]] = [[option] for option in self._options(is_mixed)]
        return [*options, settings] if settings else options

    def _call(self, module: Module, is_mixed: bool, *arguments: Piece) -> list[Piece]:
        options = (piece for option in self._arguments(module, is_mixed) for piece in (", ", *option))
        return [BRIDGE if is_mixed else COMPAT, ".repository(", *arguments, *options, ")"]

    def _port_root(self, binding: Binding, roots: list[Binding]) -> str | None:
        """Gives the name that its repository has from now on, if it has one."""
        unit, value = self._project.units.of(binding.node), binding.value
        is_free = "repo" not in self._index.scopes[binding.module].top.names
        is_free |= binding.name == "repo" and isinstance(binding.node, Function)
        is_mixed, name, is_alone = self._is_mixed(unit), binding.name, binding.module not in self._shared
        if unit.stays or not isinstance(value, ast.Call):
            if not is_free or binding is not binding.rivals[-1] or _is_spare(binding, roots):
                return None
            variable = "repo" if is_alone else f"{name}_repo"
            if is_alone:
                self.edits += offer_beside(
                    self._index, binding, "repo", self._migration.renamed, self._shared
                )
            else:
                self._migration.beside[name] = variable
            call = self._call(
                binding.module, is_mixed or bool(unit.stays), name if unit.stays else f"{name}()"
            )
            self._append(binding.module, variable, *call)
            return variable
        if site := self._project.bundles.get(value):
            unit.edits.replace(site.node, BRIDGE if is_mixed else COMPAT, ".repository")
            unit.edits.arguments(value, add=self._arguments(binding.module, is_mixed))
        else:
            call = self._call(binding.module, is_mixed, value)
            opening, closing = call[:2], call[3:]
            # Of two wraps of one node, the first is the outer.
            unit.finishers.insert(0, lambda: unit.edits.wrap(value, opening, closing))
        if isinstance(statement := self._index.parent(binding.node), ast.AnnAssign):
            unit.edits.override(statement.annotation, *rs("CodeRepository"))
        message = (
            "rivers finishes a level of steps before it starts the next, and may run several in one process."
        )
        unit.findings.append(PROCESSES.finding(message, binding.module.location(value)))
        if not (is_free and is_alone):
            return name
        self.edits += rename_root(self._index, binding, "repo", self._migration.renamed, self._shared)
        return "repo"

    def _append(self, module: Module, name: str, *value: Piece) -> None:
        """Add `name = value` at the end, but above any `if __name__ == "__main__":`."""
        last = [one for one in module.tree.body if self._project.units.of(one) not in self._outside][-1]
        position = module.offset((last.end_lineno or 0) + 1)
        self.edits.append(edits := Edits(module))
        edits.replace_span((position, position), "\n\n" * hasattr(last, "body"), f"{name} = ", *value, "\n")
