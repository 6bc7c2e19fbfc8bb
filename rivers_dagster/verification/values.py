"""Turning a project's values into plain data, and finding where two of them differ.

The two sides live in different processes and have different classes, so only plain data can be compared.
"""

import hashlib
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import astuple, dataclass, fields, is_dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from itertools import zip_longest
from pathlib import PurePath
from typing import Any, NamedTuple
from uuid import UUID

from pydantic import BaseModel, SecretStr

from rivers_dagster.launch.secrets import MASK, SECRET_TYPES, is_public, is_secret_field

_DEEPEST = 60
_LONGEST_SHOWN = 160
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")


class _Absent(Enum):
    ABSENT = "absent"


ABSENT = _Absent.ABSENT
"""In the place of an entry that only the other side has."""


@dataclass(frozen=True, slots=True)
class Text:
    """A value that is known by its `repr`, such as a date."""

    text: str

    def __repr__(self) -> str:
        return self.text


UNREADABLE = Text("unreadable")
"""In the place of a part that one side does not give as data. It is not compared."""


@dataclass(frozen=True, slots=True)
class Secret:
    digest: str

    @classmethod
    def of(cls, value: object) -> "Secret":
        return cls(hashlib.sha256(repr(value).encode()).hexdigest())

    def __repr__(self) -> str:
        return MASK


@dataclass(frozen=True, slots=True)
class Instance:
    """An object, by its class's name and its attributes."""

    kind: str
    attributes: Mapping[str, object]

    def __repr__(self) -> str:
        return f"a {self.kind}"


@dataclass(frozen=True, slots=True)
class Frame:
    """A data frame of pandas, Polars or Arrow."""

    types: Mapping[str, str]
    columns: Mapping[str, Sequence[object]]

    def __repr__(self) -> str:
        return f"a data frame of {len(self.types)} columns"


def plain(value: Any, depth: int = _DEEPEST, above: frozenset[int] = frozenset()) -> object:
    """`value` in builtin types and the classes of this module."""
    if value is None or type(value) in (bool, int, float, str, bytes):
        return value
    if not depth or id(value) in above:
        return Text("...")
    inside = above | {id(value)}

    def part(each: object) -> object:
        return plain(each, depth - 1, inside)

    if isinstance(value, SECRET_TYPES):
        return Secret.of(value.get_secret_value())
    if isinstance(value, Enum):
        return Text(f"{type(value).__name__}.{value.name}")
    if hasattr(type(value), "env_var_name"):  # either side's EnvVar
        return {"env": str(value.env_var_name)}
    if isinstance(value, str | PurePath):
        return str.__str__(value) if isinstance(value, str) else Text(str(value))
    if isinstance(value, date | time | timedelta | Decimal | UUID | complex | range):
        return Text(repr(value))
    if isinstance(value, Mapping):
        return {_key(key): part(each) for key, each in value.items()}
    if isinstance(value, Set):
        return Instance("set", {"members": sorted(map(part, value), key=repr)})
    if isinstance(value, list | tuple):
        return list(map(part, value))
    if (frame := _frame(value)) is not None:
        return Frame(frame.types, {name: list(map(part, cells)) for name, cells in frame.columns.items()})
    if listed := getattr(type(value), "to_list", None) or getattr(type(value), "tolist", None):
        return part(listed(value))  # a series, an array or one of NumPy's scalars
    if attributes := _attributes(value):
        return Instance(type(value).__name__, {name: part(each) for name, each in attributes.items()})
    return Text(_ADDRESS.sub("", repr(value)))


def _key(key: object) -> object:
    return key if type(key) in (int, str) else str.__str__(key) if isinstance(key, str) else Text(repr(key))


def _frame(value: Any) -> Frame | None:
    """The libraries are known by their names, so that none is imported for this."""
    kinds = {(each.__module__.partition(".")[0], each.__name__) for each in type(value).__mro__}
    if ("pandas", "DataFrame") in kinds:
        columns = {"(index)": value.index}
        for position, name in enumerate(map(str, value.columns)):
            columns[f"{name} ({position})" if name in columns else name] = value.iloc[:, position]
        types = {name: str(column.dtype) for name, column in columns.items()}
        return Frame(types, {name: column.tolist() for name, column in columns.items()})
    if ("polars", "LazyFrame") in kinds:
        return _frame(value.collect())
    if ("polars", "DataFrame") in kinds:
        return Frame({name: str(kind) for name, kind in value.schema.items()}, value.to_dict(as_series=False))
    if ("pyarrow", "Table") in kinds:
        return Frame({each.name: str(each.type) for each in value.schema}, value.to_pydict())
    return None


def _attributes(value: object) -> Mapping[str, object]:
    if isinstance(value, BaseModel):
        return {name: field_value(value, name) for name in type(value).model_fields if name in vars(value)}
    if isinstance(value, type) or callable(value):
        return {}
    if is_dataclass(value):
        return {each.name: getattr(value, each.name, None) for each in fields(value)}
    return getattr(value, "__dict__", {})


def field_value(model: BaseModel, name: str) -> object:
    """As stored, with no variable read. A field that is declared as secret becomes a `Secret`."""
    value = vars(model)[name]
    is_literal = isinstance(value, str) and not hasattr(value, "env_var_name")
    return SecretStr(value) if is_literal and is_secret_field(type(model).model_fields[name]) else value


def masked(value: object, scrub: Callable[[str], str]) -> object:
    """Plain data, with a `Secret` for each text in which `scrub` finds one. It can still be compared."""
    match value:
        case str() | Text():
            text = value if isinstance(value, str) else value.text
            return value if scrub(text) == text else Secret.of(text)
        case list():
            return [masked(each, scrub) for each in value]
        case dict():
            return {masked(key, scrub): masked(each, scrub) for key, each in value.items()}
        case Instance():
            return Instance(
                value.kind, {name: masked(each, scrub) for name, each in value.attributes.items()}
            )
        case Frame():
            cells = {name: [masked(each, scrub) for each in some] for name, some in value.columns.items()}
            return Frame(value.types, cells)
    return value


@dataclass(frozen=True, slots=True)
class Column:
    name: str


@dataclass(frozen=True, slots=True)
class Row:
    number: int


@dataclass(frozen=True, slots=True)
class Attribute:
    name: str


@dataclass(frozen=True, slots=True)
class Key:
    key: object


Place = tuple[Column | Row | Attribute | Key, ...]
Folders = Sequence[tuple[str, str]]
"""Pairs of folders that stand for each other, as the original's and the port's do."""


class Mismatch(NamedTuple):
    place: Place
    before: object
    after: object

    @property
    def where(self) -> str:
        return "".join(map(_step_text, self.place)).removeprefix(", ")

    @property
    def area(self) -> Place:
        """The place, but a whole column for a cell."""
        rows = (index for index, step in enumerate(self.place) if isinstance(step, Row))
        return self.place[: next(rows, None)]

    def shown(self) -> tuple[str, str]:
        """Both values, or neither if one may be a secret."""
        names = ["", *(str(astuple(step)[0]) for step in self.place)]
        is_secret = not all(is_public(name, each) for name in names for each in (self.before, self.after))
        was, now = (_shown(each, is_secret) for each in (self.before, self.after))
        return was, now


def _step_text(step: Column | Row | Attribute | Key) -> str:
    match step:
        case Column(name):
            return f", column {name!r}"
        case Row(number):
            return f", row {number}"
        case Attribute(name):
            return f".{name}"
    return f"[{step.key!r}]"


def _shown(value: object, is_secret: bool) -> str:
    if value is ABSENT:
        return "absent"
    text = MASK if is_secret else repr(value)
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}..."


def mismatches(before: object, after: object, folders: Folders = (), place: Place = ()) -> Iterator[Mismatch]:
    """Each smallest part that differs, in the order of `before`."""
    match before, after:
        case dict(), dict():
            yield from _in_entries(before, after, folders, place, Key)
        case list(), list():
            for index, pair in enumerate(zip_longest(before, after, fillvalue=ABSENT)):
                yield from mismatches(*pair, folders, (*place, Key(index)))
        case Instance(), Instance() if before.kind == after.kind:
            yield from _in_entries(before.attributes, after.attributes, folders, place, Attribute)
        case Frame(), Frame():
            yield from _in_frames(before, after, folders, place)
        case (Secret() as secret, str() as text) | (str() as text, Secret() as secret):
            if secret != Secret.of(text):  # only one side declares it as a secret
                yield Mismatch(
                    place, *(each if each is secret else Secret.of(text) for each in (before, after))
                )
        case _ if not _is_same(before, after, folders) and UNREADABLE not in (before, after):
            yield Mismatch(place, before, after)


def _in_entries(
    before: Mapping[Any, object],
    after: Mapping[Any, object],
    folders: Folders,
    place: Place,
    step: type[Key | Attribute],
) -> Iterator[Mismatch]:
    for key in {**before, **after}:
        yield from mismatches(before.get(key, ABSENT), after.get(key, ABSENT), folders, (*place, step(key)))


def _in_frames(before: Frame, after: Frame, folders: Folders, place: Place) -> Iterator[Mismatch]:
    if list(before.types) != list(after.types):
        yield Mismatch((*place, Attribute("columns")), list(before.types), list(after.types))
    lengths = [max(map(len, frame.columns.values()), default=0) for frame in (before, after)]
    if lengths[0] != lengths[1]:
        yield Mismatch((*place, Attribute("rows")), *lengths)
    for name in (name for name in before.types if name in after.types):
        column = (*place, Column(name))
        if before.types[name] != after.types[name]:
            yield Mismatch((*column, Attribute("dtype")), Text(before.types[name]), Text(after.types[name]))
        elif before.columns[name] != after.columns[name]:
            rows = enumerate(zip(before.columns[name], after.columns[name], strict=False))
            found = (each for row, pair in rows for each in mismatches(*pair, folders, (*column, Row(row))))
            yield from filter(None, [next(found, None)])


def _is_same(before: object, after: object, folders: Folders) -> bool:
    if type(before) is not type(after):
        return False
    if isinstance(before, Text) and isinstance(after, Text):
        before, after = before.text, after.text
    if isinstance(before, str) and before != after:
        return any(before.replace(old, new) == after for old, new in folders)
    if isinstance(before, float) and isinstance(after, float) and math.isnan(before):
        return math.isnan(after)
    return before == after


def first_stable(found: Iterator[Mismatch], unstable: Set[Place]) -> Mismatch | None:
    """The first that is not in a part which differs between two runs of the original."""
    enclosing = {place[:length] for place in unstable for length in range(len(place) + 1)}
    for each in found:
        area = each.area
        if area not in enclosing and not any(area[:length] in unstable for length in range(len(area))):
            return each
    return None
