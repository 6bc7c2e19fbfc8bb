"""The values that a template opens with."""

from collections.abc import Iterator, Mapping
from typing import Any

from rivers_dagster.launch.forms import NO_DEFAULT, Form, Kind
from rivers_dagster.launch.problems import Path
from rivers_dagster.launch.secrets import is_public, leaves, looks_random
from rivers_dagster.launch.value_checks import check, option_for


def defaults(form: Form) -> dict[str, Any]:
    return {
        name: each.default for name, each in form.fields.items() if _can_be_typed(each.form, each.default)
    }


def _can_be_typed(form: Form, value: Any) -> bool:
    """pydantic does not check a default, so `rows: int = None` has one that a launch may not repeat."""
    return value is not NO_DEFAULT and not any(check(form, value, ()))


def shown_values(form: Form, current: Mapping[str, Any], shows_text: bool = False) -> dict[str, Any]:
    """A resource's current values, without any that may be a secret.

    Free text is shown if it is the class's own default or, with `shows_text`, does not look like a key.
    """
    return {
        name: current[name]
        for name, each in form.fields.items()
        if _can_be_typed(each.form, current.get(name, NO_DEFAULT))
        and not (each.secret or each.form.holds_secret())
        and is_public(name, current[name])
        and (
            current[name] == each.default
            or not _has_free_text(each.form, current[name])
            or (shows_text and not any(looks_random(text) for text, _ in leaves(current[name])))
        )
    }


def _has_free_text(form: Form, value: Any) -> bool:
    form = option_for(form, value) if form.kind is Kind.UNION else form
    if isinstance(value, dict):
        return any(
            name not in form.fields or _has_free_text(form.fields[name].form, part)
            for name, part in value.items()
        )
    if isinstance(value, list):
        return any(_has_free_text(form.item(index), item) for index, item in enumerate(value))
    return isinstance(value, str) and form.kind is not Kind.CHOICE


def unset(form: Form, path: Path, enclosing: tuple[Form, ...] = ()) -> Iterator[tuple[Path, bool]]:
    """Each field that has no default, and whether a launch is refused for it."""
    for name, each in form.fields.items() if form not in enclosing else ():
        if each.required or each.expected:
            inner = list(unset(each.form, (*path, name), (*enclosing, form)))
            yield from [(place, each.required and is_refused) for place, is_refused in inner] or [
                ((*path, name), each.required)
            ]
