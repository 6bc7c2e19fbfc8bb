"""A form as a Dagster config schema. A field's description tells its constraints and its default."""

import json
from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256
from typing import Any, NamedTuple

import dagster as dg

from rivers_dagster.launch.forms import LIMITS, NO_DEFAULT, Field, Form, Kind
from rivers_dagster.launch.value_checks import describe

_SCALARS = {Kind.STRING: str, Kind.INTEGER: int, Kind.NUMBER: float, Kind.BOOLEAN: bool}
_LONGEST_DEFAULT = 200
_MOST_CHOICES_NAMED = 12


class TextTypes(NamedTuple):
    """Dagster's config types for strings and secrets."""

    plain: Any = str
    secret: Any = dg.StringSource
    secret_number: Any = None
    """None for the number's own type."""


_USUAL = TextTypes()


def dagster_type(
    form: Form, texts: TextTypes = _USUAL, enclosing: tuple[Form, ...] = (), secret: bool = False
) -> Any:
    """What Dagster's types cannot say is left open, for the class to judge at launch."""
    if form in enclosing:
        return dg.Permissive() if form.kind is Kind.OBJECT else dg.Any
    enclosing = (*enclosing, form)
    match form.kind:
        case Kind.STRING:
            return texts.secret if secret or form.secret else texts.plain
        case Kind.INTEGER | Kind.NUMBER if (secret or form.secret) and texts.secret_number:
            return texts.secret_number
        case Kind.CHOICE:
            return _choice(form.title, form.choices)
        case Kind.UNION:
            return _union(form.options, texts, enclosing, secret)
        case Kind.ARRAY:
            return dg.Array(_member(form.item(0) if not form.leading else Form(), texts, enclosing))
        case Kind.OBJECT:
            fields = {name: _field(each, texts, enclosing) for name, each in form.fields.items()}
            if form.rest is None:
                return dg.Shape(fields)
            if fields or form.rest.kind is Kind.ANY:
                return dg.Permissive(fields)
            return dg.Map(str, _member(form.rest, texts, enclosing))
    return _SCALARS.get(form.kind, dg.Any)


def _member(form: Form, texts: TextTypes, enclosing: tuple[Form, ...]) -> Any:
    # Dagster's lists and maps refuse null even where their members may be anything.
    member = dagster_type(form, texts, enclosing)
    return dg.Noneable(member) if member is dg.Any else member


def _field(field: Field, texts: TextTypes, enclosing: tuple[Form, ...]) -> dg.Field:
    is_secret = field.secret or any(each.secret for each in (field.form, *field.form.options))
    kind = dagster_type(field.form, texts, enclosing, field.secret)
    return dg.Field(kind, is_required=field.required, description=_description(field), is_secret=is_secret)


def _choice(title: str, choices: Sequence[Any]) -> Any:
    values = [choice for choice in choices if choice is not None]
    kinds = {type(value) for value in values}
    if kinds == {str}:
        # Dagster's message for a wrong value has only the enum's name to tell the choices with.
        names = list(dict.fromkeys(values))
        listed = ", ".join(names[:_MOST_CHOICES_NAMED]) + ", ..." * (len(names) > _MOST_CHOICES_NAMED)
        choice: Any = dg.Enum(f"{title} ({listed})", list(map(dg.EnumValue, names)))
        choice.key = f"{title}." + sha256(json.dumps([title, names]).encode()).hexdigest()[:10]
    elif kinds in ({int}, {float}, {bool}):
        choice = kinds.pop()
    else:
        return dg.Any
    return dg.Noneable(choice) if None in choices else choice


def _union(options: Sequence[Form], texts: TextTypes, enclosing: tuple[Form, ...], secret: bool) -> Any:
    members = [option for option in options if option.kind is not Kind.NULL]
    if len(members) == 1:
        union = dagster_type(members[0], texts, enclosing, secret)
    elif all(member.kind is Kind.CHOICE for member in members):
        union = _choice(members[0].title, [choice for member in members for choice in member.choices])
    elif all(member.fields and not member.rest and member not in enclosing for member in members):
        union = dagster_type(_merged(members), texts, (*enclosing, *members))
    else:
        return dg.Any
    is_nullable = len(members) < len(options) and union is not dg.Any
    return dg.Noneable(union) if is_nullable else union


def _merged(records: Sequence[Form]) -> Form:
    """One record with the fields of all, so that the Launchpad can complete those of any."""
    merged = Form(Kind.OBJECT)
    for name in dict.fromkeys(name for each in records for name in each.fields):
        fields = [each.fields[name] for each in records if name in each.fields]
        merged.fields[name] = replace(fields[0], required=False)
        if len(fields) > 1:
            kinds = {each.form.kind for each in fields}
            merged.fields[name].default = NO_DEFAULT
            if len(kinds) > 1 or not kinds <= _SCALARS.keys():
                merged.fields[name].form = Form(Kind.UNION, options=tuple(each.form for each in fields))
    return merged


def _description(field: Field) -> str | None:
    form = field.form
    notes = [field.description] if field.description else []
    members = [each for each in form.options or [form] if each.kind is not Kind.NULL]
    if len({each.kind for each in members}) > 1 or any(each.choices for each in members):
        notes.append(f"Takes {describe(form)}.")
    limits = {name: value for each in (form, *members) for name, value in each.limits.items()}
    notes += (LIMITS[name].format(value) for name, value in limits.items() if value != "password")
    if field.default is not NO_DEFAULT:
        shown = json.dumps(field.default, ensure_ascii=False)
        notes.append(f"Default: {shown[:_LONGEST_DEFAULT]}{'...' * (len(shown) > _LONGEST_DEFAULT)}")
    elif field.expected:
        notes.append("Has no default: the run fails unless this or its environment sets it.")
    return " ".join(notes) or None
