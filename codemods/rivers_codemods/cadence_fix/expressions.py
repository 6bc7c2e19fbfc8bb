"""Turn the source of one condition into that of another, keeping the parts that still apply."""

import ast
import io
import re
import tokenize
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rivers_codemods.edits import Edits, Imported, Piece, literal
from rivers_codemods.index import Index, Module
from rivers_dagster.cadence.intent import intent_of, retimed
from rivers_dagster.cadence.origins import Origins, Site, terms
from rivers_dagster.conditions import Condition, Op
from rivers_dagster.conditions.spelling import preset_of, source
from rivers_dagster.engine import Engine

# Marks, in printed source, a name that needs an import. No string literal can hold it.
_NAME = "\0"
_NAMES = re.compile(rf'"(?:[^"\\]|\\.)*"|{_NAME}\.(\w+)|(?<![\w.])(timedelta)(?=\()')
_OPERATORS = {Op.AND: (ast.BitAnd, "&"), Op.OR: (ast.BitOr, "|")}
_ALIASES = {"dagster": "dg", "rivers": "rs"}


class Rewrite(NamedTuple):
    """Two assets can share an edit if their rewrites are equal."""

    node: ast.expr
    op: Op
    operands: tuple[tuple[str | ast.AST, ...], ...]


def site_of(path: Path, node: ast.expr) -> Site:
    return Site(path, node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0)


def rewrite_for(
    node: ast.expr, path: Path, old: Condition, new: Condition, engine: Engine, origins: Origins
) -> Rewrite:
    if retiming := _retiming(node, old, new):
        return retiming
    match node:
        case ast.Call(func=ast.Attribute(attr="with_label", value=labelled)):
            node = labelled
    op = Op.OR if new.op is Op.OR else Op.AND
    wanted, present = terms(new, op), terms(old, op)
    kept: list[tuple[int, tuple[str | ast.AST, ...]]] = []
    covered: set[object] = set()
    parts = list(_parts(new, op, engine))
    for operand in _operands(node, op):
        values = (terms(value, op) for value in origins.values.get(site_of(path, operand), ()))
        own = max((value for value in values if value <= present), key=len, default=None)
        if own and own <= wanted:
            covered |= own
            place = next(number for number, part in enumerate(parts) if terms(part, op) & own)
            kept.append((place, ("(", operand, ")") if isinstance(operand, ast.BinOp) else (operand,)))
    for place, part in enumerate(parts):
        if not terms(part, op) <= covered:
            text = source(part, engine, f"{_NAME}.Condition")
            text = (
                f"({text})"
                if part.op in _OPERATORS and not preset_of(part, engine) and len(parts) > 1
                else text
            )
            kept.append((place, _with_own_cron(text, node, old, engine)))
    return Rewrite(node, op, tuple(pieces for _, pieces in sorted(kept, key=lambda each: each[0])))


def _retiming(node: ast.expr, old: Condition, new: Condition) -> Rewrite | None:
    """If only the cron changes and it is written here, only it is edited."""
    before, after = intent_of(old).slots, intent_of(new).slots
    if len(before) != 1 or len(after) != 1 or before == after:
        return None
    if terms(retimed(old, before[0].cron, after[0].cron), Op.AND) != terms(new, Op.AND):
        return None
    found = [
        each for each in ast.walk(node) if isinstance(each, ast.Constant) and each.value == before[0].cron
    ]
    return Rewrite(found[0], Op.AND, ((literal(after[0].cron),),)) if len(found) == 1 else None


def _parts(tree: Condition, op: Op, engine: Engine) -> Iterator[Condition]:
    if tree.op is op and not preset_of(tree, engine):
        for child in tree.children:
            yield from _parts(child, op, engine)
    else:
        yield tree


def _operands(node: ast.expr, op: Op) -> list[ast.expr]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, _OPERATORS[op][0]):
        return [*_operands(node.left, op), *_operands(node.right, op)]
    return [node]


def _with_own_cron(text: str, node: ast.expr, old: Condition, engine: Engine) -> tuple[str | ast.AST, ...]:
    """Give new calls the arguments of the author's cron call, which may be constants or parameters."""
    slots = intent_of(old).slots
    calls = [
        each
        for each in ast.walk(node)
        if isinstance(each, ast.Call) and getattr(each.func, "attr", None) in ("on_cron", "cron_tick_passed")
    ]
    if len(slots) != 1 or len(calls) != 1:
        return (text,)
    tick = Condition(Op.CRON_TICK_PASSED, cron=slots[0].cron, timezone=slots[0].timezone)
    printed = source(tick, engine, "").partition("cron_tick_passed")[2]
    arguments = [piece for each in (*calls[0].args, *calls[0].keywords) for piece in (", ", each)][1:]
    first, *rest = text.split(printed)
    return (first, *(piece for after in rest for piece in ("(", *arguments, ")", after)))


def write(edits: Edits, index: Index, rewrite: Rewrite, class_name: str, origins: Origins) -> None:
    module, node = edits.module, rewrite.node
    # The class is written as the expression already has it, which may be through an alias.
    names = (each for each in ast.walk(node) if isinstance(each, ast.Name | ast.Attribute))
    alias = next((each for each in names if site_of(module.path, each) in origins.class_names), None)
    operands = [
        [named for piece in operand for named in _with_imports(piece, module, class_name, alias)]
        for operand in rewrite.operands
    ]
    if isinstance(node, ast.Constant) or (len(operands) == 1 and not _comments(module, node)):
        edits.replace(node, *operands[0])
        return
    start, end = module.span(node)
    indent = module.indent(node.lineno)
    unit = "\t" if "\n\t" in module.text else "    "
    before, after = module.text[:start].rstrip(" \t"), module.text[end:].lstrip()
    is_receiver = isinstance(index.parent(node), ast.Attribute) and not after.startswith(")")
    # An expression that starts its line is inside brackets already.
    alone = before.endswith("\n") and not before.endswith("\\\n") and not is_receiver
    inner = indent if alone else indent + unit
    lines: list[Sequence[Piece]] = [[comment] for comment in _comments(module, node)]
    lines += [[f"{_OPERATORS[rewrite.op][1]} " * bool(number), *each] for number, each in enumerate(operands)]
    body = [piece for line in lines for piece in (f"\n{inner}", *line)]
    if alone:
        edits.replace(node, *body[1:])
    elif before.endswith("(") and module.text[end] == ")":
        edits.replace(node, *body, f"\n{indent}")
    else:
        edits.replace(node, "(", *body, f"\n{indent})")


def _comments(module: Module, node: ast.expr) -> list[str]:
    """The comments inside an expression, which would be lost with it."""
    text = module.source(node)
    if "#" not in text:
        return []
    tokens = tokenize.generate_tokens(io.StringIO(f"({text})").readline)
    return [token.string for token in tokens if token.type == tokenize.COMMENT]


def _with_imports(
    piece: str | ast.AST, module: Module, class_name: str, alias: ast.expr | None
) -> Iterator[Piece]:
    if not isinstance(piece, str):
        yield piece
        return
    package, _, own = class_name.rpartition(".")
    if package not in _ALIASES:
        # Ported conditions take a list of keys where Dagster's take a selection.
        piece = re.sub(rf'{_NAME}\.AssetSelection\.assets\(((?:"(?:[^"\\]|\\.)*"(?:, )?)*)\)', r"[\1]", piece)
    position = 0
    for match in _NAMES.finditer(piece):
        if match[1] or match[2]:
            yield piece[position : match.start()]
            name = own if match[1] == "Condition" else match[1] or match[2]
            if alias and match[1] == "Condition":
                yield alias
            else:
                yield from _spelled("datetime" if match[2] else package, name, module)
            position = match.end()
    yield piece[position:]


def _spelled(package: str, name: str, module: Module) -> list[Piece]:
    """A name of `package`, in the style in which the module imports from there."""
    imports = [each for each in module.tree.body if isinstance(each, ast.ImportFrom) and each.module]
    for statement in imports:
        from_here = statement.module == package or package.startswith("rivers_dagster")
        if from_here and not statement.level and any(alias.name == name for alias in statement.names):
            return [Imported(statement.module or package, name)]
    plain = any(
        alias.name == package
        for each in module.tree.body
        if isinstance(each, ast.Import)
        for alias in each.names
    )
    if plain or (package in _ALIASES and all(statement.module != package for statement in imports)):
        return [Imported(package, alias=_ALIASES.get(package)), f".{name}"]
    return [Imported(package, name)]
