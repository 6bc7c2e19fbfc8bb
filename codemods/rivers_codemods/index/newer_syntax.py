"""Parsing syntax that is newer than the running Python.

libcst finds each newer construct, which is then overwritten with older syntax of the same length. So every
node of the resulting tree has its true position in the original text.
"""

import ast
import re
from collections.abc import Iterator
from itertools import accumulate

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

_Interpolated = cst.FormattedString | cst.TemplatedString
_Field = cst.FormattedStringExpression | cst.TemplatedStringExpression
_Text = cst.FormattedStringText | cst.TemplatedStringText
_ENGINE_IMPORT = re.compile(r"^\s*(?:from|import) (?:dagster|rivers)(?:[^(\n]*\([^)]*|.*)", re.MULTILINE)


def parse_newer(text: str) -> ast.Module | None:
    """None if libcst cannot read the text either."""
    try:
        wrapper = MetadataWrapper(cst.parse_module(text), unsafe_skip_copy=True)
        if wrapper.module.code != text:  # its positions would be wrong
            return None
        older = _Downgrade(text, wrapper)
        return older.restore_strings(ast.parse(older.run()))
    except (cst.ParserSyntaxError, cst.CSTValidationError, SyntaxError):
        return None


class _Downgrade:
    def __init__(self, text: str, wrapper: MetadataWrapper) -> None:
        self._text, self._module = text, wrapper.module
        self._positions = wrapper.resolve(PositionProvider)
        self._line_starts = list(accumulate((len(line) + 1 for line in text.split("\n")), initial=0))
        self._characters = list(text)
        self._strings: dict[tuple[int, int], list[str | None]] = {}
        """The parts of each f-string that became a list, by its position. None stands for a field."""

    def run(self) -> str:
        self._visit(self._module)
        return "".join(self._characters)

    def _span(self, node: cst.CSTNode) -> tuple[int, int]:
        start, end = self._positions[node].start, self._positions[node].end
        return self._line_starts[start.line - 1] + start.column, self._line_starts[end.line - 1] + end.column

    def _blank(self, start: int, end: int) -> None:
        """`ast` counts columns in bytes, so a character becomes as many spaces as it has bytes."""
        for at in range(start, end):
            if self._text[at] != "\n":
                self._characters[at] = " " * len(self._text[at].encode())

    def _visit(self, node: cst.CSTNode) -> None:
        if isinstance(node, _Interpolated | cst.ConcatenatedString):
            self._string(node)
            return
        if isinstance(node, cst.TypeAlias):
            self._alias(node)
        elif isinstance(node, cst.FunctionDef | cst.ClassDef) and node.type_parameters:
            self._type_parameters(node.type_parameters)
        elif isinstance(node, cst.ExceptHandler | cst.ExceptStarHandler) and isinstance(node.type, cst.Tuple):
            for element in node.type.elements[:-1] if not node.type.lpar else ():
                self._characters[self._span(element.comma)[0]] = "|"  # type: ignore[arg-type]
        for child in node.children:
            if not isinstance(child, cst.TypeParameters):
                self._visit(child)

    def _alias(self, node: cst.TypeAlias) -> None:
        """`type Rows[T] = ...` becomes `(    Rows  ) = ...`, and `type Rows = ...` an assignment too."""
        start, (name_start, name_end) = self._span(node)[0], self._span(node.name)
        end = self._span(node.type_parameters.rbracket)[1] if node.type_parameters else name_end
        self._blank(start, name_start)
        if node.type_parameters:
            self._blank(name_end, end)
            self._characters[start], self._characters[end - 1] = "(", ")"
        else:
            name = node.name.value
            self._blank(name_start, name_end)
            self._characters[start : start + len(name)] = name

    def _type_parameters(self, parameters: cst.TypeParameters) -> None:
        """They are blanked, and their opening bracket opens the list of arguments or bases."""
        start, end = self._span(parameters.lbracket)[0], self._span(parameters.rbracket)[1]
        imported = " ".join(_ENGINE_IMPORT.findall(self._text))
        if set(re.findall(r"\w+", self._text[start:end])) & set(re.findall(r"\w+", imported)):
            raise SyntaxError("a type parameter's bound would not be ported")
        self._blank(start, end)
        self._characters[start] = "("
        following = end + len(self._text[end:]) - len(self._text[end:].lstrip(" \t"))
        if self._text[following] == "(":
            self._characters[following] = " "
        else:
            self._characters[end - 1] = ")"

    def _string(self, node: _Interpolated | cst.ConcatenatedString) -> None:
        """`f"a{x!r}b{y}"` becomes `[   x,    y,]`, unless this Python can read it."""
        start, end = self._span(node)
        try:
            ast.parse(f"({self._text[start:end]})")
        except SyntaxError:
            parts = list(_parts(node))
        else:
            return
        self._blank(start, end)
        for field in (part for part in parts if not isinstance(part, str)):
            first, last = self._span(field.expression)
            for bracket in field.expression.lpar[:1]:
                first, last = self._span(bracket)[0], self._span(field.expression.rpar[-1])[1]
            self._characters[first:last] = self._text[first:last]
            self._characters[len(self._text) - len(self._text[last:].lstrip("\n"))] = ","
            self._visit(field.expression)
        self._characters[start], self._characters[end - 1] = "[", "]"
        line = self._positions[node].start.line
        column = len(self._text[self._line_starts[line - 1] : start].encode())
        self._strings[line, column] = [part if isinstance(part, str) else None for part in parts]

    def restore_strings(self, tree: ast.Module) -> ast.Module:
        strings = self._strings

        class Restore(ast.NodeTransformer):
            def visit_List(self, node: ast.List) -> ast.AST:
                self.generic_visit(node)
                if (parts := strings.get((node.lineno, node.col_offset))) is None:
                    return node
                fields = iter(node.elts)
                values = (
                    ast.FormattedValue(next(fields), -1, None) if one is None else ast.Constant(one, None)
                    for one in parts
                )
                placed: list[ast.expr] = [ast.copy_location(value, node) for value in values]
                return ast.copy_location(ast.JoinedStr(placed), node)

        restored: ast.Module = Restore().visit(tree)
        return restored


def _parts(node: cst.CSTNode) -> Iterator[str | _Field]:
    if isinstance(node, cst.ConcatenatedString):
        yield from _parts(node.left)
        yield from _parts(node.right)
    elif isinstance(node, _Interpolated):
        for part in node.parts:
            yield from _parts(part)
    elif isinstance(node, _Field):
        yield node
        for part in node.format_spec or ():
            yield from (one for one in _parts(part) if not isinstance(one, str))
    elif isinstance(node, _Text):
        yield node.value.replace("{{", "{").replace("}}", "}")
    elif isinstance(node, cst.SimpleString):
        yield node.raw_value
