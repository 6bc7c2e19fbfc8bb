"""Deciding which definitions are bridged, that is, stay rivers code, so that a ported project always runs.

A definition is bridged if porting it needs manual work. So is everything that it uses, and every
definition that shares engine-specific code with it.
"""

import ast
from collections.abc import Container, Iterable, Iterator

from rivers_codemods.index import Function
from rivers_codemods.to_dagster.exclusions import skipped, unselected
from rivers_codemods.to_dagster.porter import REPOSITORIES, Porter
from rivers_codemods.to_dagster.repository_facts import resources_are_literal, settings
from rivers_codemods.to_dagster.rules.bridged import declare
from rivers_codemods.to_dagster.units import Units
from rivers_dagster.findings import Severity

_SERVES_BOTH = ("rivers", "rivers.Resource")


class BridgedCode:
    """The definitions and statements that stay rivers code, each with its reason."""

    def __init__(self, trial: Porter) -> None:
        """`trial` is a first pass that ported everything it could."""
        self._trial = trial
        self._definitions = {
            node: (name, kind) for name, kind, node in trial.definitions if kind != "condition"
        }
        self._settings = list(settings(trial))
        self._skipped = [
            statement
            for module in trial.index.modules.values()
            for statement in skipped(module)
            if not isinstance(statement, ast.Import | ast.ImportFrom) and self._mentions_rivers(statement)
        ]
        self._wrapped = [each for each in _decorated(trial) if each not in self._definitions]
        self._possible_resources = list(_possible_resources(trial))
        self._units = Units(
            trial, [*self._settings, *self._skipped, *self._wrapped, *self._possible_resources]
        )
        self._ends = {*self._definitions, *self._settings, *self._wrapped}
        self._kept: set[ast.AST] = set()
        self._visited_users: set[ast.AST] = set()
        self.nodes: set[ast.AST] = set()
        """Every node that no rule is to touch."""
        self._reasons: dict[ast.AST, str] = {}
        self.is_bridged = bool(trial.facts.needs_bridge or trial.references("adapter.definitions"))
        self._keep(unselected(trial), "It was not selected.")
        self._keep(self._skipped, "Code that is marked `rivers-dagster: skip` uses it.")

    def declare(self, porter: Porter) -> None:
        """List the bridged definitions in the inventory, each with its reason."""
        for name, kind, node in self._trial.definitions:
            is_kept = node in self.nodes and (kind != "condition" or self._owner(node) in self._kept)
            if is_kept and porter.index.module_of(node) in porter.modules:
                declare(porter, name, kind, node, "" if kind == "condition" else self._reasons[node])

    def _owner(self, node: ast.AST | None) -> ast.AST | None:
        while node is not None and node not in self._definitions:
            node = self._trial.index.parent(node)
        return node

    def add_unported(self, attempt: Porter) -> bool:
        """Mark what `attempt` could not port as bridged. Returns whether anything changed."""
        before, seen = len(self.nodes), set[ast.AST]()
        own = {
            unit: finding.message
            for finding, node in attempt.findings.items()
            if finding.severity is Severity.ERROR and node not in self.nodes
            for unit in self._nearest_users(self._units.containing(node), seen)
        }
        self._keep(own, "")
        self._reasons |= own
        self.is_bridged |= bool(self._kept)
        if self.is_bridged:
            self._keep([*self._settings, *self._possible_resources], "The repository uses it.")
            jobs = [node for node, (_, kind) in self._definitions.items() if kind == "job"]
            while mixed := [each for each in jobs if each not in self._kept and not self._is_ported(each)]:
                self._keep(mixed, "")
        return len(self.nodes) > before

    def _keep(self, units: Iterable[ast.AST], reason: str) -> None:
        pending = [(unit, reason) for unit in units]
        for unit, why in pending:
            if unit in self._kept:
                continue
            self._kept.add(unit)
            self._reasons[unit] = why
            nodes = list(self._units.nodes(unit))
            self.nodes.update(nodes)
            if unit in self._definitions:
                why = f"{self._definitions[unit][0]} uses it, and stays rivers code."
            pending += ((used, why) for used in self._units.uses[unit] if used not in self._kept)
            if self._is_shared_code(unit, nodes):
                module = self._trial.index.module_of(unit)
                place = f"{module.path.name}:{module.location(unit).line}"
                why = f"It shares the code at {place} with a definition that stays rivers code."
                users = self._nearest_users(
                    self._units.users[unit], self._visited_users, self._units.converted
                )
                pending += ((user, why) for user in users)

    def _is_shared_code(self, unit: ast.AST, nodes: list[ast.AST]) -> bool:
        """Whether this unit passes rivers objects to its users, or takes them from its users."""
        if unit in self._units.converted:
            return False
        if unit in self._definitions:
            # A call with no function is a decorator, and makes definitions of what it is put on.
            return self._definitions[unit][1] in ("hook", "task", "action") or unit in self._trial.decorators
        names = filter(None, map(self._trial.name_of, nodes))
        return any(
            name not in _SERVES_BOTH for name in names
        ) or not self._trial.renamed_context_reads.isdisjoint(nodes)

    def _nearest_users(
        self, units: Iterable[ast.AST], seen: set[ast.AST], converted: Container[ast.AST] = ()
    ) -> Iterator[ast.AST]:
        """The nearest definitions, or `converted` arguments, that are or use these units."""
        pending = list(units)
        while pending:
            unit = pending.pop()
            if unit not in seen:
                seen.add(unit)
                if unit in self._ends or unit in converted:
                    yield unit
                if unit not in self._definitions and unit not in converted:
                    pending += self._units.users[unit]

    def _is_ported(self, job: ast.AST) -> bool:
        """Whether the job's assets are known from the source, and none of them is bridged."""
        assert isinstance(job, ast.Call)
        index = self._trial.index
        given = [*job.args[1:2], *(each.value for each in job.keywords if each.arg == "assets")]
        lists = [value for each in given for value in index.values(each)]
        members = [each for listed in lists for each in getattr(listed, "elts", [None])]
        found = [value for each in members for value in (index.values(each) if each else [job])]
        return bool(lists) and all(
            each is not job and each in self._definitions and each not in self._kept for each in found
        )

    def _mentions_rivers(self, statement: ast.stmt) -> bool:
        return any(self._trial.name_of(each) not in (None, *REPOSITORIES) for each in ast.walk(statement))


def _decorated(porter: Porter) -> Iterator[ast.AST]:
    """Each use of a decorator of the project's own, which may make a definition of a function."""
    index = porter.index
    for binding in (each for scopes in index.scopes.values() for each in scopes.bindings):
        decorators = binding.node.decorator_list if isinstance(binding.node, Function) else ()
        if any(index.binding(getattr(each, "func", each)) for each in decorators):
            yield binding.node
        made = binding.value
        if isinstance(made, ast.Call) and any(map(porter.name_of, (made.func, *made.args))):
            for use in index.uses(binding):
                while isinstance(above := index.parent(use), ast.Call) and above.func is use:
                    yield (use := above)


def _possible_resources(porter: Porter) -> Iterator[ast.AST]:
    """If the repository's resources cannot be seen, any resource or IO handler may be one of them."""
    if not resources_are_literal(porter):
        for reference in porter.references(
            "rivers.Resource", "rivers.BaseIOHandler", "rivers.InMemoryIOHandler"
        ):
            yield porter.index.parent(reference) or reference
