"""Run config for Dagster definitions as a launch document, judged by running both."""

import enum
from typing import Literal

import dagster as dg
import pytest
from pydantic import Field

from rivers_dagster import from_dagster, launch_to_run_config, run_config_to_launch
from rivers_dagster.launch import LaunchError, LaunchWarning
from rivers_dagster.launch.conversion import surface_of
from rivers_dagster.launch.dialog import Dialog
from rivers_dagster.launch.editing import template
from tests.launch.launching import QUIET, run
from tests.names import dagster_key

SEEN = []


class Speed(enum.Enum):
    FAST = "quick"
    SLOW = "slow"


class Cat(dg.Config):
    kind: Literal["cat"] = "cat"


class Dog(dg.Config):
    kind: Literal["dog"] = "dog"
    tricks: int


class OrdersConfig(dg.Config):
    limit: int = Field(10, gt=0, description="Rows at most.")
    speed: Speed = Speed.SLOW
    table: str = "orders"


class PetConfig(dg.Config):
    pet: Cat | Dog = Field(discriminator="kind")


class Database(dg.ConfigurableResource):
    password: str
    host: str = "localhost"
    pool_size: int = 10


@dg.asset(key_prefix="shop")
def orders(config: OrdersConfig, db: Database):
    SEEN.append((config, db.host, db.pool_size, db.password))


@dg.asset
def pets(config: PetConfig):
    SEEN.append(config)


@dg.multi_asset(
    specs=[dg.AssetSpec("left"), dg.AssetSpec("right")], can_subset=True, config_schema={"n": int}
)
def halves(context):
    SEEN.append(context.op_config)
    yield from (dg.MaterializeResult(asset_key=key) for key in context.selected_asset_keys)


@dg.op(config_schema=int)
def scale(context):
    SEEN.append(context.op_config)
    return 1


@dg.op
def loose(context):
    SEEN.append(context.op_config)


@dg.graph_asset
def scaled():
    return scale()


@dg.job
def chores():
    scale.alias("first")()
    loose()


def definitions(password=None, jobs=()):
    db = Database(host="production", password=password or dg.EnvVar("DB_PASSWORD"))
    return dg.Definitions([orders, pets, halves, scaled], jobs=[chores, *jobs], resources={"db": db})


@pytest.fixture(autouse=True)
def _environment(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "from the environment")
    SEEN.clear()


CASES = {
    "shop__orders": (
        {"assets": {"shop__orders": {"config": {"speed": "quick"}}}},
        {"ops": {"shop__orders": {"config": {"speed": "FAST"}}}},
    ),
    "pets": (
        {"assets": {"pets": {"config": {"pet": {"kind": "dog", "tricks": 2}}}}},
        {"ops": {"pets": {"config": {"pet": {"dog": {"tricks": 2}}}}}},
    ),
    "right": (
        {"assets": {"left": {"config": {"n": 2}}, "right": {"config": {"n": 2}}}},
        {"ops": {"halves": {"config": {"n": 2}}}},
    ),
    "scaled": (
        {"assets": {"scaled": {"config": {"scale": 3}}}},
        {"ops": {"scaled": {"ops": {"scale": {"config": 3}}}}},
    ),
    "chores": (
        {"assets": {"chores": {"config": {"first": 4, "loose": {"any": [1]}}}}},
        {"ops": {"first": {"config": 4}, "loose": {"config": {"any": [1]}}}},
    ),
}


def on_both(name, document, run_config):
    if name == "chores":
        chores.execute_in_process({**QUIET, **run_config})
    else:
        run(definitions(), run_config, [dagster_key(name)])
    by_dagster, SEEN[:] = list(SEEN), []
    with from_dagster(definitions()) as repo:
        repo.materialize([name], config=document)
    assert by_dagster == SEEN
    return by_dagster


@pytest.mark.parametrize("name", CASES)
def test_each_kind_of_step(name):
    document, run_config = CASES[name]
    assert launch_to_run_config(document, definitions()) == run_config
    assert run_config_to_launch(run_config, definitions()) == document
    assert on_both(name, document, run_config)


def test_a_resource_keeps_the_values_that_a_document_leaves_alone():
    document = {"resources": {"db": {"pool_size": 2}}}
    run_config = launch_to_run_config(document, definitions())
    assert run_config["resources"]["db"]["config"]["password"] == {"env": "DB_PASSWORD"}
    assert run_config_to_launch(run_config, definitions()) == document
    assert on_both("shop__orders", document, run_config)[0][1:] == ("production", 2, "from the environment")


def test_a_resource_loses_the_values_that_run_config_leaves_out():
    run_config = {"resources": {"db": {"config": {"password": "typed"}}}}
    with pytest.warns(LaunchWarning, match="resources.db.config.host: Dagster puts this back"):
        document = run_config_to_launch(run_config, definitions())
    assert on_both("shop__orders", document, run_config)[0][1:] == ("localhost", 10, "typed")


def test_run_config_objects_and_environment_variables():
    run_config = dg.RunConfig({"shop__orders": OrdersConfig(table=dg.EnvVar("NOT_SET_HERE"))})
    document = run_config_to_launch(run_config, definitions())
    assert document["assets"]["shop__orders"]["config"]["table"] == {"env": "NOT_SET_HERE"}
    assert launch_to_run_config(document, definitions()) == {"ops": run_config.to_config_dict()["ops"]}


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"assets": {"orders": {}}}, "Did you mean 'shop__orders'?"),
        (
            {"assets": {"shop/orders": {"config": {"limit": 0}}}},
            "config.limit: Input should be greater than 0.",
        ),
        ({"assets": {"shop/orders": {"config": {"speed": "FAST"}}}}, 'Expected one of "quick", "slow"'),
        ({"assets": {"shop/orders": {"metadata": {"a": "b"}}}}, "Dagster cannot change an asset's metadata"),
        ({"assets": {"left": {"config": {"n": 1}}, "right": {"config": {"n": 2}}}}, "Make them equal."),
        ({"assets": {"scaled": {"config": {}}}}, "assets.scaled.config.scale: Required, not set."),
        ({"resources": {"db": {"pool": 2}}}, "resources.db.pool: Unknown field. Did you mean 'pool_size'?"),
    ],
)
def test_a_bad_document(document, message):
    with pytest.raises(LaunchError) as caught:
        launch_to_run_config(document, definitions())
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("run_config", "message"),
    [
        ({"ops": {"shop_orders": {}}}, "ops.shop_orders: Unknown op. Did you mean 'shop__orders'?"),
        ({"ops": {"shop__orders": {"config": {"limt": 1}}}}, "ops.shop__orders.config.limt: Unknown field."),
        ({"ops": {"shop__orders": {"outputs": {"result": {"a": 1}}}}}, "cannot configure outputs"),
        ({"ops": {"scaled": {"ops": {"scal": {"config": 1}}}}}, "ops.scaled.ops.scal: Unknown op."),
        ({"ops": {"scaled": {"config": {"scale": 1}}}}, "ops.scaled.config: scaled takes no config."),
        (
            {"ops": {"halves": {"config": {"n": 1}}, "first": {"config": 1}}},
            "No job has this op and the others.",
        ),
        ({"resources": {"db": {"config": {"pool_size": 1}}}}, "resources.db.config.password: Required"),
    ],
)
def test_bad_run_config(run_config, message):
    with pytest.raises(LaunchError) as caught:
        run_config_to_launch(run_config, definitions())
    assert message in str(caught.value)


def test_ops_in_two_jobs_need_the_jobs_name():
    defs, run_config = definitions(jobs=[chores.graph.to_job("twin")]), {"ops": {"first": {"config": 1}}}
    with pytest.raises(LaunchError, match=r"chores, twin\. Name the job"):
        run_config_to_launch(run_config, defs)
    assert run_config_to_launch(run_config, defs, job="twin") == {
        "assets": {"twin": {"config": {"first": 1}}}
    }


def test_the_dialog_shows_defaults_descriptions_and_choices():
    model = Dialog(definitions()).config_class("shop/orders")
    fields = model.model_json_schema()["properties"]
    assert (fields["limit"]["default"], fields["limit"]["description"]) == (10, "Rows at most.")
    assert fields["speed"]["anyOf"][0] == {"enum": ["quick", "slow"]}
    with pytest.raises(ValueError, match="Did you mean 'limit'"):
        model(limt=1)


def test_an_untouched_template_runs_as_defined():
    prefilled = template(surface_of(definitions()), ["shop__orders"])
    assert prefilled["resources"] == {"db": {"pool_size": 10}}
    seen = on_both("shop__orders", prefilled, launch_to_run_config(prefilled, definitions()))
    assert seen == [(OrdersConfig(), "production", 10, "from the environment")]
