"""Shortening the lines that a port made too long."""

import ast
import re

from rivers_codemods.index.module import parse

_STRING = r"""[a-zA-Z]{0,2}(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_ENTRY = re.compile(rf"(?P<indent>\s*)(?P<name>(?:{_STRING}: |\w+=)?)(?P<text>{_STRING})(?P<comma>,?)")


def statement_at(tree: ast.Module, line: int) -> tuple[int, int]:
    """The first and last line of the decorator, header or simple statement that a line is in."""
    first = last = line
    for node in ast.walk(tree):
        for decorator in getattr(node, "decorator_list", ()):
            if decorator.lineno <= line <= decorator.end_lineno:
                return decorator.lineno, decorator.end_lineno
        if isinstance(node, ast.stmt) and node.lineno <= line <= (node.end_lineno or 0):
            body = getattr(node, "body", None)
            if line <= (end := max(node.lineno, body[0].lineno - 1) if body else node.end_lineno or 0):
                first, last = node.lineno, end
    return first, last


def wrap_string(text: str, line: int) -> str:
    """Break the string that fills a line in two, at a space. No formatter does that."""
    lines = text.split("\n")
    if not (entry := _ENTRY.fullmatch(lines[line - 1])):
        return text
    string, indent = entry["text"], entry["indent"]
    quote, inner = string[-1], indent + ("\t" if indent.startswith("\t") else "    ")
    cuts = [found.end() for found in re.finditer(" ", string) if found.end() < len(string) - 1]
    cuts = [cut for cut in cuts if string[:cut].count("{") == string[:cut].count("}")]
    pieces = [string]
    if cuts:
        cut, prefix = min(cuts, key=lambda one: abs(one - len(string) // 2)), string[: string.index(quote)]
        halves = string[:cut] + quote, prefix + quote + string[cut:]
        pieces = [half if "{" in half or "}" in half else half.removeprefix("f") for half in halves]
    wrapped = [
        f"{indent}{entry['name']}(",
        *(inner + piece for piece in pieces),
        f"{indent}){entry['comma']}",
    ]
    result = "\n".join([*lines[: line - 1], *wrapped, *lines[line:]])
    try:
        return result if ast.dump(parse(result)) == ast.dump(parse(text)) else text
    except SyntaxError:
        return text
