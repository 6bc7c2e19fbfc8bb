"""Adding and dropping a call's arguments with libcst, which knows whose comma and comment is whose.

libcst parses only a skeleton of the call, in which a short name stands for each argument's value.
"""

import ast
import re
from collections.abc import Callable, Sequence
from functools import lru_cache

import libcst as cst

from rivers_codemods.index.module import Module, Span

_SLOT = re.compile(r"_slot_(\d+)_")
_COMMENT = re.compile(r"#[^\n]*")


def rewrite(
    module: Module,
    call: ast.Call,
    first: str,
    remove: Sequence[ast.AST],
    add: Sequence[str],
    render: Callable[[Span], str],
) -> str:
    """The call's new text. `render` gives the text of a part of it, with that part's own edits."""
    arguments: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
    arguments.sort(key=module.span)
    start, end = module.span(call)
    spans = [(start, _opening(module, call)), *map(module.span, arguments)]
    slots = [render(span) for span in spans]
    gaps = [
        module.text[left[1] : right[0]] for left, right in zip(spans, [*spans[1:], (end, end)], strict=True)
    ]
    if len(arguments) == 1 and spans[1][1] == end:  # a lone generator shares the call's brackets
        gaps = ["(", ")"]
    skeleton = "".join(f"_slot_{number}_{gap}" for number, gap in enumerate(gaps))
    dropped = tuple(number for number, one in enumerate(arguments) if one in remove)
    slots += [*add, first]
    return _SLOT.sub(lambda match: slots[int(match[1])], _reshape(skeleton, dropped, len(add), bool(first)))


@lru_cache(maxsize=1024)
def _reshape(skeleton: str, dropped: tuple[int, ...], added: int, prepends: bool) -> str:
    """A project's calls have few shapes. New arguments get the next slots, and a prepended one the last."""
    call = cst.parse_expression(skeleton)
    assert isinstance(call, cst.Call)
    free = len(call.args) + 1
    for slot in range(free, free + added):
        call = _append(call, cst.Name(f"_slot_{slot}_"))
    for position in reversed(dropped):
        call = _drop(call, position)
    if prepends:
        call = _prepend(call, cst.Name(f"_slot_{free + added}_"))
    return cst.Module(body=[]).code_for_node(call)


def _opening(module: Module, call: ast.Call) -> int:
    """Where the bracket before the arguments is."""
    position = module.span(call.func)[1]
    while module.text[position] != "(":
        comment = _COMMENT.match(module.text, position)
        position = comment.end() if comment else position + 1
    return position


def _gap_before(call: cst.Call, position: int) -> cst.BaseParenthesizableWhitespace:
    if position == 0:
        return call.whitespace_before_args
    comma = call.args[position - 1].comma
    assert isinstance(comma, cst.Comma)
    return comma.whitespace_after


def _gap_after(argument: cst.Arg) -> cst.BaseParenthesizableWhitespace:
    comma = argument.comma
    if isinstance(comma, cst.Comma) and not comma.whitespace_after.empty:
        return comma.whitespace_after
    return argument.whitespace_after_arg


def _with_gap(argument: cst.Arg, gap: cst.BaseParenthesizableWhitespace, comma: bool) -> cst.Arg:
    if comma:
        return argument.with_changes(
            comma=cst.Comma(whitespace_after=gap), whitespace_after_arg=cst.SimpleWhitespace("")
        )
    return argument.with_changes(comma=cst.MaybeSentinel.DEFAULT, whitespace_after_arg=gap)


def _append(call: cst.Call, value: cst.Name) -> cst.Call:
    if not call.args:
        return call.with_changes(args=[cst.Arg(value)])
    last = call.args[-1]
    before, closing = _gap_before(call, len(call.args) - 1), _gap_after(last)
    between: cst.BaseParenthesizableWhitespace = cst.SimpleWhitespace(" ")
    trailing = isinstance(last.comma, cst.Comma)
    if isinstance(before, cst.ParenthesizedWhitespace) and (trailing or len(call.args) > 1):
        between = cst.ParenthesizedWhitespace(last_line=before.last_line)
        if isinstance(closing, cst.ParenthesizedWhitespace):  # a comment stays beside its argument
            between = between.with_changes(first_line=closing.first_line)
            closing = closing.with_changes(first_line=cst.TrailingWhitespace())
    added = _with_gap(cst.Arg(value), closing, trailing)
    return call.with_changes(args=[*call.args[:-1], _with_gap(last, between, True), added])


def _prepend(call: cst.Call, value: cst.Name) -> cst.Call:
    if not call.args:
        return call.with_changes(args=[cst.Arg(value)])
    opening = call.whitespace_before_args
    between: cst.BaseParenthesizableWhitespace = cst.SimpleWhitespace(" ")
    if isinstance(opening, cst.ParenthesizedWhitespace):  # a comment stays above its argument
        between = opening.with_changes(first_line=cst.TrailingWhitespace())
        opening = opening.with_changes(empty_lines=[])
    added = _with_gap(cst.Arg(value), between, True)
    return call.with_changes(args=[added, *call.args], whitespace_before_args=opening)


def _drop(call: cst.Call, position: int) -> cst.Call:
    arguments, is_last = list(call.args), position == len(call.args) - 1
    dropped = arguments.pop(position)
    gap = _join(_gap_before(call, position), _gap_after(dropped), is_last)
    if position == 0:
        return call.with_changes(args=arguments, whitespace_before_args=gap)
    comma = not is_last or isinstance(dropped.comma, cst.Comma)
    arguments[position - 1] = _with_gap(arguments[position - 1], gap, comma)
    return call.with_changes(args=arguments)


def _join(
    before: cst.BaseParenthesizableWhitespace, after: cst.BaseParenthesizableWhitespace, is_last: bool
) -> cst.BaseParenthesizableWhitespace:
    """One gap in the place of the two around a dropped argument, with the comments of both."""
    if not isinstance(before, cst.ParenthesizedWhitespace):
        return after if is_last or isinstance(after, cst.ParenthesizedWhitespace) else before
    if not isinstance(after, cst.ParenthesizedWhitespace):
        has_comment = before.first_line.comment or any(line.comment for line in before.empty_lines)
        return after if is_last and not has_comment else before
    beside = after.first_line.comment
    moved = [cst.EmptyLine(whitespace=before.last_line, comment=beside)] if beside else []
    lines = [*before.empty_lines, *moved, *after.empty_lines]
    return before.with_changes(empty_lines=lines, last_line=after.last_line)
