"""Render a module's edits, and cut out the new lines of each for a person to paste."""

import ast
import re

from rivers_codemods.edits import Edits, apply
from rivers_codemods.index import Index
from rivers_codemods.index.module import Span
from rivers_dagster.cadence.origins import SourceEdit

# Python source cannot hold a NUL, so it can mark where each edit begins and ends.
_MARK = re.compile(r"\0\d+[<>]")


def render(index: Index, edits: Edits) -> tuple[str, dict[Span, SourceEdit]]:
    """The module's new text, and the lines that take the place of each replaced span."""
    module, marked = edits.module, Edits(edits.module)
    for number, splice in enumerate(edits.splices):
        marked.replace_span(splice.span, f"\0{number}<", *splice.pieces, f"\0{number}>")
    text = apply(index, module, [marked], prune=lambda _: False)
    clean, places = _MARK.sub("", text), {match[0]: match.start() for match in _MARK.finditer(text)}
    known = _imports(module.tree)
    added = [each for each in _imports(ast.parse(clean)) if each not in known]
    snippets = {}
    for number, splice in enumerate(edits.splices):
        start, end = text.rfind("\n", 0, places[f"\0{number}<"]) + 1, text.find("\n", places[f"\0{number}>"])
        code = _MARK.sub("", text[start : end if end >= 0 else None])
        first, last = (module.text.count("\n", 0, position) + 1 for position in splice.span)
        needed = [each for each in added if each.split()[-1] in re.findall(r"\w+", code)]
        snippets[splice.span] = SourceEdit(module.path, first, last, code, "\n".join(needed))
    return clean, snippets


def _imports(tree: ast.Module) -> list[str]:
    """One statement for each name that the module imports."""
    return [
        ast.unparse(
            ast.Import([name])
            if isinstance(node, ast.Import)
            else ast.ImportFrom(node.module, [name], node.level)
        )
        for node in tree.body
        if isinstance(node, ast.Import | ast.ImportFrom)
        for name in node.names
    ]
