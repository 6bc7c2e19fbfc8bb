"""Turning the definitions that a project is loaded by into `repo`."""

import ast

from rivers_codemods.edits import Edits, Imported, Piece
from rivers_codemods.index import Binding, Function, Kind, Module
from rivers_codemods.index.scopes import parameters
from rivers_codemods.migration import Migration
from rivers_codemods.to_rivers.decide import closure, containers
from rivers_codemods.to_rivers.rules.contexts import CONTEXT_NAMES
from rivers_codemods.to_rivers.site import Project
from rivers_codemods.to_rivers.symbols import BRIDGE, COMPAT, Thing, compat, name_of, things
from rivers_codemods.to_rivers.units import Link, Unit
from rivers_dagster.findings import Rule, Severity

NO_REPOSITORY = Rule("no-repository", Severity.WARNING, "Ported assets are in no repository.")
PROCESSES = Rule("executor", Severity.INFO, "rivers runs steps level by level, and reuses its processes.")

_LISTED = {
    Thing.ASSET: "assets",
    Thing.EXTERNAL_ASSET: "assets",
    Thing.JOB: "jobs",
    Thing.SCHEDULE: "schedules",
    Thing.SENSOR: "sensors",
    Thing.CHECK: "asset_checks",
}


class Roots:
    def __init__(self, project: Project, outside: set[Unit], migration: Migration) -> None:
        """`outside` are the units of tests and scripts, whose use of the definitions does not count."""
        self._project, self._index, self._outside, self._migration = (
            project,
            project.index,
            outside,
            migration,
        )
        self._bridged = closure((unit for unit in project.units if unit.needs_bridge), containers)
        self.edits: list[Edits] = []
        """Those that apply whether or not their unit is ported."""

    def port(self, modules: list[Module]) -> None:
        roots = [binding for module in modules for binding in self._roots_in(module)]
        for binding in roots:
            self._port_root(binding)
        direct = {binding.value for binding in roots}
        for call, site in self._project.bundles.items():
            if site and (call not in direct):
                site.edits.replace(site.node, *compat("Bundle"))
        has_any = any(site.unit not in self._outside for site in self._project.sites.get("Definitions", ()))
        if not (roots or has_any or self._project.bundles or self._project.has_repository):
            self._gather_loose(modules)

    def _roots_in(self, module: Module) -> list[Binding]:
        if module in self._project.autoloaded or "dagster" not in module.text.lower() + "dagster" * (
            "defs" in module.text
        ):
            return []
        names = self._index.scopes[module].top.names
        return [one for bindings in names.values() for one in bindings if self._is_root(one)]

    def _is_root(self, binding: Binding) -> bool:
        if binding.kind is Kind.FUNCTION:
            first = next(iter(getattr(binding.node, "decorator_list", ())), None)
            is_definitions = name_of(self._index, first) in ("definitions", "repository")
        else:
            is_definitions = isinstance(binding.value, ast.Call) and Thing.DEFINITIONS in things(
                self._index, binding.value
            )
        if not is_definitions or self._project.units.of(binding.node) in self._outside:
            return False
        users = (self._project.units.of(use) for use in self._index.uses(binding))
        return not any(user not in self._outside and self._merges(user) for user in users)

    def _merges(self, user: Unit) -> bool:
        """Whether a use hands the definitions on, where another might only look at them."""
        return not isinstance(user.node, ast.Expr | ast.Assert) and not any(
            isinstance(getattr(user.node, "value", None), kind) for kind in (ast.Attribute,)
        )

    def _assembler(self, unit: Unit) -> tuple[Piece, ...]:
        return BRIDGE if unit.mixed or unit in self._bridged else COMPAT, ".repository"

    def _options(self) -> list[str]:
        mode = self._project.options.conditions
        return [f'conditions="{mode}"'] if mode != "exact" else []

    def _port_root(self, binding: Binding) -> None:
        unit, module, value = self._project.units.of(binding.node), binding.module, binding.value
        is_free = "repo" not in self._index.scopes[module].top.names
        if unit.stays or value is None:
            if is_free and binding is binding.rivals[-1]:
                self._append_repo(binding, unit)
            return
        assert isinstance(value, ast.Call)
        if site := self._project.bundles.get(value):
            unit.edits.replace(site.node, *self._assembler(unit))
            unit.edits.arguments(value, add=self._options())
        else:
            unit.finishers.append(
                lambda: unit.edits.wrap(
                    value, [*self._assembler(unit), "("], [*(f", {one}" for one in self._options()), ")"]
                )
            )
        if isinstance(statement := self._index.parent(binding.node), ast.AnnAssign):
            unit.edits.wrap(statement.annotation, [], [])
            unit.edits.splices[-1].pieces = (Imported("rivers", alias="rs"), ".CodeRepository")
        message = "rivers waits for a whole level of steps before it starts the next, and may run several steps in one process."
        unit.findings.append(PROCESSES.finding(message, module.location(value)))
        if is_free:
            self._rename(binding)

    def _append_repo(self, binding: Binding, unit: Unit) -> None:
        self._migration.renamed[binding.module.path] = binding.name
        if unit.stays:
            self._append(binding.module, Imported("rivers_dagster", "from_dagster"), f"({binding.name})")
        else:
            self._append(
                binding.module,
                *self._assembler(unit),
                f"({', '.join([f'{binding.name}()', *self._options()])})",
            )

    def _append(self, module: Module, *value: Piece) -> None:
        """Add `repo = value` at the end, but above any `if __name__ == "__main__":`."""
        last = [one for one in module.tree.body if self._project.units.of(one) not in self._outside][-1]
        position = module.offset((last.end_lineno or 0) + 1)
        self.edits.append(edits := Edits(module))
        edits.replace_span(
            (position, position), "\n\n" if hasattr(last, "body") else "", "repo = ", *value, "\n"
        )

    def _rename(self, binding: Binding) -> None:
        self._migration.renamed[binding.module.path] = old = binding.name
        self._project.units.of(binding.node).edits.replace(binding.node, "repo")
        if binding is not binding.rivals[-1]:
            return
        for module, scopes in self._index.scopes.items():
            if old not in module.text:
                continue
            self.edits.append(edits := Edits(module))
            imports = [
                one
                for one in scopes.bindings
                if one.kind is Kind.IMPORT and self._index.imported(one) is binding
            ]
            renamed = [one for one in imports if isinstance(one.node, ast.alias) and one.node.name == old]
            for one in renamed:
                is_exported = one.name == old and not self._index.uses(one) and "repo" not in scopes.top.names
                edits.replace(one.node, "repo" if is_exported else f"repo as {one.name}")
                if is_exported:
                    self._migration.renamed[module.path] = old
            for node, target in self._index.references(module):
                if target is binding and isinstance(node, ast.Attribute):
                    edits.rename(node, "repo")
                elif target is binding and module is binding.module:
                    edits.replace(node, "repo")
            if self._migration.renamed.get(module.path) == old:
                listed = (
                    node
                    for one in scopes.top.names.get("__all__", ())
                    if one.value
                    for node in ast.walk(one.value)
                )
                for node in listed:
                    if isinstance(node, ast.Constant) and node.value == old:
                        edits.replace(node, module.source(node).replace(old, "repo"))

    def _gather_loose(self, modules: list[Module]) -> None:
        """Dagster loads a module of bare assets as it is. rivers needs a repository."""
        units = self._project.units
        ported = [
            unit
            for module in modules
            for unit in units.by_module[module]
            if Thing.ASSET in unit.makes and unit.entries and not unit.stays
        ]
        if not ported:
            return
        module = ported[0].module
        lists: dict[str, list[str]] = {}
        names = self._index.scopes[module].top.names
        for name, (*_, binding) in names.items():
            unit = units.of(binding.node)
            for entry in unit.entries:
                if entry.kind in _LISTED and (
                    entry.node is binding.value or self._index.parent(entry.node) is binding.node
                ):
                    lists.setdefault(_LISTED[entry.kind], []).append(name)
        known = {*CONTEXT_NAMES, "config", *lists.get("assets", ())}
        is_whole = all(
            unit.module is module
            and isinstance(unit.node, Function)
            and {one.arg for one in parameters(unit.node.args)} <= known
            and "_key"
            not in module.source(
                unit.node.decorator_list[0] if unit.node.decorator_list else unit.node
            ).replace("key_prefix", "")
            for unit in ported
        )
        if not is_whole or "repo" in names or "assets" not in lists:
            message = "No Definitions were found. Ported assets must be given to `compat.repository(assets=[...])` to run."
            ported[0].findings.append(
                NO_REPOSITORY.finding(message, ported[0].module.location(ported[0].node))
            )
            return
        is_mixed = any(unit.stays and unit.entries for unit in units.by_module[module])
        listed = [f"{name}=[{', '.join(members)}]" for name, members in lists.items()]
        self._append(
            module, BRIDGE if is_mixed else COMPAT, f".repository({', '.join([*listed, *self._options()])})"
        )
