"""What is refused before a run exists, and what the message says."""

from typing import Annotated, Literal

import dagster as dg
import pytest
import rivers as rs
from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, field_validator, model_validator
from pydantic_settings import BaseSettings

from rivers_dagster import launch_to_run_config, run_config_to_launch, to_dagster
from rivers_dagster.launch import LaunchDocument, LaunchError, LaunchWarning
from rivers_dagster.launch.conversion import surface_of
from rivers_dagster.launch.editing import template
from rivers_dagster.launch.names import dagster_names
from tests.launch.launching import repository, run, with_config


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int = 9


class Dog(BaseModel):
    kind: Literal["dog"]
    tricks: list[str]


class Config(BaseModel):
    table: str
    limit: int = Field(10, gt=0, description="Rows at most.")
    mode: Literal["append", "overwrite"] = "append"
    pets: list[Annotated[Cat | Dog, Field(discriminator="kind")]] = []
    row_count: int = Field(0, alias="rows")

    @field_validator("table")
    @classmethod
    def is_lowercase(cls, table):
        if table != table.lower():
            raise ValueError("must be lowercase")
        return table


class Database(rs.Resource):
    pool_size: int = Field(10, le=50)


@rs.Task
def clean(context: rs.TaskExecutionContext[Config]):
    return 1


@rs.Asset.from_graph
def report():
    return clean()


@rs.Asset
def plain():
    pass


REPO = repository(
    with_config("orders", Config, []),
    plain,
    report,
    tasks=[clean],
    resources={"db": Database(), "files": rs.InMemoryIOHandler()},
)


def orders(**values):
    return {"assets": {"orders": {"config": {"table": "t", **values}}}}


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ([], "Expected an object, got a list."),
        ({"resource": {}}, "resource: Unknown field. Did you mean 'resources'?"),
        ({"assets": None}, "assets: Expected an object, got null."),
        ({"assets": {"order": {}}}, "assets.order: Unknown asset or task. Did you mean 'orders'?"),
        ({"assets": {"clean": {}}}, "assets.clean: Unknown asset or task. Did you mean 'report/clean'?"),
        ({"assets": {"orders": {"confg": {}}}}, "assets.orders.confg: Unknown field. Did you mean 'config'?"),
        (
            {"assets": {"orders": {"config": {}}}},
            "assets.orders.config.table: Required, not set. It takes a string.",
        ),
        (orders(limt=1), "assets.orders.config.limt: Unknown field. Did you mean 'limit'?"),
        (orders(limit="5"), "assets.orders.config.limit: Expected an integer, got a string."),
        (orders(limit=True), "assets.orders.config.limit: Expected an integer, got true or false."),
        (orders(limit=float("inf")), "JSON, which has no infinity"),
        (orders(limit=0), "assets.orders.config.limit: Input should be greater than 0."),
        (orders(table="T"), "assets.orders.config.table: must be lowercase."),
        (orders(table=1), "assets.orders.config.table: Expected a string, got an integer. Put it in quotes."),
        (orders(table=object()), "assets.orders.config.table: A value of type object cannot be"),
        (orders(mode="apend"), """Expected one of "append", "overwrite". Did you mean 'append'?"""),
        (orders(row_count=1), "assets.orders.config.row_count: Unknown field."),
        (orders(pets=[{"kind": "dog"}]), "assets.orders.config.pets[0].tricks: Required, not set."),
        (orders(pets=[{"kind": "cat", "live": 1}]), "pets[0].live: Unknown field. Did you mean 'lives'?"),
        ({"assets": {"plain": {"config": {"x": 1}}}}, "assets.plain.config: plain has no config class."),
        ({"assets": {"report": {"config": {"table": "t"}}}}, "Address its tasks: report/clean."),
        ({"assets": {"report/clean": {"metadata": {}}}}, "only assets carry metadata."),
        ({"assets": {"plain": {"metadata": {"rivers/executor": "paralel"}}}}, "Did you mean 'parallel'?"),
        ({"resources": {"DB": {}}}, "resources.DB: Unknown resource. Did you mean 'db'?"),
        (
            {"resources": {"db": {"pool_size": 51}}},
            "resources.db.pool_size: Input should be less than or equal",
        ),
        ({"resources": {"files": {}}}, "resources.files: files is an IO handler"),
        (
            {"execution": {"executor": "parallel", "max_workers": 0}},
            "max_workers: Expected a positive integer.",
        ),
    ],
)
def test_a_bad_document(document, message):
    with pytest.raises(LaunchError) as caught:
        launch_to_run_config(document, REPO)
    assert message in str(caught.value)
    assert len(caught.value.problems) == 1


@pytest.mark.parametrize(
    ("run_config", "message"),
    [
        ({"op": {}}, "op: Unknown field. Did you mean 'ops'?"),
        ({"ops": {"ordrs": {}}}, "ops.ordrs: Unknown op. Did you mean 'orders'?"),
        ({"ops": {"orders": {"config": {"table": "t"}}}}, "ops.orders.config.table: Unknown field."),
        (
            {"ops": {"orders": {"config": {"config": {"table": 1}}}}},
            "ops.orders.config.config.table: Expected",
        ),
        (
            {"ops": {"orders": {"config": {"config": {"table": {"env": "T"}}}}}},
            "rivers does not read {env: NAME}",
        ),
        (
            {"ops": {"plain": {"inputs": {"x": 1}}}},
            "ops.plain.inputs: A launch document cannot configure inputs.",
        ),
        ({"ops": {"report": {"config": {"tasks": {"clen": {}}}}}}, "Did you mean 'clean'?"),
        ({"resources": {"db": {"pool_size": 1}}}, "resources.db.pool_size: Unknown field."),
        (
            {"execution": {"config": {"multiprocess": {"max_concurrent": "2"}}}},
            "multiprocess.max_concurrent: Exp",
        ),
        ({"execution": {"config": {"multiprocess": {}, "in_process": {}}}}, "Takes only one of"),
    ],
)
def test_bad_run_config(run_config, message):
    with pytest.raises(LaunchError) as caught:
        run_config_to_launch(run_config, REPO)
    assert message in str(caught.value)


def test_every_problem_is_told_at_once():
    with pytest.raises(LaunchError) as caught:
        launch_to_run_config({**orders(limt=1, mode=2), "resources": {"x": {}}, "other": 1}, REPO)
    assert len(caught.value.problems) == 4


def test_a_document_that_holds_itself_is_refused():
    document = {}
    document["assets"] = document
    with pytest.raises(LaunchError, match="Nested more than 64"):
        launch_to_run_config(document, REPO)


def test_what_only_dagster_has_is_reported():
    run_config = {
        "loggers": {"console": {"config": {"log_level": "INFO"}}},
        "execution": {"config": {"multiprocess": {"max_concurrent": 0, "start_method": {"spawn": {}}}}},
    }
    with pytest.warns(LaunchWarning) as caught:
        assert run_config_to_launch(run_config, REPO) == {"execution": {"executor": "parallel"}}
    paths = [str(each.message).partition(":")[0] for each in caught]
    assert paths == ["loggers", "execution.config.multiprocess.start_method"]


def test_the_model_and_whole_floats_are_accepted():
    run_config = launch_to_run_config(LaunchDocument(**orders(limit=5.0)), REPO)
    assert repr(run_config["ops"]["orders"]["config"]["config"]["limit"]) == "5"


def test_fields_that_something_else_may_fill_are_not_required():
    class Nested(BaseModel):
        host: str
        port: int

    class Settings(BaseSettings):
        model_config = ConfigDict(env_nested_delimiter="__")
        nested: Nested

    class Spelled(BaseModel):
        first: int = Field(validation_alias=AliasChoices("one", "uno"))
        deep: int = Field(validation_alias=AliasPath("outer", "inner"))

    class Filled(BaseModel):
        day: str

        @model_validator(mode="before")
        @classmethod
        def today(cls, values):
            return {"day": "today", **values}

    given = {Settings: {"nested": {"port": 1}}, Spelled: {"uno": 1, "outer": {"inner": 2}}, Filled: {}}
    for model, values in given.items():
        repo = repository(with_config("a", model, []))
        job = to_dagster(repo).resolve_implicit_global_asset_job_def()
        assert dg.validate_run_config(job, launch_to_run_config({"assets": {"a": {"config": values}}}, repo))


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({}, "Missing required config entry"),
        ({"config": {"table": "t", "limt": 1}}, "unexpected config entry"),
        ({"config": {"table": "T"}}, "table: must be lowercase"),
        ({"config": {"table": "t", "pets": [{"kind": "cat", "tricks": []}]}}, r"pets\[0\].tricks: Unknown"),
        (
            {"config": {"table": "t"}, "metadata": {"rivers/executor": "fast"}},
            "Expected in_process or parallel",
        ),
    ],
)
def test_dagster_itself_refuses_before_a_run_exists(config, message):
    with dg.DagsterInstance.ephemeral() as instance:
        with pytest.raises(dg.DagsterInvalidConfigError, match=message):
            run(to_dagster(REPO), {"ops": {"orders": {"config": config}}}, ["orders"], instance=instance)
        assert instance.get_runs() == []


def test_a_selection_checks_the_resources_that_it_uses():
    @rs.Asset
    def reader(db: Database):
        pass

    defs = to_dagster(repository(reader, plain, resources={"db": Database()}))
    subset = defs.resolve_implicit_global_asset_job_def().get_subset(asset_selection={dg.AssetKey("reader")})
    with pytest.raises(dg.DagsterInvalidConfigError, match="pool_size: Input should be less"):
        dg.validate_run_config(subset, {"resources": {"db": {"config": {"pool_size": 51}}}})


def test_classes_that_look_alike_keep_their_own_validators():
    def defs(largest):
        class Same(BaseModel):
            n: int = 0

            @field_validator("n")
            @classmethod
            def is_small(cls, n):
                assert n <= largest
                return n

        return to_dagster(repository(with_config("a", Same, [])))

    run_config = {"ops": {"a": {"config": {"config": {"n": 5}}}}}
    assert run(defs(9), run_config).success
    with pytest.raises(dg.DagsterInvalidConfigError):
        run(defs(1), run_config)


def test_the_launchpad_has_descriptions_choices_and_defaults():
    op = to_dagster(REPO).resolve_assets_def("orders").op
    fields = op.config_schema.config_type.fields["config"].config_type.fields
    assert fields["limit"].description == "Rows at most. Greater than 0. Default: 10"
    assert fields["mode"].config_type.config_values == ["append", "overwrite"]
    assert list(fields["pets"].config_type.inner_type.fields) == ["kind", "lives", "tricks"]
    assert fields["limit"].default_value == 10


def test_names_never_collide():
    names = dagster_names(["a/b", "a__b", "a b", "a_b", "a-b", "context", "context_", "é", ""])
    assert len(set(names.values())) == len(names)
    assert "a_b" not in dagster_names(["a b", "a-b"]).values()
    assert (names["a__b"], names["a_b"]) == ("a__b", "a_b")
    for name in names.values():
        dg.op(name=name)(lambda: None)


def test_a_template_holds_only_defaults_that_a_launch_may_repeat():
    class Odd(BaseModel):
        model_config = ConfigDict(arbitrary_types_allowed=True)
        rows: int = None
        top: float = float("inf")
        client: object = object()
        kept: int = 1

    assert template(surface_of(repository(with_config("a", Odd, []))))["assets"] == {
        "a": {"config": {"kept": 1}}
    }
