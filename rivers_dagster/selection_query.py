"""Dagster's asset selection language, such as `+key:"a/*" and not tag:tier=gold`, as a tree."""

import re
from collections import deque
from typing import NamedTuple

_TOKEN = re.compile(r'\s*("[^"\\]*"|[A-Za-z_*][\w*/]*|\d+|\S)', re.ASCII)
_VALUE = re.compile(r'"[^"\\]+"|[A-Za-z_][\w/]*', re.ASCII)
_KEYWORDS = frozenset({"and", "or", "not", "key", "owner", "group", "tag", "kind", "sinks", "roots"})
_MOST_TOKENS = 500


class Query(NamedTuple):
    """An attribute and its values, an operator and its operands, or a traversal with its depth."""

    name: str
    values: tuple[str, ...] = ()
    operands: tuple["Query", ...] = ()
    depth: int | None = None


class _Invalid(Exception):
    pass


def parse_query(text: str) -> Query | None:
    """None unless it selects by key, group, tag, kind and owner alone."""
    tokens = deque(_TOKEN.findall(text))
    try:
        query = _any(tokens) if len(tokens) <= _MOST_TOKENS else None
    except (_Invalid, IndexError, RecursionError):
        return None
    return None if tokens else query


def _takes(tokens: deque[str], *words: str) -> bool:
    return bool(tokens) and tokens[0] in words and bool(tokens.popleft())


def _expect(tokens: deque[str], word: str) -> None:
    if not _takes(tokens, word):
        raise _Invalid


def _any(tokens: deque[str]) -> Query:
    query = _all(tokens)
    while _takes(tokens, "or", "OR"):
        query = Query("or", operands=(query, _all(tokens)))
    return query


def _all(tokens: deque[str]) -> Query:
    query = _traversal(tokens)
    while _takes(tokens, "and", "AND"):
        query = Query("and", operands=(query, _traversal(tokens)))
    return query


def _traversal(tokens: deque[str]) -> Query:
    if _takes(tokens, "not", "NOT"):
        return Query("not", operands=(_traversal(tokens),))
    up_depth = int(tokens.popleft()) if tokens[0].isdecimal() else None
    if not (is_up := _takes(tokens, "+")) and up_depth is not None:
        raise _Invalid
    query = _operand(tokens)
    sides = [Query("upstream", operands=(query,), depth=up_depth)] * is_up
    if _takes(tokens, "+"):
        depth = int(tokens.popleft()) if tokens and tokens[0].isdecimal() else None
        sides.append(Query("downstream", operands=(query,), depth=depth))
    return Query("or", operands=tuple(sides)) if len(sides) == 2 else (*sides, query)[0]


def _operand(tokens: deque[str]) -> Query:
    name = tokens.popleft()
    if name in ("(", "sinks", "roots"):
        if name != "(":
            _expect(tokens, "(")
        inner = _any(tokens)
        _expect(tokens, ")")
        return inner if name == "(" else Query(name, operands=(inner,))
    if name not in ("key", "group", "tag", "kind", "owner"):
        raise _Invalid
    _expect(tokens, ":")
    values = [_value(tokens, has_wildcards=name == "key")]
    if name == "tag":
        values.append(_value(tokens) if _takes(tokens, "=") else "")
    return Query(name, tuple(values))


def _value(tokens: deque[str], has_wildcards: bool = False) -> str:
    value = tokens.popleft()
    if (
        value in _KEYWORDS
        or not _VALUE.fullmatch(value.replace("*", "x"))
        or ("*" in value and not has_wildcards)
    ):
        raise _Invalid
    return value.strip('"')
