"""Whether the codemod's table tells the truth about both sides."""

from importlib import import_module
from pathlib import Path

import dagster as dg
import pytest

from rivers_codemods.integrations import EQUALS

MAY_BE_ABSENT = ("dagster_pyspark", "dagster_snowflake", "dagster_mysql")


def load(dotted):
    module, _, name = dotted.rpartition(".")
    find = pytest.importorskip if module.startswith(MAY_BE_ABSENT) else import_module
    return getattr(find(module or "dagster"), name)


def attributes(kind):
    return {*dir(kind), *getattr(kind, "__private_attributes__", ())}


def defaults(model):
    return {field.alias or name: field.default for name, field in model.model_fields.items()}


@pytest.mark.parametrize("equal", [one for one in EQUALS if not one.is_function], ids=lambda one: one.name)
def test_all_of_a_class_is_accounted_for(equal, spark):
    theirs, ours = load(equal.theirs.dotted), load(equal.ours.dotted)
    assert all(issubclass(load(spelling), theirs) for spelling in equal.spellings)
    if hasattr(theirs, "model_fields"):
        assert defaults(ours) == defaults(theirs)
        assert (ours.model_config["extra"], ours.model_config["hide_input_in_errors"]) == ("forbid", True)
        assert defaults(ours).keys() == set(equal.fields.split())
    inherited = attributes(getattr(dg, equal.base or "", object)) if equal.base != "UPathIOManager" else set()
    marks = ("__", "_abc", "_is_", "_beta")
    own = {name for name in attributes(theirs) - inherited if not name.startswith(marks)}
    assert own - {*equal.members.split(), *equal.lacks.split()} == set()
    assert own & set(equal.members.split()) <= attributes(ours)


@pytest.mark.parametrize("equal", [one for one in EQUALS if one.is_function], ids=lambda one: one.name)
def test_a_function_takes_the_same_settings_and_resources(equal):
    [theirs] = {load(name) for name in equal.spellings if not name.endswith(".configured")}
    assert theirs.config_schema.as_field().config_type.fields.keys() == set(equal.fields.split())
    ours = load(equal.ours.dotted)
    assert theirs.required_resource_keys == set(ours.required_resource_keys) == set(equal.needs.split())


def test_the_docs_list_each_name_with_its_module_and_sdk():
    rows = (Path(__file__).parents[3] / "docs" / "integrations.md").read_text("utf-8").splitlines()
    for equal in EQUALS:
        [row] = (row for row in rows if row.startswith(f"| `{equal.module}` |"))
        assert all(f"`{name}`" in row for name in (equal.name, *equal.sdk.split()))
