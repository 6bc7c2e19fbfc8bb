"""Checking a value against its form: names, types, choices and required fields."""

import json
import math
from collections.abc import Iterator
from typing import Any

from rivers_dagster.errors import did_you_mean
from rivers_dagster.launch.forms import ENV_REFERENCE, Form, Kind
from rivers_dagster.launch.problems import INVALID, MISSING, UNKNOWN, Path, Problem

_KINDS: dict[type, Kind] = {
    str: Kind.STRING,
    int: Kind.INTEGER,
    float: Kind.NUMBER,
    bool: Kind.BOOLEAN,
    type(None): Kind.NULL,
    list: Kind.ARRAY,
    dict: Kind.OBJECT,
}
_WORDS = {
    Kind.ANY: "any value",
    Kind.STRING: "a string",
    Kind.INTEGER: "an integer",
    Kind.NUMBER: "a number",
    Kind.BOOLEAN: "true or false",
    Kind.NULL: "null",
    Kind.ARRAY: "a list",
    Kind.OBJECT: "an object",
}


def is_env_reference(value: object) -> bool:
    return isinstance(value, dict) and value.keys() == {"env"} and isinstance(value["env"], str)


def check(form: Form, value: Any, path: Path) -> Iterator[Problem]:
    """`value` is plain JSON."""
    if form.takes_env and isinstance(value, dict):
        yield from check(ENV_REFERENCE, value, path)
    elif isinstance(value, float) and not math.isfinite(value):
        yield Problem(INVALID, path, "A launch document is JSON, which has no infinity and no NaN.")
    elif not _is_of_kind(form, value):
        yield Problem(INVALID, path, _wrong_kind(form, value))
    elif form.kind is Kind.UNION:
        yield from check(option_for(form, value), value, path)
    elif form.kind is Kind.ARRAY:
        for index, item in enumerate(value):
            yield from check(form.item(index), item, (*path, index))
    elif form.kind is Kind.OBJECT:
        yield from _check_object(form, value, path)


def option_for(form: Form, value: Any) -> Form:
    """The member of a union that `value` fits, or comes closest to."""
    candidates = [option for option in form.options if _is_of_kind(option, value)]
    if len(candidates) < 2:
        return candidates[0] if candidates else Form()
    return min(
        candidates, key=lambda option: (_wrong_tags(option, value), len(list(check(option, value, ()))))
    )


def _wrong_tags(form: Form, value: Any) -> int:
    tags = {name: each.form for name, each in form.fields.items() if each.form.kind is Kind.CHOICE}
    return sum(not _is_of_kind(tag, value[name]) for name, tag in tags.items() if name in value)


def _is_of_kind(form: Form, value: Any) -> bool:
    found = _KINDS[type(value)]
    match form.kind:
        case Kind.UNION:
            return any(_is_of_kind(option, value) for option in form.options)
        case Kind.CHOICE:
            return any(
                value == each and isinstance(each, bool) == isinstance(value, bool) for each in form.choices
            )
        case Kind.NUMBER if found is Kind.INTEGER:
            return True
        case Kind.INTEGER if found is Kind.NUMBER:
            return bool(value.is_integer())
    return form.kind in (found, Kind.ANY) or (form.takes_env and found is Kind.OBJECT)


def _check_object(form: Form, value: dict[str, Any], path: Path) -> Iterator[Problem]:
    for name, part in value.items():
        if inner := (form.fields[name].form if name in form.fields else form.rest):
            yield from check(inner, part, (*path, name))
        else:
            yield Problem(UNKNOWN, (*path, name), f"Unknown field.{suggest(name, form.fields)}")
    for name, each in form.fields.items():
        if each.required and name not in value:
            yield Problem(MISSING, (*path, name), f"Required, not set. It takes {describe(each.form)}.")
    if form.fields and form.limits.get("maxProperties") == 1 and len(value) > 1:
        yield Problem(INVALID, path, f"Takes only one of {', '.join(form.fields)}.")


def suggest(name: str, known: Any) -> str:
    """The closest known name, or all of them if they are few."""
    by_case = {each.lower(): each for each in known}
    if name.lower() in by_case:
        return f" Did you mean {by_case[name.lower()]!r}?"
    listed = f" Expected one of: {', '.join(known)}." if 0 < len(known) <= 8 else ""
    return did_you_mean(name, known) or listed


def describe(form: Form) -> str:
    if form.kind is Kind.CHOICE:
        return "one of " + ", ".join(json.dumps(choice, ensure_ascii=False) for choice in form.choices)
    if form.kind is Kind.UNION:
        return " or ".join(dict.fromkeys(map(describe, form.options)))
    return _WORDS[form.kind]


def _wrong_kind(form: Form, value: Any) -> str:
    expected = f"Expected {describe(form)}"
    if choices := [each for option in (form, *form.options) for each in option.choices]:
        texts = {each.lower(): each for each in choices if isinstance(each, str)}
        close = suggest(value, list(texts.values())) if isinstance(value, str) else ""
        return f"{expected}.{close if 'Did you mean' in close else ''}"
    if is_env_reference(value):
        return f"{expected}. rivers does not read {{env: NAME}}: leave the field to a BaseSettings class."
    quote = " Put it in quotes." if form.kind is Kind.STRING and isinstance(value, int | float) else ""
    return f"{expected}, got {_WORDS[_KINDS[type(value)]]}.{quote}"


def with_whole_numbers(form: Form, value: Any) -> Any:
    """JSON counts 5.0 as an integer, and Dagster does not."""
    if form.kind is Kind.UNION:
        return with_whole_numbers(option_for(form, value), value)
    if form.kind is Kind.ARRAY and isinstance(value, list):
        return [with_whole_numbers(form.item(index), item) for index, item in enumerate(value)]
    if form.kind is Kind.OBJECT and isinstance(value, dict):
        return {
            name: with_whole_numbers(
                form.fields[name].form if name in form.fields else form.rest or Form(), part
            )
            for name, part in value.items()
        }
    return int(value) if form.kind is Kind.INTEGER and isinstance(value, float) else value
