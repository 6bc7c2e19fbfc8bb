"""Secrets in run config. Dagster stores run config with the run, so a secret is given as `{env: NAME}`."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from rivers_dagster.launch.forms import Form, Kind
from rivers_dagster.launch.problems import INVALID, Path, Problem
from rivers_dagster.launch.secrets import has_url_password, is_secret_name
from rivers_dagster.launch.value_checks import is_env_reference, option_for

_LITERAL = "A secret typed here would be stored with the run. Give {env: NAME}, and set that variable."


def _mapped(
    form: Form, value: Any, path: Path, is_secret: bool, change: Callable[[Form, Any, Path, bool], Any]
) -> Any:
    """A copy of `value`, with `change` applied to each scalar and each `{env: NAME}`."""
    options = form.options or (form,)
    is_secret = is_secret or form.secret or any(each.secret for each in options)
    kinds = {each.kind for each in options}
    if is_env_reference(value) and Kind.OBJECT not in kinds and (is_secret or Kind.STRING in kinds):
        return change(form, value, path, is_secret)
    form = option_for(form, value) if form.options and isinstance(value, dict | list) else form
    if isinstance(value, list):
        return [_mapped(form.item(n), item, (*path, n), is_secret, change) for n, item in enumerate(value)]
    if not isinstance(value, dict):
        return change(form, value, path, is_secret)
    result = {}
    for name, part in value.items():
        if field := form.fields.get(name):
            inner, is_named = field.form, field.secret
        else:
            inner = form.rest or Form()
            is_named = is_secret_name(name) and (isinstance(part, str) or is_env_reference(part))
        result[name] = _mapped(inner, part, (*path, name), is_secret or is_named, change)
    return result


def literal_secrets(form: Form, values: dict[str, Any], path: Path) -> Iterator[Problem]:
    found = []

    def note(_form: Form, value: Any, place: Path, is_secret: bool) -> None:
        is_given = value is not None and not is_env_reference(value)
        if is_given and (is_secret or (isinstance(value, str) and has_url_password(value))):
            found.append(Problem(INVALID, place, _LITERAL))

    _mapped(form, values, path, False, note)
    return iter(found)


def resolve_env(form: Form, values: dict[str, Any], path: Path) -> tuple[dict[str, Any], list[Problem]]:
    """`values` with each `{env: NAME}` read, and a problem for each variable that is not set."""
    unset = []

    def read(form: Form, value: Any, place: Path, _is_secret: bool) -> Any:
        if not is_env_reference(value):
            return value
        if value["env"] not in os.environ:
            # The name is not quoted, as somebody may have put the secret itself there.
            unset.append(Problem(INVALID, place, "The environment variable that it names is not set."))
        text = os.environ.get(value["env"], "")
        if {each.kind for each in form.options or (form,)}.isdisjoint([Kind.STRING, Kind.ANY]):
            with suppress(ValueError):
                return json.loads(text)
        return text

    return _mapped(form, values, path, False, read), unset
