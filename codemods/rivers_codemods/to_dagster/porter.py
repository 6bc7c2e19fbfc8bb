"""The state that the rules share while they port one project: edits, findings and inventory."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

from rivers_codemods import comments
from rivers_codemods.edits import Edits, Imported, Piece
from rivers_codemods.edits.pieces import Layer
from rivers_codemods.files.discovery import VENDORED
from rivers_codemods.index import Binding, Index, Kind
from rivers_codemods.migration import Options
from rivers_dagster.findings import Finding, Rule, Severity, Status

NOT_PORTED = Rule(
    "not-ported-to-dagster", Severity.ERROR, "This has no Dagster form that the tool can write."
)
OPTION_DROPPED = Rule(
    "option-has-no-dagster-equal",
    Severity.WARNING,
    "An argument was removed, as Dagster has no such setting.",
)
RUNS_DIFFERENTLY = Rule("runs-differently-in-dagster", Severity.WARNING, "The same code behaves differently.")

DG = Imported("dagster", alias="dg")
BRIDGE = Imported("rivers_dagster.dagster_compat", "bridge")
REPOSITORIES = ("rivers.CodeRepository", "adapter.definitions")
_HELPERS = Imported("rivers_dagster", "dagster_compat")
# The packages and modules through which a name may be imported, and the short prefix that rules know it by.
_HOMES = (
    (re.compile(r"rivers(?:\.(?:_core|io_handlers|resource)(?:\.[a-z_]+)*)?(?=\.|$)"), "rivers"),
    (re.compile(rf"(?:rivers_dagster|[\w.]*{VENDORED})\.compat(?=\.|$)"), "compat"),
    (re.compile(r"rivers_dagster\.in_rivers\.bridge(?=\.|$)"), "bridge"),
    (re.compile(r"rivers_dagster\.dagster_compat\.bridge(?=\.|$)"), "adapter"),
)
_ALIASED = ("rivers.Asset*", "rivers.AutomationCondition*", "rivers.MetadataValue*", "rivers.Partition*")

Pieces = tuple[Piece, ...]


def dg(text: str) -> Pieces:
    return DG, f".{text}"


def fill(template: str, slots: Mapping[str, Piece]) -> Pieces:
    """The template, with a piece in the place of each slot's name."""
    parts = re.split(f"({'|'.join(map(re.escape, slots))})", template)
    return tuple(slots.get(part, part) for part in parts)


def short_name(dotted: str | None) -> str | None:
    """`rivers.X`, `compat.X`, `bridge.X` or `adapter.X`, or None for a name from anywhere else."""
    for pattern, prefix in _HOMES:
        if found := pattern.match(dotted or ""):
            return prefix + found.string[found.end() :]
    return None


class ContextKind(Enum):
    ASSET = auto()
    MULTI_ASSET = auto()
    SCHEDULE = auto()
    SENSOR = auto()
    RUN_STATUS = auto()
    HOOK = auto()
    OUTPUT = auto()
    INPUT = auto()


@dataclass(frozen=True, slots=True)
class ContextParameter:
    """The kind of rivers context that a parameter holds."""

    kind: ContextKind
    config: ast.expr | None = None
    """The config class, as the function's own annotation names it."""
    config_parameter: bool = False
    name: Pieces = ()
    """The name of the schedule that is being evaluated."""


@dataclass(frozen=True, slots=True)
class Rewrite:
    """One rule. Rules run in order, each over the whole project."""

    title: str
    summary: str
    example: str
    run: Callable[["Porter"], None]


@dataclass
class RepositoryFacts:
    """What the project's `CodeRepository` calls declare."""

    registries: dict[str, dict[str, ast.expr]] = field(default_factory=lambda: defaultdict(dict))
    """The entries of `resources`, `partition_defs` and `retries`."""
    default_retry: ast.expr | None = None
    assets: set[str] = field(default_factory=set)
    """The names of the assets. A parameter is an asset before it is a resource."""
    task_lists: set[ast.AST] = field(default_factory=set)
    """Each `tasks=[...]` that is written out."""
    ops: set[ast.AST] = field(default_factory=set)
    """The tasks that became ops."""
    needs_bridge: bool = False
    """The repository's own arguments have no Dagster form."""
    has_conditions: bool = False
    has_native_conditions: bool = False
    has_helper_resources: bool = False


class Porter:
    def __init__(self, index: Index, options: Options, kept: Set[ast.AST] | None = None) -> None:
        """With `kept`, the project is bridged, and those nodes stay rivers code."""
        self.index = index
        self.is_bridged = kept is not None
        self.kept = kept or frozenset()
        self.options = options
        self.modules = {
            module: Edits(module) for module in self.index.modules.values() if not comments.skips_file(module)
        }
        self.facts = RepositoryFacts()
        self.contexts: dict[Binding, ContextParameter] = {}
        self.renamed: dict[Path, str] = {}
        self.findings: dict[Finding, ast.AST] = {}
        self.definitions: list[tuple[str, str, ast.AST]] = []
        self.marks: list[tuple[ast.AST, Status]] = []
        self.users: dict[ast.AST, list[ast.AST]] = defaultdict(list)
        """Who uses a resource by its key."""
        self.renamed_context_reads: set[ast.AST] = set()
        """The reads of a context that are not the same in both engines."""
        self.decorators: set[ast.AST] = set()
        """The definitions whose function cannot be seen."""
        self._references: dict[str, list[ast.expr]] = defaultdict(list)
        self._reported: set[Finding] = set()
        self._aliased: dict[ast.AST | None, str] = {}
        self._done: set[ast.AST] = set()
        for module in self.index.modules.values():
            for node, _ in self.index.references(module):
                if name := self.name_of(node):
                    self._references[name].append(node)
        self.aliases = [each for each in map(self._alias, self.references(*_ALIASED)) if each]
        """Statements such as `dep = rs.AssetDef.dep`. Each use of such a name counts as the full one."""
        self.is_round_trip = any(name.startswith(("compat.", "bridge.")) for name in self._references)
        """The project was ported from Dagster, so its code already has Dagster's meaning."""

    @cached_property
    def parameter_names(self) -> set[str]:
        bindings = (each for scopes in self.index.scopes.values() for each in scopes.bindings)
        return {each.name for each in bindings if each.kind is Kind.PARAMETER}

    def name_of(self, node: ast.AST | None) -> str | None:
        return self._aliased.get(node) or short_name(self.index.qualified(node))

    def _alias(self, value: ast.expr) -> ast.Assign | None:
        statement = self.index.parent(value)
        if (
            not isinstance(statement, ast.Assign)
            or len(statement.targets) > 1
            or not self.is_unhandled(value)
        ):
            return None
        binding = self.index.binding(statement.targets[0])
        if binding is None or len(binding.rivals) > 1 or isinstance(binding.scope.node, ast.ClassDef):
            return None
        for use in self.index.uses(binding):
            name = self.name_of(value) or ""
            while isinstance(above := self.index.parent(use), ast.Attribute):
                use, name = above, f"{name}.{above.attr}"
            self._aliased[use] = name
            self._references[name].append(use)
        self.claim(value)
        return statement

    def callee(self, node: ast.AST | None) -> str | None:
        return self.name_of(node.func) if isinstance(node, ast.Call) else None

    def references(self, *names: str) -> list[ast.expr]:
        """Each use of these names, in any file. A name that ends in `*` is a prefix."""
        prefixes = tuple(name[:-1] for name in names if name.endswith("*"))
        found = (
            each for name, each in self._references.items() if name in names or name.startswith(prefixes)
        )
        return [node for nodes in found for node in nodes]

    def take(self, *names: str) -> Iterator[ast.expr]:
        """Claim and yield the uses of these names that no rule has handled yet."""
        return filter(self.claim, self.references(*names))

    def claim(self, node: ast.AST) -> bool:
        is_unhandled = self.is_unhandled(node)
        self._done.add(node)
        return is_unhandled

    def is_unhandled(self, node: ast.AST) -> bool:
        return node not in self._done and node not in self.kept and self.index.module_of(node) in self.modules

    def mark_handled(self, node: ast.AST) -> None:
        """Mark everything in `node` as handled, so that no rule edits it."""
        self._done.update(ast.walk(node))

    def edits(self, node: ast.AST) -> Edits:
        return self.modules[self.index.module_of(node)]

    def replace(self, node: ast.AST, *pieces: Piece) -> None:
        self.edits(node).replace(node, *pieces)

    def is_rewritten(self, node: ast.AST) -> bool:
        module = self.index.module_of(node)
        start = module.span(node)[0]
        splices = self.modules[module].splices if module in self.modules else ()
        return any(each.layer is Layer.REPLACE and each.span[0] <= start < each.span[1] for each in splices)

    def wrap(self, node: ast.AST, *opening: Piece, closing: str = ")") -> None:
        self.edits(node).wrap(node, opening, [closing])

    def source(self, node: ast.AST) -> str:
        return " ".join(self.index.module_of(node).source(node).split())

    def helper(self, text: str, at: ast.AST) -> Pieces:
        self.marks.append((at, Status.COMPAT))
        return _HELPERS, f".{text}"

    def bridge(self, text: str, at: ast.AST) -> Pieces:
        self.marks.append((at, Status.BRIDGED))
        return BRIDGE, f".{text}"

    def define(self, name: str, kind: str, node: ast.AST) -> None:
        self.definitions.append((name, kind, node))

    def report(self, rule: Rule, node: ast.AST, message: str) -> None:
        self.findings[rule.finding(message, self.index.module_of(node).location(node))] = node
        if rule.severity is Severity.ERROR:
            self.marks.append((node, Status.MANUAL))

    def report_once(self, finding: Finding, node: ast.AST, asset: str) -> None:
        """Report a finding that many assets share only at the first of them, unless it is an error."""
        if finding.severity is Severity.ERROR or finding not in self._reported:
            self._reported.add(finding)
            self.report(Rule(finding.rule, finding.severity, ""), node, f"{asset}: {finding.message}")

    def leave(self, node: ast.AST, message: str, at: ast.AST | None = None) -> None:
        """Keep `node` exactly as it is, and ask a person to port it."""
        self.mark_handled(node)
        self.report(NOT_PORTED, at or node, message)

    def bases_of(self, node: ast.AST | None) -> set[str]:
        """The library classes that a class, or the name of one, derives from."""
        found, seen, pending = set(), set(), [node]
        while pending:
            current = pending.pop()
            if isinstance(current, ast.Subscript):
                pending.append(current.value)
            elif dotted := self.index.qualified(current):
                found.add(short_name(dotted) or dotted)
            elif (binding := self.index.binding(current)) and binding not in seen:
                seen.add(binding)
                pending += binding.node.bases if isinstance(binding.node, ast.ClassDef) else ()
        return found

    def is_inside(self, node: ast.AST | None, outer: ast.AST) -> bool:
        while node is not None and node is not outer:
            node = self.index.parent(node)
        return node is not None

    def statement_of(self, node: ast.AST) -> ast.stmt:
        statement = node if isinstance(node, ast.stmt) else self.index.enclosing(node, ast.stmt)
        assert statement
        return statement
