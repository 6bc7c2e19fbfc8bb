"""A call of a rivers class or function, with its arguments by name."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rivers_codemods.edits import Piece, literal
from rivers_codemods.index import Function
from rivers_codemods.to_dagster.porter import NOT_PORTED, OPTION_DROPPED, Porter


@dataclass(slots=True)
class Argument:
    name: str
    value: ast.expr
    holder: ast.expr
    """The call that has it, or the dict that is spread into that call."""
    node: ast.AST
    """Its keyword, its key in a dict, or the value itself if it is positional."""
    new_name: str | None = None
    is_dropped: bool = False


class Call:
    """Use it in a `with` block. On the way out, the arguments are renamed, dropped and added."""

    def __init__(
        self,
        porter: Porter,
        reference: ast.expr,
        positional: Sequence[str] = (),
        kept: int = 0,
        is_opaque: bool = False,
    ) -> None:
        """The first `kept` positional arguments stay so. Any others become keywords.

        With `is_opaque`, the arguments are not read.
        """
        self.porter = porter
        self.reference = reference
        parent = porter.index.parent(reference)
        self.call = parent if isinstance(parent, ast.Call) and parent.func is reference else None
        self.node: ast.expr = self.call or reference
        self._kept = positional[:kept]
        self.has_unknown = False
        self.added: list[Sequence[Piece]] = []
        self._arguments = (
            {each.name: each for each in self._read(self.call, positional)}
            if self.call and not is_opaque
            else {}
        )

    def __enter__(self) -> "Call":
        return self

    def __exit__(self, *_: object) -> None:
        for each in self._arguments.values():
            if each.holder is self.call or self.porter.claim(each.node):
                self._write(each)
        if self.call:
            self.porter.edits(self.call).arguments(self.call, add=self.added)
        elif self.added:
            pieces = [piece for added in self.added for piece in (", ", *added)][1:]
            self.porter.edits(self.reference).wrap(self.reference, (), ("(", *pieces, ")"))

    def get(self, name: str) -> ast.expr | None:
        """The argument's value, unless it is absent or a literal None."""
        found = self._arguments.get(name)
        is_none = found and isinstance(found.value, ast.Constant) and found.value.value is None
        return None if found is None or found.is_dropped or is_none else found.value

    def has(self, name: str) -> bool:
        return name in self._arguments

    def become(self, *pieces: Piece) -> None:
        self.porter.replace(self.reference, *pieces)

    def rename(self, name: str, new_name: str) -> ast.expr | None:
        if name in self._arguments:
            self._arguments[name].new_name = new_name
        return self.get(name)

    def remove(self, name: str) -> ast.expr | None:
        """Take out an argument whose meaning is kept in some other way."""
        value = self.get(name)
        if name in self._arguments:
            self._arguments[name].is_dropped = True
        return value

    def drop(self, name: str, advice: str) -> None:
        """Take out an argument whose meaning is lost, and say so."""
        if value := self.remove(name):
            self.porter.mark_handled(value)
            self.porter.report(
                OPTION_DROPPED, value, f"`{name}={self.porter.source(value)}` was removed. {advice}"
            )

    def add(self, *pieces: Piece) -> None:
        self.added.append(pieces)

    @property
    def function(self) -> Function | None:
        """The function that this decorates, or is given."""
        index = self.porter.index
        above = index.parent(self.node)
        if isinstance(above, Function) and self.node in above.decorator_list:
            return above
        applied = (
            above.args[0] if isinstance(above, ast.Call) and above.func is self.node and above.args else None
        )
        given = applied or self.get("wraps")
        while isinstance(given, ast.Call) and given.args and self.porter.callee(given):
            given = given.args[0]
        binding = index.binding(given)
        return binding.node if binding and isinstance(binding.node, Function) else None

    @property
    def whole(self) -> ast.AST:
        """The whole definition: the decorated function, or the call."""
        above = self.porter.index.parent(self.node)
        return above if isinstance(above, Function) and self.node in above.decorator_list else self.node

    def define(self, kind: str) -> None:
        self.porter.define(self.title(), kind, self.whole)
        if self.function is None:
            self.porter.decorators.add(self.whole)

    def title(self) -> str:
        """The definition's name, or the code that computes it."""
        if name := self.get("name"):
            return text_of(self.porter, name) or self.porter.source(name)
        statement = self.porter.statement_of(self.node)
        if function := self.function:
            return function.name
        return self.porter.source(
            statement.targets[0] if isinstance(statement, ast.Assign) else self.reference
        )

    def _read(self, call: ast.Call, positional: Sequence[str]) -> Iterator[Argument]:
        for name, value in zip(positional, call.args, strict=False):
            if isinstance(value, ast.Starred):
                self._unknown(value)
                break
            yield Argument(name, value, call, value)
        for keyword in call.keywords:
            if keyword.arg:
                yield Argument(keyword.arg, keyword.value, call, keyword)
            else:
                yield from self._spread(keyword.value)

    def _spread(self, value: ast.expr) -> Iterator[Argument]:
        origin, *others = self.porter.index.values(value)
        is_editable = self.porter.index.module_of(origin) in self.porter.modules
        entries = list(_entries(origin)) if is_editable and not others else []
        if not entries and (others or not isinstance(origin, ast.Dict) or origin.keys):
            self._unknown(value)
        yield from entries

    def _unknown(self, value: ast.expr) -> None:
        self.has_unknown = True
        message = (
            f"The arguments in `{self.porter.source(value)}` cannot be seen from here. "
            "Give them Dagster's names and forms, or write them out and port again."
        )
        self.porter.report(NOT_PORTED, value, message)

    def _write(self, argument: Argument) -> None:
        edits, node, holder = self.porter.edits(argument.holder), argument.node, argument.holder
        if argument.is_dropped and isinstance(holder, ast.Call):
            edits.arguments(holder, remove=[node])
        elif argument.is_dropped:
            start, end = edits.module.span(node)[0], edits.module.span(argument.value)[1]
            rest = edits.module.text[end:].lstrip(" ")
            edits.replace_span((start, len(edits.module.text) - len(rest.removeprefix(",").lstrip(" "))))
        elif node is argument.value and isinstance(holder, ast.Call):
            if argument.name not in self._kept:
                edits.arguments(holder, remove=[node], add=[(f"{argument.new_name or argument.name}=", node)])
        elif argument.new_name and isinstance(node, ast.keyword):
            edits.rename(node, argument.new_name)
        elif argument.new_name:
            edits.replace(node, literal(argument.new_name))


def _entries(origin: ast.AST) -> Iterator[Argument]:
    """The entries of a `{...}` or `dict(...)` literal. Nothing if any key is computed."""
    if isinstance(origin, ast.Dict) and all(isinstance(key, ast.Constant) for key in origin.keys):
        for key, value in zip(origin.keys, origin.values, strict=True):
            assert isinstance(key, ast.Constant)
            yield Argument(str(key.value), value, origin, key)
    elif isinstance(origin, ast.Call) and getattr(origin.func, "id", None) == "dict" and not origin.args:
        entries = [Argument(each.arg or "", each.value, origin, each) for each in origin.keywords]
        yield from entries if all(entry.name for entry in entries) else ()


def entries_of(porter: Porter, node: ast.expr) -> dict[str, ast.expr]:
    """The entries of a dict, as far as the source shows them."""
    found: dict[str, ast.expr] = {}
    for origin in porter.index.values(node):
        if isinstance(origin, ast.Dict):
            for key, value in zip(origin.keys, origin.values, strict=True):
                found |= {text_of(porter, key) or "": value} if key else entries_of(porter, value)
        elif isinstance(origin, ast.BinOp):
            found |= entries_of(porter, origin.left) | entries_of(porter, origin.right)
        else:
            found |= {entry.name: entry.value for entry in _entries(origin)}
    return found


def text_of(porter: Porter, node: ast.expr | None) -> str | None:
    """The expression's value, if it is a constant string."""
    values = porter.index.values(node) if node else []
    only = values[0] if len(values) == 1 else None
    return only.value if isinstance(only, ast.Constant) and isinstance(only.value, str) else None


def written_text(node: ast.AST | None) -> str | None:
    """The string, if the expression is a string literal."""
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def written_texts(node: ast.AST | None) -> list[str] | None:
    """The strings, if the expression is a list of string literals."""
    if not isinstance(node, ast.List | ast.Tuple):
        return None
    texts = [text for text in map(written_text, node.elts) if text is not None]
    return texts if len(texts) == len(node.elts) else None


def rebracket(porter: Porter, node: ast.List | ast.ListComp, brackets: str = "{}") -> None:
    """Turn a list into a set or a dict, with its layout and comments."""
    edits = porter.edits(node)
    start, end = edits.module.span(node)
    edits.replace_span((start, start + 1), brackets[0])
    edits.replace_span((end - 1, end), brackets[1])
