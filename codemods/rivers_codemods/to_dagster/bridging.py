"""Deciding what stays rivers code, so that a ported project always runs.

A definition stays if a port of it would need a person. So does all that it uses, and then each definition
that shares with it something which only one engine can take.
"""

import ast
from collections.abc import Container, Iterable, Iterator

from rivers_codemods.index import Function
from rivers_codemods.to_dagster.exclusions import passed_over, skipped
from rivers_codemods.to_dagster.porter import REPOSITORIES, Porter
from rivers_codemods.to_dagster.repository_facts import is_visible, settings
from rivers_codemods.to_dagster.rules.bridged import declare
from rivers_codemods.to_dagster.units import Parts
from rivers_dagster.findings import Severity

_SERVES_BOTH = ("rivers", "rivers.Resource")


class BridgedCode:
    """The definitions and statements that stay rivers code, each with its reason."""

    def __init__(self, trial: Porter) -> None:
        """`trial` has ported all that it could."""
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
        self._services = list(_services(trial))
        self._parts = Parts(trial, [*self._settings, *self._skipped, *self._wrapped, *self._services])
        self._ends = {*self._definitions, *self._settings, *self._wrapped}
        self._kept: set[ast.AST] = set()
        self._visited_users: set[ast.AST] = set()
        self.nodes: set[ast.AST] = set()
        """Every node that no rule is to touch."""
        self._reasons: dict[ast.AST, str] = {}
        self.is_bridged = bool(trial.facts.needs_bridge or trial.references("adapter.definitions"))
        self._keep(passed_over(trial), "It was not selected.")
        self._keep(self._skipped, "Code that is marked `rivers-dagster: skip` uses it.")

    def declare(self, porter: Porter) -> None:
        """Put what stays in the inventory, with the reason."""
        for name, kind, node in self._trial.definitions:
            is_kept = node in self.nodes and (kind != "condition" or self._owner(node) in self._kept)
            if is_kept and porter.index.module_of(node) in porter.modules:
                declare(porter, name, kind, node, "" if kind == "condition" else self._reasons[node])

    def _owner(self, node: ast.AST | None) -> ast.AST | None:
        while node is not None and node not in self._definitions:
            node = self._trial.index.parent(node)
        return node

    def add_unported(self, attempt: Porter) -> bool:
        """Keep what `attempt` could not port. Returns whether anything was added."""
        before, seen = len(self.nodes), set[ast.AST]()
        own = {
            part: finding.message
            for finding, node in attempt.findings.items()
            if finding.severity is Severity.ERROR and node not in self.nodes
            for part in self._above(self._parts.holding(node), seen)
        }
        self._keep(own, "")
        self._reasons |= own
        self.is_bridged |= bool(self._kept)
        if self.is_bridged:
            self._keep([*self._settings, *self._services], "The repository uses it.")
            jobs = [node for node, (_, kind) in self._definitions.items() if kind == "job"]
            while mixed := [each for each in jobs if each not in self._kept and not self._is_ported(each)]:
                self._keep(mixed, "")
        return len(self.nodes) > before

    def _keep(self, parts: Iterable[ast.AST], reason: str) -> None:
        pending = [(part, reason) for part in parts]
        for part, why in pending:
            if part in self._kept:
                continue
            self._kept.add(part)
            self._reasons[part] = why
            nodes = list(self._parts.nodes(part))
            self.nodes.update(nodes)
            if part in self._definitions:
                why = f"{self._definitions[part][0]} uses it, and stays rivers code."
            pending += ((used, why) for used in self._parts.uses[part] if used not in self._kept)
            if self._is_shared_code(part, nodes):
                module = self._trial.index.module_of(part)
                place = f"{module.path.name}:{module.location(part).line}"
                why = f"It shares the code at {place} with a definition that stays rivers code."
                users = self._above(self._parts.users[part], self._visited_users, self._parts.seams)
                pending += ((user, why) for user in users)

    def _is_shared_code(self, part: ast.AST, nodes: list[ast.AST]) -> bool:
        """Whether what uses this part is given something of rivers', or gives it something of rivers'."""
        if part in self._parts.seams:
            return False
        if part in self._definitions:
            # A call with no function is a decorator, and makes definitions of what it is put on.
            return self._definitions[part][1] in ("hook", "task", "action") or part in self._trial.decorators
        names = filter(None, map(self._trial.name_of, nodes))
        return any(name not in _SERVES_BOTH for name in names) or not self._trial.respelled.isdisjoint(nodes)

    def _above(
        self, parts: Iterable[ast.AST], seen: set[ast.AST], seams: Container[ast.AST] = ()
    ) -> Iterator[ast.AST]:
        """The nearest definitions, or `seams`, that are or use these parts."""
        pending = list(parts)
        while pending:
            part = pending.pop()
            if part not in seen:
                seen.add(part)
                if part in self._ends or part in seams:
                    yield part
                if part not in self._definitions and part not in seams:
                    pending += self._parts.users[part]

    def _is_ported(self, job: ast.AST) -> bool:
        """Whether the job's assets can be seen, and none of them stays."""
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


def _services(porter: Porter) -> Iterator[ast.AST]:
    """If the repository's resources cannot be seen, any resource or IO handler may be one of them."""
    if not is_visible(porter):
        for reference in porter.references(
            "rivers.Resource", "rivers.BaseIOHandler", "rivers.InMemoryIOHandler"
        ):
            yield porter.index.parent(reference) or reference
