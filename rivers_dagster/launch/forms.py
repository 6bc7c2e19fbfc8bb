"""`Form`, an engine-neutral config schema, read from and written as JSON Schema."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from typing import Any

from rivers_dagster.launch.secrets import is_public, is_secret_name

NO_DEFAULT: Any = object()

LIMITS = {
    "format": "Format: {}.",
    "pattern": "Matches {}.",
    "minimum": "At least {}.",
    "maximum": "At most {}.",
    "exclusiveMinimum": "Greater than {}.",
    "exclusiveMaximum": "Less than {}.",
    "multipleOf": "A multiple of {}.",
    "minLength": "At least {} characters.",
    "maxLength": "At most {} characters.",
    "minItems": "At least {} items.",
    "maxItems": "At most {} items.",
    "uniqueItems": "No item twice.",
    "minProperties": "At least {} keys.",
    "maxProperties": "At most {} keys.",
}
"""The JSON Schema keywords that constrain a value, and how to say each."""


class Kind(StrEnum):
    ANY = auto()
    STRING = auto()
    INTEGER = auto()
    NUMBER = auto()
    BOOLEAN = auto()
    NULL = auto()
    ARRAY = auto()
    OBJECT = auto()
    CHOICE = auto()
    UNION = auto()


@dataclass(eq=False)
class Form:
    """A recursive model gives a form that holds itself."""

    kind: Kind = Kind.ANY
    fields: dict[str, "Field"] = field(default_factory=dict)
    rest: "Form | None" = None
    """An array's items, or the values under an object's other keys. None if there may be no other keys."""
    leading: tuple["Form", ...] = ()
    """A tuple's items."""
    options: tuple["Form", ...] = ()
    choices: tuple[Any, ...] = ()
    title: str = "Choice"
    """The name of the enum that has these choices."""
    limits: dict[str, Any] = field(default_factory=dict)
    """Constraints, as JSON Schema keywords. The class enforces them."""
    secret: bool = False
    takes_env: bool = False
    """Dagster's `{"env": NAME}` may stand for the value."""

    def parts(self) -> Iterator["Form"]:
        yield from (each.form for each in self.fields.values())
        yield from (*self.leading, *self.options, *filter(None, [self.rest]))

    def holds_secret(self) -> bool:
        seen, waiting = set(), [self]
        while waiting:
            form = waiting.pop()
            if form.secret or any(each.secret for each in form.fields.values()):
                return True
            seen.add(form)
            waiting.extend(part for part in form.parts() if part not in seen)
        return False

    def item(self, index: int) -> "Form":
        return self.leading[index] if index < len(self.leading) else self.rest or Form()


@dataclass(eq=False)
class Field:
    form: Form
    required: bool = False
    """A launch that leaves it unset is refused."""
    expected: bool = False
    """It has no default, but something else, such as the run's environment, may set it."""
    default: Any = NO_DEFAULT
    """Absent too if it is not fit to be shown."""
    description: str | None = None
    secret: bool = False


def read_form(schema: Mapping[str, Any]) -> Form:
    """Only what `Form` has room for is read, so no example or withheld default can get any further."""
    reader = _Reader(schema.get("$defs", {}))
    form = reader.form(schema)
    for name, each in reader.fields:
        if each.default is not NO_DEFAULT and (
            each.secret
            or each.form.holds_secret()
            or not (_is_json(each.default) and is_public(name, each.default))
        ):
            each.default = NO_DEFAULT
    return form


def _is_json(value: Any) -> bool:
    with suppress(ValueError):
        return bool(json.dumps(value, allow_nan=False))
    return False


class _Reader:
    def __init__(self, definitions: Mapping[str, Any]) -> None:
        self.definitions = definitions
        self.named: dict[str, Form] = {}
        self.fields: list[tuple[str, Field]] = []

    def form(self, schema: Mapping[str, Any] | bool) -> Form:
        if isinstance(schema, bool):
            return Form()
        if "$ref" not in schema:
            return self.fill(Form(), schema)
        name = schema["$ref"].rpartition("/")[2]
        if name not in self.named:
            self.named[name] = Form()
            self.fill(self.named[name], self.definitions.get(name, {}))
        return self.named[name]

    def fill(self, form: Form, schema: Mapping[str, Any]) -> Form:
        form.limits = {key: schema[key] for key in LIMITS if key in schema}
        form.secret = _is_marked(schema)
        form.takes_env = schema.get("x-env", False)
        kind = schema.get("type", Kind.ANY)
        if options := schema.get("anyOf") or schema.get("oneOf"):
            form.kind, form.options = Kind.UNION, tuple(map(self.form, options))
        elif "enum" in schema or "const" in schema:
            form.kind, form.choices = Kind.CHOICE, tuple(schema.get("enum", [schema.get("const")]))
            form.title = schema.get("title", form.title)
        elif isinstance(kind, list):
            form.kind, form.options = Kind.UNION, tuple(self.form({**schema, "type": each}) for each in kind)
        elif kind == Kind.ARRAY:
            form.kind, form.rest = Kind.ARRAY, self.form(schema.get("items", True))
            form.leading = tuple(map(self.form, schema.get("prefixItems", ())))
        elif kind == Kind.OBJECT:
            self.fill_object(form, schema)
        elif kind in set(Kind):
            form.kind = Kind(kind)
        return form

    def fill_object(self, form: Form, schema: Mapping[str, Any]) -> None:
        form.kind = Kind.OBJECT
        for name, part in schema.get("properties", {}).items():
            inner = self.form(part)
            form.fields[name] = Field(
                inner,
                required=name in schema.get("required", ()),
                expected=name in schema.get("x-expected", ()),
                default=part.get("default", NO_DEFAULT),
                description=part.get("description"),
                secret=_is_marked(part) or (is_secret_name(name) and _is_text(inner)),
            )
            self.fields.append((name, form.fields[name]))
        # pydantic passes over a model's unknown fields in silence. A launch must not.
        rest = next(iter(schema.get("patternProperties", {}).values()), "properties" not in schema)
        rest = schema.get("additionalProperties", rest)
        form.rest = None if rest is False else self.form(rest)


def _is_marked(schema: Mapping[str, Any]) -> bool:
    return bool(schema.get("writeOnly")) or schema.get("format") == "password"


def _is_text(form: Form) -> bool:
    return any(each.kind is Kind.STRING for each in (form, *form.options))


def write_schema(form: Form, enclosing: tuple[Form, ...] = ()) -> dict[str, Any]:
    """JSON Schema without references. Where a form meets itself, anything of its kind is allowed."""
    schema: dict[str, Any] = (
        {} if form.kind in (Kind.ANY, Kind.UNION, Kind.CHOICE) else {"type": form.kind.value}
    )
    if form in enclosing:
        return schema
    enclosing = (*enclosing, form)
    schema |= form.limits
    if form.secret:
        schema["writeOnly"] = True
    if form.kind is Kind.CHOICE:
        schema["enum"] = list(form.choices)
    elif form.kind is Kind.UNION:
        written = (write_schema(option, enclosing) for option in form.options)
        schema["anyOf"] = [each for option in written for each in option.get("anyOf", [option])]
    elif form.kind is Kind.ARRAY:
        schema["items"] = write_schema(form.rest or Form(), enclosing)
        if form.leading:
            schema["prefixItems"] = [write_schema(item, enclosing) for item in form.leading]
    elif form.kind is Kind.OBJECT:
        schema["properties"] = {name: _write_field(each, enclosing) for name, each in form.fields.items()}
        schema["additionalProperties"] = write_schema(form.rest, enclosing) if form.rest else False
        if required := [name for name, each in form.fields.items() if each.required]:
            schema["required"] = required
    return {"anyOf": [schema, write_schema(ENV_REFERENCE)]} if form.takes_env else schema


def _write_field(each: Field, enclosing: tuple[Form, ...]) -> dict[str, Any]:
    schema = write_schema(each.form, enclosing)
    if each.description:
        schema["description"] = each.description
    if each.default is not NO_DEFAULT:
        schema["default"] = each.default
    if each.secret:
        schema["writeOnly"] = True
    return schema


def record(fields: Mapping[str, Field]) -> Form:
    return Form(Kind.OBJECT, dict(fields))


def loosened(form: Form) -> Form:
    """The form of values that something else may complete: none of its records requires a field."""
    return _with_fields(
        form, lambda each: replace(each, required=False, expected=each.required or each.expected), {}
    )


def overriding(form: Form) -> Form:
    """The form of changes to a resource, whose values are already there and are not its defaults."""
    return _with_fields(
        form, lambda each: replace(each, required=False, expected=False, default=NO_DEFAULT), {}
    )


def _with_fields(form: Form, change: Callable[[Field], Field], copies: dict[Form, Form]) -> Form:
    """Lists and maps are replaced whole, never merged, so the records inside them stay as they are."""
    if form not in copies and (form.fields or form.options):
        copies[form] = copy = replace(form)
        copy.options = tuple(_with_fields(option, change, copies) for option in form.options)
        copy.fields = {
            name: replace(change(each), form=_with_fields(each.form, change, copies))
            for name, each in form.fields.items()
        }
    return copies.get(form, form)


ENV_REFERENCE = record({"env": Field(Form(Kind.STRING), required=True)})
