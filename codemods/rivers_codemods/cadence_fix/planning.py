"""Choose which expression to edit for each asset, so that no other asset changes with it."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from rivers_codemods.cadence_fix.expressions import Rewrite, rewrite_for, site_of, write
from rivers_codemods.cadence_fix.snippets import render
from rivers_codemods.edits import Edits, literal
from rivers_codemods.index import Index, Module
from rivers_codemods.index.module import Span
from rivers_dagster.cadence.origins import Origins, Site, SourceEdit, SourceEdits
from rivers_dagster.cadence.problem import Remedy
from rivers_dagster.cadence.source_conditions import dialect, source_condition
from rivers_dagster.cadence.wording import listed
from rivers_dagster.graph import Graph, Schedule


@dataclass
class Plan:
    texts: dict[Path, str] = field(default_factory=dict)
    applied: Remedy = field(default_factory=Remedy)
    assets_left: dict[str, str] = field(default_factory=dict)
    """Why each of these was not edited."""
    schedules_left: dict[str, str] = field(default_factory=dict)
    edits: SourceEdits = field(default_factory=SourceEdits)


def plan(graph: Graph, remedy: Remedy, origins: Origins, texts: Mapping[Path, str]) -> Plan:
    """`texts` has all the project's Python files, also those that the target does not import."""
    planner = _Planner(graph, remedy, origins, texts)
    result = Plan()
    for key in remedy.conditions:
        if reason := planner.edit_condition(key):
            result.assets_left[key] = reason
    for schedule in graph.schedules:
        if schedule.name in remedy.schedules and (reason := planner.edit_schedule(schedule)):
            result.schedules_left[schedule.name] = reason
    result.applied = Remedy(
        {key: new for key, new in remedy.conditions.items() if key not in result.assets_left},
        {name: cron for name, cron in remedy.schedules.items() if name not in result.schedules_left},
    )
    snippets: dict[tuple[Path, Span], SourceEdit] = {}
    for module, edits in planner.edits.items():
        result.texts[module.path], found = render(planner.index, edits)
        snippets |= {(module.path, span): edit for span, edit in found.items()}
    users = Counter(planner.condition_places.values())
    result.edits = SourceEdits(
        {
            key: snippets[place]._replace(assets=users[place])
            for key, place in planner.condition_places.items()
        },
        {name: snippets[place] for name, place in planner.schedule_places.items()},
    )
    return result


class _Planner:
    def __init__(self, graph: Graph, remedy: Remedy, origins: Origins, texts: Mapping[Path, str]) -> None:
        self.graph, self.remedy, self.origins = graph, remedy, origins
        self.index = Index({path: text for path, text in texts.items() if path in origins.imported})
        unloaded = (text for path, text in texts.items() if path not in origins.imported)
        self.words_elsewhere = {word for text in unloaded for word in re.findall(r"\w+", text)}
        self.users: dict[Site, list[str]] = defaultdict(list)
        for key, route in origins.routes.items():
            for site in dict.fromkeys(route):
                self.users[site].append(key)
        self.nodes = {
            site_of(module.path, node): node
            for module in self.index.modules.values()
            for node in ast.walk(module.tree)
            if isinstance(node, ast.expr)
        }
        self.edits: dict[Module, Edits] = {}
        self.settled: dict[Site, bool] = {}
        self.condition_places: dict[str, tuple[Path, Span]] = {}
        self.schedule_places: dict[str, tuple[Path, Span]] = {}

    def edits_of(self, node: ast.AST) -> Edits:
        module = self.index.module_of(node)
        return self.edits.setdefault(module, Edits(module))

    def edit_condition(self, key: str) -> str | None:
        """Edit as near to where the condition is built as is safe. Returns why not, if nowhere is."""
        route = [site for site in self.origins.routes.get(key, ()) if site in self.nodes]
        if not route:
            return (
                "no `automation_condition=` in the project's Python gives it its condition. "
                "It may come from YAML, a library or a legacy policy"
            )
        if any(self.settle(site, is_last=site == route[-1]) for site in route):
            return None
        site = route[-1]
        others = [other for other in self.users[site] if self.rewrite(site, other) != self.rewrite(site, key)]
        shared = (
            f"that of {listed(others)}, which must not change in the same way" if others else "another one"
        )
        return f"the expression at {site.path.name}:{site.line} gives both its condition and {shared}"

    def settle(self, site: Site, is_last: bool) -> bool:
        """Edit the site, once, if every asset that it serves wants the same of it."""
        if site not in self.settled:
            node = self.nodes[site]
            wanted = {self.rewrite(site, user) for user in self.users[site]}
            is_private = site not in self.origins.combined and (is_last or not self.is_used_elsewhere(node))
            rewrite = wanted.pop() if len(wanted) == 1 and is_private else None
            if rewrite:
                edits = self.edits_of(node)
                write(edits, self.index, rewrite, self.origins.classes[site], self.origins)
                self.condition_places |= dict.fromkeys(self.users[site], (site.path, edits.splices[-1].span))
            self.settled[site] = rewrite is not None
        return self.settled[site]

    def rewrite(self, site: Site, key: str) -> Rewrite | None:
        old, new = source_condition(self.graph.assets[key].condition), self.remedy.conditions.get(key)
        if not old or not new:
            return None
        return rewrite_for(self.nodes[site], site.path, old, new, dialect(self.graph, key), self.origins)

    def is_used_elsewhere(self, node: ast.expr) -> bool:
        """Whether a file that the target does not import may use the variable or function around `node`."""
        statement = self.index.enclosing(node, ast.stmt)
        function = self.index.enclosing(node, ast.FunctionDef)
        names: Iterable[str] = ()
        if function and not _is_in_heading(node, function):
            names = [function.name]
        elif isinstance(statement, ast.Assign | ast.AnnAssign) and not self.is_argument(node):
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            names = [each.id for target in targets for each in ast.walk(target) if isinstance(each, ast.Name)]
        return not self.words_elsewhere.isdisjoint(names)

    def is_argument(self, node: ast.expr) -> bool:
        return self.index.enclosing(node, ast.Call) is not None

    def edit_schedule(self, schedule: Schedule) -> str | None:
        (old,) = schedule.crons
        literals = [
            node
            for node in self.nodes.values()
            if isinstance(node, ast.Constant) and node.value == old and self.is_schedules_cron(node, schedule)
        ]
        if len(literals) != 1:
            return f'its cron, "{old}", is not written once in the call that defines it'
        edits = self.edits_of(literals[0])
        edits.replace(literals[0], literal(self.remedy.schedules[schedule.name]))
        self.schedule_places[schedule.name] = edits.module.path, edits.splices[-1].span
        return None

    def is_schedules_cron(self, node: ast.Constant, schedule: Schedule) -> bool:
        call = self.index.enclosing(node, ast.Call)
        name = self.index.qualified(call.func) if call else None
        if not call or not name or "schedule" not in name.lower():
            return False
        if sum(schedule.crons == other.crons for other in self.graph.schedules) == 1:
            return True
        # Schedules with one cron are told apart by their name, or their job's.
        decorated = getattr(self.index.parent(call), "name", None)
        words = {decorated, *re.findall(r"\w+", ast.unparse(call))}
        return not words.isdisjoint(name.partition("@")[0] for name in (schedule.name, schedule.job))


def _is_in_heading(node: ast.expr, function: ast.FunctionDef) -> bool:
    return node.lineno < function.lineno
