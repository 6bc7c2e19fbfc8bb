"""What a rule is given: one use of a Dagster name, and the project around it."""

import ast
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from rivers_codemods.edits import Edits, Piece
from rivers_codemods.index import Binding, Function, Index, Module
from rivers_codemods.index.scopes import parameters
from rivers_codemods.index.sinks import Sinks
from rivers_codemods.migration import Options
from rivers_codemods.to_rivers.analysis.resource_keys import ResourceKeys
from rivers_codemods.to_rivers.analysis.step_reads import reads_step_context
from rivers_codemods.to_rivers.analysis.symbols import Symbol, ValueKind
from rivers_codemods.to_rivers.analysis.units import Unit, Units
from rivers_dagster.findings import Finding, Rule, Severity

LABEL_DROPPED = Rule("label-dropped", Severity.INFO, "A setting that only Dagster's UI showed is left out.")


class Unsupported(Exception):
    """The construct cannot be ported. The reason completes the sentence "It is left as it is because"."""

    def __init__(self, reason: str, node: ast.AST | None = None, advice: str = "", group: str = "") -> None:
        """`advice` tells the user what to do. See `Obstacle` for `group`."""
        self.reason, self.node, self.advice, self.group = reason, node, advice, group


_ALIASED = ("AutomationCondition", "AssetSelection", "MetadataValue")
_NAMES_CHECKS = re.compile(r"AssetCheckKey\(|asset_check_keys=|asset_check_selection=")


@dataclass
class DagsterProject:
    index: Index
    units: Units
    options: Options
    claimed: set[ast.AST] = field(default_factory=set)
    """Nodes that one rule has dealt with on behalf of the rule that they would have."""
    worded: set[ast.AST] = field(default_factory=set)
    """Keys that are already made into Dagster's text."""
    findings: list[Finding] = field(default_factory=list)
    """Reported whatever is ported."""
    native_conditions: set[ast.expr] = field(default_factory=set)
    """Those that are written with rivers' own API."""
    unsupported_conditions: set[Unit] = field(default_factory=set)
    bundles: dict[ast.Call, "Site | None"] = field(default_factory=dict)
    """Each call that gathers definitions, with its site if it is a `Definitions`."""
    loaded: list[tuple[Unit, list[Unit], frozenset[ValueKind]]] = field(default_factory=list)
    """Each loader, the units that it looks at, and the kinds that it takes from them."""
    reflected: list[tuple[Unit, frozenset[ValueKind]]] = field(default_factory=list)
    """Each unit that finds definitions by reflection, with the kinds that it looks for."""
    autoloaded: set[Module] = field(default_factory=set)
    components: dict[Path, Unit] = field(default_factory=dict)
    """The unit of each component's YAML file."""
    outside: set[Unit] = field(default_factory=set)
    """Tests and scripts, which use the project without being part of it."""
    has_repository: bool = False
    """An earlier port made one."""
    sites: dict[str, list["Site"]] = field(default_factory=dict)
    """Each use of each Dagster name."""
    callback_contexts: list[ast.arg] | None = None
    """Found on first use: the context parameters of the functions that are passed as values."""
    spec_decorators: dict[Function, ast.expr] = field(default_factory=dict)
    """For an asset's function, the decorator that the source has above `@asset`."""
    after_survey: list[tuple["Site", Callable[[], None]]] = field(default_factory=list)
    """The parts of rules that need every other rule to have been applied. Each may raise `Unsupported`."""

    @cached_property
    def sinks(self) -> Sinks:
        return Sinks(self.index)

    @cached_property
    def resources(self) -> ResourceKeys:
        return ResourceKeys(self.index, self.units)

    @cached_property
    def reads_types(self) -> bool:
        """Whether an IO manager may act on the annotation of what it stores."""
        return any(module.mentions(".typing_type") for module in self.index.modules.values())

    @cached_property
    def reads_step_contexts(self) -> bool:
        """Whether an IO manager may act on a step's config, or on what else is in the run."""
        return any(reads_step_context(module.text) for module in self.index.modules.values())

    @cached_property
    def names_checks(self) -> bool:
        """Whether anything asks for checks by their keys, which only Dagster's own have."""
        modules = (one for one, units in self.units.by_module.items() if not self.outside.issuperset(units))
        return any(_NAMES_CHECKS.search(module.text) for module in modules)

    @cached_property
    def reads_jobs(self) -> bool:
        """Whether some code may ask a schedule or sensor for its job."""
        return any(re.search(r"\w\.job\b(?<!dg\.job)", module.text) for module in self.index.modules.values())

    @cached_property
    def selects_kinds(self) -> bool:
        return any(
            re.search(r"\.kind\(|\bkind:[\w\"]", module.text) for module in self.index.modules.values()
        )

    @cached_property
    def op_parameters(self) -> dict[str, list[ast.arg]]:
        found: dict[str, list[ast.arg]] = {}
        for op in self.sites.get("op", ()):
            for one in parameters(op.decorated.args) if op.decorated else ():
                found.setdefault(one.arg, []).append(one)
        return found

    @cached_property
    def assets_by_name(self) -> dict[str, set[Unit]]:
        return self._by_name(ValueKind.ASSET)

    @cached_property
    def externals_by_name(self) -> dict[str, set[Unit]]:
        return self._by_name(ValueKind.EXTERNAL_ASSET)

    def _by_name(self, kind: ValueKind) -> dict[str, set[Unit]]:
        found: dict[str, set[Unit]] = {}
        for unit in self.units:
            for entry in unit.entries:
                if entry.kind is kind:
                    found.setdefault(entry.name, set()).add(unit)
        return found

    def constant(self, node: ast.expr | None, depth: int = 0) -> Any:
        """The one literal value that an expression has, or `...` if that cannot be told."""
        values = self.index.values(node) if node else []
        if depth > 3 or len(values) != 1 or not isinstance(value := values[0], ast.expr):
            return ...
        if isinstance(value, ast.List | ast.Tuple | ast.Set):
            items = [self.constant(item, depth + 1) for item in value.elts]
            return ... if ... in items else items
        if isinstance(value, ast.Constant):  # `literal_eval` leaves garbage that only the collector frees
            return value.value
        try:
            return ast.literal_eval(value)
        except (ValueError, TypeError):
            return ...


@dataclass
class Site:
    project: DagsterProject
    unit: Unit
    symbol: Symbol
    node: ast.expr
    """The name with its members: all of `dg.AssetSelection.all`."""
    is_aliased: bool = False
    """The name is a variable of the project's, which is ported where it is assigned."""

    @property
    def index(self) -> Index:
        return self.project.index

    @property
    def edits(self) -> Edits:
        return self.unit.edits

    @property
    def member(self) -> str | None:
        return self.symbol.members[0] if self.symbol.members else None

    @property
    def name_node(self) -> ast.expr:
        """The name without its members."""
        node = self.node
        for _ in self.symbol.members:
            node = getattr(node, "value", node)
        return node

    @cached_property
    def call(self) -> ast.Call | None:
        parent = self.index.parent(self.node)
        return parent if isinstance(parent, ast.Call) and parent.func is self.node else None

    @property
    def whole(self) -> ast.expr:
        return self.call or self.node

    @property
    def decorated(self) -> Function | None:
        parent = self.index.parent(self.whole)
        return parent if isinstance(parent, Function) and self.whole in parent.decorator_list else None

    @property
    def alias(self) -> Binding | None:
        """The `AC` of `AC = dg.AutomationCondition`, if it is used only for its members and as a type."""
        statement = self.index.parent(self.node)
        if self.member or self.symbol.name not in _ALIASED or not isinstance(statement, ast.Assign):
            return None
        binding = self.index.binding(statement.targets[0]) if len(statement.targets) == 1 else None
        if binding is None or len(binding.rivals) != 1:
            return None
        uses = (replace(self, node=use) for use in self.index.uses(binding))
        is_plain = all(
            isinstance(self.index.parent(use.node), ast.Attribute) or use.is_annotation for use in uses
        )
        return binding if is_plain else None

    @property
    def is_annotation(self) -> bool:
        node, parent = self.node, self.index.parent(self.node)
        while isinstance(parent, ast.expr) and not isinstance(parent, ast.Call):
            node, parent = parent, self.index.parent(parent)
        if isinstance(parent, ast.Assign | ast.AnnAssign) and node is parent.value:
            return isinstance(node, ast.BinOp | ast.Subscript) and self._is_type_alias(parent)
        return node is getattr(parent, "annotation", None) or node is getattr(parent, "returns", None)

    def _is_type_alias(self, statement: ast.Assign | ast.AnnAssign) -> bool:
        """Whether a variable is used in annotations, and nowhere else."""
        target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
        uses = self.index.uses(binding) if (binding := self.index.binding(target)) else ()
        holders = (self.index.enclosing(use, (ast.arg, ast.stmt)) for use in uses)
        return bool(uses) and all(
            not isinstance(holder, ast.Assign) and replace(self, node=use).is_annotation
            for use, holder in zip(uses, holders, strict=True)
            if holder is not statement
        )

    def swap(self, pieces: Iterable[Piece], makes: ValueKind | None = ValueKind.OTHER) -> None:
        """Write another name. `makes` is None if Dagster code could use the result as it is."""
        if not self.is_aliased:
            self.edits.replace(self.name_node, *pieces)
        if makes and not self.is_annotation:
            self.unit.makes.add(makes)

    def claim(self, node: ast.AST) -> None:
        self.project.claimed.update(ast.walk(node))

    def report(self, rule: Rule, message: str, node: ast.AST | None = None) -> None:
        self.unit.findings.append(rule.finding(message, self.unit.module.location(node or self.node)))

    def require(self, *requirements: str) -> None:
        """Add packages, such as `boto3` or `rivers[dbt]`, to the project's dependencies if this is ported."""
        self.unit.requirements += requirements

    def arguments(self, positional: str = "", keywords: str = "") -> "Arguments":
        """The call's arguments, of which only these are supported. A bare decorator has none."""
        if self.call is None and self.decorated is None:
            raise Unsupported(f"{self.symbol.name} is used without being called")
        return Arguments(self, positional.split(), keywords.split())

    def add_decorator(self, *pieces: Piece) -> None:
        """Put another decorator under this one, and under any that were added before."""
        function = self.require_function()
        below = function.decorator_list[1] if function.decorator_list[1:] else function
        self.edits.insert_line(below.lineno, "@", *pieces)

    def require_annotation(self) -> None:
        if not self.is_annotation:
            raise Unsupported(f"{self.symbol.name} is used as more than an annotation")

    def require_function(self, above: int = 0) -> Function:
        """The decorated function. `above` is the number of decorators that may come before this one."""
        function = self.decorated
        if function is None or function.decorator_list[above] is not self.whole:
            advice = f"Write @{self.symbol.name} as the topmost decorator of a function."
            raise Unsupported(
                f"{self.symbol.name} is not used as a function's first decorator", advice=advice
            )
        return function


class Arguments(Mapping[str, ast.expr]):
    def __init__(self, site: Site, positional: list[str], keywords: Collection[str]) -> None:
        self._site, self._call = site, site.call
        self._nodes: dict[str, ast.expr | ast.keyword] = {}
        self.spread: list[ast.keyword] = []
        name = site.symbol.name
        for number, argument in enumerate(self._call.args if self._call else ()):
            if isinstance(argument, ast.Starred) or number >= len(positional):
                raise Unsupported(f"the positional arguments of {name} are not understood", argument)
            self._nodes[positional[number]] = argument
        for keyword in self._call.keywords if self._call else ():
            if (keyword.arg or "**") not in (*positional, *keywords):
                if keyword.arg is None:
                    advice = "Write the keywords out in the call."
                    raise Unsupported(f"{name} is given its keywords by **", keyword, advice)
                advice = f"If you can do without {keyword.arg}=, delete it and run migrate again."
                raise Unsupported(f"{name}({keyword.arg}=) has no equivalent in rivers", keyword, advice)
            if keyword.arg:
                self._nodes[keyword.arg] = keyword
            else:
                self.spread.append(keyword)

    def __getitem__(self, name: str) -> ast.expr:
        node = self._nodes[name]
        return node.value if isinstance(node, ast.keyword) else node

    def __iter__(self) -> Any:
        return iter(self._nodes)

    def __len__(self) -> int:
        return len(self._nodes)

    def drop_labels(self, *names: str) -> None:
        """Leave out the keywords that only Dagster's UI showed."""
        for name in (name for name in names if name in self):
            if self[name].lineno != self[name].end_lineno and "#" in self._site.unit.module.source(
                self[name]
            ):
                advice = f"Delete {name}=, which only Dagster's UI shows, and run migrate again."
                raise Unsupported(
                    f"{self._site.symbol.name}({name}=) has no equivalent in rivers", None, advice
                )
            self._site.claim(self[name])
            self._site.report(LABEL_DROPPED, f"rivers has no place for {name}= here.", self[name])
            self.take(name)
            del self._nodes[name]

    def piece(self, name: str) -> Piece:
        return self._site.edits.value_of(self._nodes[name])

    def take(self, name: str) -> Piece:
        """Drop an argument, and return its value to be written elsewhere."""
        assert self._call
        self._site.edits.arguments(self._call, remove=[self._nodes[name]])
        return self.piece(name)

    def rename(self, name: str, new: str) -> None:
        if isinstance(node := self._nodes.get(name), ast.keyword):
            if name != new:
                self._site.edits.rename(node, new)
        elif node:
            self._site.edits.wrap(node, [f"{new}="], [])

    def modernize(self, **former: str) -> None:
        """Give each of these keywords the name that has taken its place."""
        for old, new in former.items():
            if old in self and new in self:
                raise Unsupported(f"{self._site.symbol.name} is given both {old}= and {new}=", self[old])
            self.rename(old, new)

    def replace(self, name: str, new: str, *pieces: Piece) -> None:
        """Write `new=pieces` where the argument is."""
        self._site.edits.replace(self._nodes[name], f"{new}=", *pieces)

    def add(self, *pieces: Piece) -> None:
        if self._call:
            self._site.edits.arguments(self._call, add=[pieces])
        else:
            self._site.edits.wrap(self._site.node, [], ["(", *pieces, ")"])


Handler = Callable[[Site], None]


@dataclass(frozen=True)
class Rewrite:
    """One rule. Its page in the docs shows what it makes of `example`."""

    title: str
    summary: str
    example: str
    handlers: dict[str, Handler] = field(default_factory=dict)

    def handles(self, *names: str) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.handlers.update(dict.fromkeys(names, handler))
            return handler

        return register
