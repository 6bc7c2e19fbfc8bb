"""Edits as rules record them. Nothing is rendered until it is known which of them are wanted."""

import ast
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from rivers_codemods.index.module import Module, Span
from rivers_codemods.index.nodes import parent_of


@dataclass(frozen=True, slots=True)
class Imported:
    """A name that the edited module must import: `import module as alias`, or `from module import name`."""

    module: str
    name: str | None = None
    alias: str | None = None

    @property
    def dotted(self) -> str:
        return f"{self.module}.{self.name}" if self.name else self.module


Piece = str | ast.AST | Span | Imported
"""Text, a node or stretch of the module rendered with its own edits, or an imported name."""


class Layer(IntEnum):
    """Edits to one node apply from the lowest layer up, in whatever order the rules made them."""

    ARGUMENTS = 0
    REPLACE = 1
    WRAP = 2


@dataclass(slots=True)
class Splice:
    span: Span
    pieces: Sequence[Piece]
    layer: Layer


@dataclass(slots=True)
class ArgumentChange:
    remove: list[ast.AST] = field(default_factory=list)
    add: list[Sequence[Piece]] = field(default_factory=list)
    first: Sequence[Piece] = ()


class Edits:
    __slots__ = ("calls", "module", "splices")

    def __init__(self, module: Module) -> None:
        self.module = module
        self.splices: list[Splice] = []
        self.calls: dict[ast.Call, ArgumentChange] = {}

    def __bool__(self) -> bool:
        return bool(self.splices or self.calls)

    def replace(self, node: ast.AST, *pieces: Piece) -> None:
        self.replace_span(self.module.span(node), *pieces)

    def replace_span(self, span: Span, *pieces: Piece) -> None:
        self.splices.append(Splice(span, pieces, Layer.REPLACE))

    def wrap(self, node: ast.AST, before: Iterable[Piece], after: Iterable[Piece] = (")",)) -> None:
        self.splices.append(Splice(self.module.span(node), (*before, node, *after), Layer.WRAP))

    def override(self, node: ast.AST, *pieces: Piece) -> None:
        """Replace a node whatever other edits it has."""
        self.splices.append(Splice(self.module.span(node), pieces, Layer.WRAP))

    def forget(self, node: ast.AST) -> None:
        """Take back the edits inside a node that is no longer written."""
        start, end = self.module.span(node)
        self.splices = [one for one in self.splices if not start <= one.span[0] <= one.span[1] <= end]

    def rename(self, node: ast.keyword | ast.arg | ast.Attribute, name: str) -> None:
        """Change a keyword's, parameter's or attribute's name alone."""
        start, end = self.module.span(node)
        if isinstance(node, ast.Attribute):
            self.replace_span((end - len(node.attr), end), name)
        else:
            self.replace_span((start, start + len(node.arg or "")), name)

    def arguments(
        self, call: ast.Call, remove: Iterable[ast.AST] = (), add: Iterable[Sequence[Piece] | str] = ()
    ) -> None:
        """Drop arguments and append others, keeping the call's comments and layout."""
        removed, added = list(remove), [(one,) if isinstance(one, str) else one for one in add]
        if removed or added:
            change = self.calls.setdefault(call, ArgumentChange())
            change.remove += removed
            change.add += added

    def prepend_argument(self, call: ast.Call, *pieces: Piece) -> None:
        self.calls.setdefault(call, ArgumentChange()).first = pieces

    def drop_empty_brackets(self, decorator: ast.Call | None) -> None:
        """Write a decorator bare if all of its arguments are dropped."""
        change = self.calls.get(decorator) if decorator else None
        if decorator is None or change is None or change.add or change.first:
            return
        is_empty = len(change.remove) == len(decorator.args) + len(decorator.keywords)
        if is_empty and "#" not in self.module.source(decorator):
            self.replace(decorator, decorator.func)

    def value_of(self, argument: ast.keyword | ast.expr) -> Piece:
        """An argument's value, with any brackets around it and the comments in those."""
        if not isinstance(argument, ast.keyword):
            return argument
        start, end = self.module.span(argument)
        if end == self.module.span(argument.value)[1]:
            return argument.value
        return self.module.text.index("(", start), end

    def remove_lines(self, node: ast.stmt | ast.expr) -> None:
        """Drop the lines of a statement or decorator, but for their comments."""
        module, last = self.module, node.end_lineno or 0
        rest = module.text[module.span(node)[1] : module.offset(last + 1)].strip()
        span = module.offset(node.lineno), module.offset(last + 1)
        self.replace_span(span, f"{module.indent(node.lineno)}{rest}\n" if rest else "")

    def remove_statement(self, statement: ast.stmt) -> None:
        """A block's first statement, and one that shares its line, becomes `pass`."""
        block, (start, end) = parent_of(statement), self.module.span(statement)
        is_first = not isinstance(block, ast.Module) and any(
            getattr(block, name, [])[:1] == [statement] for name in ("body", "orelse", "finalbody")
        )
        before = self.module.text[self.module.offset(statement.lineno) : start]
        if is_first or before.strip() or self.module.text[end:].lstrip(" ").startswith(";"):
            self.replace(statement, "pass")
        else:
            self.remove_lines(statement)

    def insert_before(self, statement: ast.stmt, *pieces: Piece) -> None:
        """Add a line above a statement and its decorators."""
        self.insert_line(self.module.first_line(statement), *pieces)

    def insert_line(self, line: int, *pieces: Piece) -> None:
        """Add a line above line number `line`, indented as that is."""
        start = self.module.offset(line)
        self.replace_span((start, start), self.module.indent(line), *pieces, "\n")


def literal(text: str) -> str:
    """Source for a string, in double quotes."""
    return json.dumps(text, ensure_ascii=False) if text.isprintable() else repr(text)
