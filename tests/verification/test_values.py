"""Finding the place at which two values differ."""

from dataclasses import dataclass
from datetime import date

import pytest
from pydantic import BaseModel, Field, SecretStr

from rivers_dagster.launch.scrubbing import Scrubber
from rivers_dagster.verification.values import first_stable, masked, mismatches, plain


def differences(before, after, folders=()):
    return [(each.where, *each.shown()) for each in mismatches(plain(before), plain(after), folders)]


@dataclass
class Order:
    lines: list


class Login(BaseModel):
    pin: SecretStr
    code: str = Field(json_schema_extra={"writeOnly": True})


@pytest.mark.parametrize(
    ("before", "after", "found"),
    [
        ({"a": [1, {"b": 2}]}, {"a": [1, {"b": 3}]}, [("['a'][1]['b']", "2", "3")]),
        ([1, 2], [1], [("[1]", "2", "absent")]),
        (1, 1.0, [("", "1", "1.0")]),
        (True, 1, [("", "True", "1")]),
        (Order([date(2026, 1, 1)]), Order([None]), [(".lines[0]", "datetime.date(2026, 1, 1)", "None")]),
        ({"a": 1, "b": float("nan")}, {"b": float("nan"), "a": 1}, []),
        ({3, 1, 2}, {2, 3, 1}, []),
        (object(), object(), []),
    ],
)
def test_each_difference_has_its_place(before, after, found):
    assert differences(before, after) == found


def test_a_value_that_holds_itself_is_compared():
    before, after = [1], [2]
    before.append(before)
    after.append(after)
    assert differences(before, after) == [("[0]", "1", "2")]


@pytest.mark.parametrize("library", ["pandas.DataFrame", "polars.DataFrame", "pyarrow.table"])
def test_data_frames_differ_in_a_cell_a_type_or_their_shape(library):
    module, name = library.split(".")
    frame = getattr(pytest.importorskip(module), name)
    original = frame({"id": [1, 2, 3], "total": [1.5, float("nan"), 3.5]})

    def first(**columns):
        return differences(original, frame({"id": [1, 2, 3], "total": [1.5, float("nan"), 3.5], **columns}))[
            :1
        ]

    assert first() == []
    assert first(total=[1.5, float("nan"), 4.5]) == [("column 'total', row 2", "3.5", "4.5")]
    assert first(id=[1.0, 2.0, 3.0])[0][0] == "column 'id'.dtype"
    assert first(id=[1], total=[1.5]) == [(".rows", "3", "1")]
    assert first(extra=[0, 0, 0])[0][0] == ".columns"


def test_an_unstable_column_hides_no_other():
    frame = pytest.importorskip("pandas").DataFrame
    first, second, port = (
        plain(frame({"at": at, "n": n})) for at, n in [([1, 2], 0), ([3, 4], 0), ([1, 5], 7)]
    )
    unstable = {each.area for each in mismatches(first, second)}
    assert first_stable(mismatches(first, port), unstable).where == "column 'n', row 0"


def test_a_path_in_the_copy_stands_for_the_same_path_in_the_original():
    folders = [("/srv/shop", "/srv/ported")]
    assert differences("/srv/shop/data", "/srv/ported/data", folders) == []
    assert differences("/srv/shop/data", "/srv/ported/old", folders) != []


@pytest.mark.parametrize(
    "make",
    [
        lambda text: {"password": text},
        lambda text: {"api_key": [text]},
        lambda text: f"postgres://me:{text}@db/shop",
        lambda text: Login(pin=text, code="same"),
        lambda text: Login(pin="same", code=text),
        lambda text: masked(f"Signed with {text}", Scrubber([{"token": text}]).text),
    ],
)
def test_a_secret_is_compared_and_not_shown(make):
    (found,) = differences(make("hunter-one"), make("hunter-two"))
    assert "hunter" not in str(found)


def test_a_secret_that_only_one_side_declares_is_compared_and_not_shown():
    assert differences("hunter-one", SecretStr("hunter-one")) == []
    (found,) = differences("hunter-one", SecretStr("hunter-two"))
    assert "hunter" not in str(found)
