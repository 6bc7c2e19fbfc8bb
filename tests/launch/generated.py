"""Strategies for config classes, each with a strategy for the JSON values that it takes."""

import datetime as dt
import enum
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal
from uuid import UUID

import dagster as dg
from hypothesis import strategies as st
from pydantic import BaseModel, Field, TypeAdapter, create_model


class Speed(enum.Enum):
    FAST = "quick"
    SLOW = "FAST"


class Level(enum.Enum):
    LOW = 1
    HIGH = 2


class Tree(BaseModel):
    label: str = ""
    children: list["Tree"] = []


TEXT = st.text(st.characters(codec="utf-8"), max_size=6)
WHOLE = st.integers(-(2**40), 2**40)
ANY = st.recursive(
    st.none() | st.booleans() | WHOLE | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=4,
)
TREES = st.recursive(
    st.fixed_dictionaries({}, optional={"label": TEXT}),
    lambda inner: st.fixed_dictionaries({"children": st.lists(inner, max_size=2)}),
    max_leaves=3,
)
BOTH = [
    (str, TEXT),
    (int, WHOLE),
    (float, st.floats(-1e9, 1e9) | st.integers(-9, 9)),
    (bool, st.booleans()),
    (Speed, st.sampled_from(["quick"])),
    (Level, st.sampled_from([1, 2])),
    (dict[int, str], st.dictionaries(WHOLE.map(str), TEXT, max_size=2)),
]
PYDANTIC_ONLY = [
    (Speed, st.sampled_from(["quick", "FAST"])),
    (Literal["a b", "é"], st.sampled_from(["a b", "é"])),
    (Literal[1, "one", True, None], st.sampled_from([1, "one", None])),
    (Annotated[int, Field(gt=0, le=9)], st.integers(1, 9)),
    (Annotated[str, Field(pattern="^x+$")], st.just("xx")),
    (dt.date, st.dates().map(str)),
    (dt.datetime, st.datetimes().map(dt.datetime.isoformat)),
    (dt.timedelta, st.just("PT5M")),
    (Path, st.just("a/b")),
    (UUID, st.uuids().map(str)),
    (Decimal, st.sampled_from(["1.10", 2])),
    (int | str, WHOLE | TEXT),
    (str | list[str], TEXT | st.lists(TEXT, max_size=2)),
    (tuple[int, str], st.tuples(WHOLE, TEXT).map(list)),
    (set[int], st.lists(WHOLE, max_size=2, unique=True)),
    (Any, ANY),
    (Tree, TREES),
]
NAMES = st.sampled_from(["alpha", "beta", "config", "env", "metadata", "token", "value"])


@st.composite
def models(draw, inner, base, tag=None):
    fields, required, optional = {}, {}, {}
    # Under `to_dagster` a secret is `{env: NAME}`, which has no counterpart in a document for rivers.
    names = NAMES.filter(lambda name: name != "token") if base is BaseModel else NAMES
    for name in draw(st.lists(names, min_size=1, max_size=4, unique=True)):
        annotation, values = draw(inner)
        key = f"{name}-alias" if base is BaseModel and draw(st.booleans()) else name
        options = {"alias": key} if key != name else {}
        if draw(st.booleans()):
            required[key] = values
        else:
            optional[key] = values
            if base is BaseModel:
                options["default"] = TypeAdapter(annotation).validate_python(draw(values))
            else:
                annotation, options["default"] = annotation | None, None
        fields[name] = (annotation, Field(**options))
    if tag:
        fields["kind"], required["kind"] = (Literal[tag], tag), st.just(tag)
    return create_model("Generated", __base__=base, **fields), st.fixed_dictionaries(
        required, optional=optional
    )


@st.composite
def tagged_unions(draw, inner):
    (cat, cats), (dog, dogs) = (draw(models(inner, BaseModel, tag)) for tag in ("cat", "dog"))
    return Annotated[cat | dog, Field(discriminator="kind")], cats | dogs


def _containers(inner, base):
    return st.one_of(
        inner.map(lambda pair: (list[pair[0]], st.lists(pair[1], max_size=2))),
        inner.map(lambda pair: (dict[str, pair[0]], st.dictionaries(TEXT, pair[1], max_size=2))),
        inner.map(lambda pair: (pair[0] | None, st.none() | pair[1])),
        models(inner, base),
        *([tagged_unions(inner)] if base is BaseModel else []),
    )


def _classes(leaves, base):
    return models(
        st.recursive(st.sampled_from(leaves), lambda inner: _containers(inner, base), max_leaves=5), base
    )


PYDANTIC_CLASSES = _classes(BOTH + PYDANTIC_ONLY, BaseModel)
DAGSTER_CLASSES = _classes(BOTH, dg.Config)
EXECUTION = st.sampled_from(
    [{"executor": "in_process"}, {"executor": "parallel"}, {"executor": "parallel", "max_workers": 3}]
)
