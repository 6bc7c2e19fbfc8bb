"""Whether the codemod's table tells the truth about both sides."""

from importlib import import_module
from pathlib import Path

import dagster as dg
import pytest

from rivers_codemods.integrations import EQUIVALENTS, NAMES
from tests.libraries import skip_without


def load(dotted):
    module, _, name = dotted.rpartition(".")
    skip_without(module.partition(".")[0] or "dagster", *["SLING_BINARY"] * ("sling" in module))
    return getattr(import_module(module or "dagster"), name)


def attributes(kind):
    return {*dir(kind), *getattr(kind, "__private_attributes__", ())}


def defaults(model):
    given = {field.alias or name: field.default for name, field in model.model_fields.items()}
    return {name: getattr(default, "value", default) for name, default in given.items()}


@pytest.mark.parametrize(
    "equivalent", [one for one in EQUIVALENTS if not one.is_function], ids=lambda one: one.name
)
def test_all_of_a_class_is_accounted_for(equivalent, spark):
    theirs, ours = load(equivalent.theirs.dotted), load(equivalent.ours.dotted)
    assert all(issubclass(load(spelling), theirs) for spelling in equivalent.spellings)
    if hasattr(theirs, "model_fields"):
        lacking = equivalent.lacks.split()
        kept = {name: default for name, default in defaults(theirs).items() if name not in lacking}
        assert not equivalent.is_shared or defaults(ours) == kept
        extra = "allow" if equivalent.takes_any_keyword else "forbid"
        assert (ours.model_config["extra"], ours.model_config["hide_input_in_errors"]) == (extra, True)
        assert defaults(ours).keys() == set(equivalent.fields.split())
    inherited = (
        attributes(getattr(dg, equivalent.base or "", object))
        if equivalent.base != "UPathIOManager"
        else set()
    )
    inherited |= attributes(dg.PermissiveConfig) if issubclass(theirs, dg.Config) else set()
    marks = ("__", "_abc", "_is_", "_beta", "_preview")
    own = {name for name in attributes(theirs) - inherited if not name.startswith(marks)}
    own -= {
        *equivalent.fields.split(),
        *dir(tuple),
        "_asdict",
        "_field_defaults",
        "_fields",
        "_make",
        "_replace",
    }
    assert set(equivalent.methods) <= own & attributes(ours)
    own -= set(equivalent.methods)
    assert own - {*equivalent.members.split(), *equivalent.lacks.split()} == set()
    assert own & set(equivalent.members.split()) <= attributes(ours)


@pytest.mark.parametrize(
    "equivalent", [one for one in EQUIVALENTS if one.is_function], ids=lambda one: one.name
)
def test_a_function_takes_the_same_settings_and_resources(equivalent):
    [theirs] = {load(name) for name in equivalent.spellings if not name.endswith(".configured")}
    assert theirs.config_schema.as_field().config_type.fields.keys() == set(equivalent.fields.split())
    ours = load(equivalent.ours.dotted)
    assert theirs.required_resource_keys == set(ours.required_resource_keys) == set(equivalent.needs.split())


@pytest.mark.parametrize("name", [one for one in NAMES if one not in EQUIVALENTS], ids=lambda one: one.name)
def test_a_function_or_type_is_on_both_sides(name):
    assert len({id(load(f"{home}.{name.name}")) for home in name.homes.split()}) == 1
    assert load(name.ours.dotted)


def test_the_docs_list_each_name_with_its_module_and_sdk():
    rows = (Path(__file__).parents[3] / "docs" / "integrations.md").read_text("utf-8").splitlines()
    for equivalent in EQUIVALENTS:
        [row] = (row for row in rows if row.startswith(f"| `{equivalent.module}`"))
        assert all(f"`{name}`" in row for name in (equivalent.name, *equivalent.sdk.split()))
