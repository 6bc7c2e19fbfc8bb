"""Turning recorded edits into a module's new text."""

import ast
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter
from typing import NamedTuple

from rivers_codemods.edits.imports import Imports
from rivers_codemods.edits.pieces import ArgumentChange, Edits, Imported, Layer, Piece
from rivers_codemods.index import Index, Module
from rivers_codemods.index.module import Span


def apply(index: Index, module: Module, edits: Iterable[Edits], prune: Callable[[str], bool]) -> str:
    """The edited text. An import that lost its last use goes too, if `prune` accepts its dotted name."""
    return _apply(index, module, list(edits), prune, frozenset())


def _apply(
    index: Index, module: Module, edits: list[Edits], prune: Callable[[str], bool], vacant: frozenset[str]
) -> str:
    imports = Imports(index, module, vacant)
    renderer = _Renderer(module, imports)
    for batch in edits:
        renderer.add(batch)
    text = renderer.run()
    if not vacant and (vacant := imports.vacated(renderer.copied, prune)):
        return _apply(index, module, edits, prune, vacant)
    if imports.update(tidying := Edits(module), renderer.copied, prune):
        renderer.add(tidying)
        text = renderer.run()
    return text


_START = itemgetter(0)


class _Edit(NamedTuple):
    start: int
    end: int
    layer: Layer
    content: Sequence[Piece] | ast.Call


class _Renderer:
    def __init__(self, module: Module, imports: Imports) -> None:
        self.module = module
        self.imports = imports
        self.copied: list[Span] = []
        """The stretches of the old text that are in the new."""
        self._edits: list[_Edit] = []
        self._calls: dict[ast.Call, ArgumentChange] = {}
        self._rendered_calls: dict[ast.Call, str] = {}
        self._active: set[int] = set()
        self._position = 0

    def add(self, edits: Edits) -> None:
        for splice in edits.splices:
            self._edits.append(_Edit(*splice.span, splice.layer, splice.pieces))
        for call, change in edits.calls.items():
            if call not in self._calls:
                self._edits.append(_Edit(*self.module.span(call), Layer.ARGUMENTS, call))
            merged = self._calls.setdefault(call, ArgumentChange())
            merged.remove += change.remove
            merged.add += change.add
            merged.first = change.first or merged.first

    def run(self) -> str:
        # Insertions come first and in the order made; otherwise an edit comes before those inside it.
        self._edits.sort(key=lambda edit: (edit.start, edit.end != edit.start, -edit.end, -edit.layer))
        return self._span((0, len(self.module.text)))

    def _span(self, span: Span) -> str:
        position, end = span
        whole = span == (0, len(self.module.text))
        parts = []
        number = bisect_left(self._edits, position, key=_START)
        while number < len(self._edits) and (edit := self._edits[number]).start <= end:
            on_edge = edit.start == edit.end and edit.start in span and not whole
            if position <= edit.start and edit.end <= end and number not in self._active and not on_edge:
                parts.append(self._copy(position, edit.start))
                self._active.add(number)
                self._position = edit.start
                content = edit.content
                parts.append(self._call(content) if isinstance(content, ast.Call) else self._pieces(content))
                self._active.remove(number)
                position = edit.end
            number += 1
        parts.append(self._copy(position, end))
        return "".join(parts)

    def _copy(self, start: int, end: int) -> str:
        if start < end:
            self.copied.append((start, end))
        return self.module.text[start:end]

    def _pieces(self, pieces: Sequence[Piece]) -> str:
        return "".join(map(self._piece, pieces))

    def _piece(self, piece: Piece) -> str:
        if isinstance(piece, str):
            return piece
        if isinstance(piece, tuple):
            return self._span(piece)
        return (
            self.imports.spell(piece, self._position)
            if isinstance(piece, Imported)
            else self._span(self.module.span(piece))
        )

    def _call(self, call: ast.Call) -> str:
        from rivers_codemods.edits.arguments import rewrite  # libcst is slow to import

        if call not in self._rendered_calls:
            change = self._calls[call]
            dropped = {self.module.span(argument) for argument in change.remove}
            self._rendered_calls[call] = rewrite(
                self.module,
                call,
                self._pieces(change.first),
                change.remove,
                [self._pieces(pieces) for pieces in change.add],
                lambda span: "" if span in dropped else self._span(span),
            )
        return self._rendered_calls[call]
