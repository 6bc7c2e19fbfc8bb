import dagster as dg
import jsonschema
from hypothesis import given, settings
from hypothesis import strategies as st

from rivers_dagster import from_dagster, launch_to_run_config, run_config_to_launch, to_dagster
from rivers_dagster.launch.conversion import surface_of
from rivers_dagster.launch.editing import schema
from tests.launch.generated import DAGSTER_CLASSES, EXECUTION, PYDANTIC_CLASSES, TEXT
from tests.launch.launching import on_dagster, on_rivers, repository, run, with_config

NAMES = st.sampled_from(["plain", "with space", "a/b", "context", "é"])


@settings(max_examples=120)
@given(PYDANTIC_CLASSES, NAMES, st.data())
def test_a_document_for_rivers_survives_the_round_trip(generated, name, data):
    model, values = generated
    entry = st.fixed_dictionaries(
        {"config": values}, optional={"metadata": st.dictionaries(TEXT, TEXT, max_size=2)}
    )
    assets = st.fixed_dictionaries({name: entry})
    document = data.draw(st.fixed_dictionaries({"assets": assets}, optional={"execution": EXECUTION}))
    repo = repository(with_config(name, model, []))

    run_config = launch_to_run_config(document, repo)

    assert run_config_to_launch(run_config, repo) == document
    dg.validate_run_config(to_dagster(repo).resolve_implicit_global_asset_job_def(), run_config)
    jsonschema.validate(document, schema(surface_of(repo)))


@settings(max_examples=40)
@given(PYDANTIC_CLASSES, st.data())
def test_a_rivers_asset_sees_equal_config_on_both_engines(generated, data):
    model, values = generated
    seen, document = [], {"assets": {"a": {"config": data.draw(values)}}}
    on_dagster(repository(with_config("a", model, seen)), document)
    on_rivers(repository(with_config("a", model, seen)), document)
    assert seen[0] == seen[1]
    assert seen[0].model_fields_set == seen[1].model_fields_set


def dagster_project(model, seen):
    def body(config):
        seen.append(config)

    body.__annotations__ = {"config": model}
    return dg.Definitions([dg.asset(name="a", key_prefix="p")(body)])


@settings(max_examples=120)
@given(DAGSTER_CLASSES, st.data())
def test_a_document_for_dagster_survives_the_round_trip(generated, data):
    model, values = generated
    document = {"assets": {"p__a": {"config": data.draw(values)}}, "execution": data.draw(EXECUTION)}
    defs = dagster_project(model, [])

    run_config = launch_to_run_config(document, defs)

    assert run_config_to_launch(run_config, defs) == document
    dg.validate_run_config(defs.resolve_implicit_global_asset_job_def(), run_config)
    jsonschema.validate(document, schema(surface_of(defs)))


@settings(max_examples=25)
@given(DAGSTER_CLASSES, st.data())
def test_a_dagster_asset_sees_equal_config_on_both_engines(generated, data):
    model, values = generated
    seen, document = [], {"assets": {"p__a": {"config": data.draw(values)}}}
    defs = dagster_project(model, seen)
    run(defs, launch_to_run_config(document, defs))
    with from_dagster(defs) as repo:
        on_rivers(repo, document)
    assert seen[0] == seen[1]
