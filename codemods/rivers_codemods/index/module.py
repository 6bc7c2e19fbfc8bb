"""One source file: its text, its tree, and the way from one to the other."""

import ast
import warnings
from array import array
from functools import cached_property, lru_cache
from itertools import accumulate
from pathlib import Path
from symtable import symtable
from typing import Any

from rivers_codemods.index.nodes import compact
from rivers_dagster.findings import Location

Span = tuple[int, int]


def parse(text: str) -> ast.Module:
    """Syntax that is newer than the running Python is read with libcst's help."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(text)
        except SyntaxError:
            from rivers_codemods.index.newer_syntax import parse_newer  # libcst is slow to import

            if tree := parse_newer(text):
                return tree
            raise


def check_syntax(text: str) -> None:
    """Raises what `parse` would. A symbol table is made without building Python's nodes, so it is quicker."""
    try:
        with warnings.catch_warnings(action="ignore"):
            symtable(text, "<port>", "exec")
    except SyntaxError:
        parse(text)


@lru_cache(maxsize=4)
def _lines(text: str) -> list[str]:
    """Kept only for the files at hand."""
    return text.split("\n")


class Module:
    def __init__(self, path: Path, text: str) -> None:
        """Raises `SyntaxError` if the text does not parse."""
        self.path = path
        self.text = text
        self._mentions: dict[str, bool] = {}
        try:
            self.tree = compact(parse(text))
        except (RecursionError, MemoryError):
            raise SyntaxError("the code is nested too deeply") from None
        except ValueError as error:
            raise SyntaxError(str(error)) from None

    @property
    def lines(self) -> list[str]:
        return _lines(self.text)

    @cached_property
    def _line_starts(self) -> "array[int]":
        return array("I", accumulate((len(line) + 1 for line in self.lines), initial=0))

    def offset(self, line: int, column: int = 0) -> int:
        """The index in `text` of a position in the tree, whose columns count UTF-8 bytes."""
        if column and not self.text.isascii() and not (text := self.lines[line - 1]).isascii():
            column = len(text.encode()[:column].decode(errors="ignore"))
        return self._line_starts[line - 1] + column

    def span(self, node: Any) -> Span:
        if self.text.isascii():
            starts = self._line_starts
            return starts[node.lineno - 1] + node.col_offset, starts[
                node.end_lineno - 1
            ] + node.end_col_offset
        return self.offset(node.lineno, node.col_offset), self.offset(node.end_lineno, node.end_col_offset)

    def mentions(self, word: str) -> bool:
        if word not in self._mentions:
            self._mentions[word] = word in self.text
        return self._mentions[word]

    def source(self, node: ast.AST) -> str:
        start, end = self.span(node)
        return self.text[start:end]

    def location(self, node: Any) -> Location:
        return Location(str(self.path), node.lineno)

    def first_line(self, statement: ast.stmt) -> int:
        """Where a statement starts, its decorators included."""
        decorators = getattr(statement, "decorator_list", None)
        line: int = decorators[0].lineno if decorators else statement.lineno
        while decorators and line > 1 and not self.lines[line - 1].lstrip().startswith("@"):
            line -= 1
        return line

    def indent(self, line: int) -> str:
        text = self.lines[line - 1]
        return text[: len(text) - len(text.lstrip(" \t"))]

    @cached_property
    def indent_step(self) -> str:
        """One level of indentation, as this file writes it."""
        blocks = (getattr(statement, "body", None) for statement in self.tree.body)
        return next(filter(None, (self.indent(block[0].lineno) for block in blocks if block)), "    ")
