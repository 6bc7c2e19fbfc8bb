"""Run config, retries and factories do the same after a port."""

from collections import Counter

import pytest
import rivers as rs

from rivers_dagster.rivers_internals.assets import retry_waits


def test_a_setting_named_env_is_not_a_variable(same):
    source = """
        @dg.resource(config_schema={"env": str})
        def r(c):
            return c.resource_config["env"]

        @dg.asset(required_resource_keys={"r"})
        def a(context):
            record(context.resources.r)

        defs = dg.Definitions([a], resources={"r": r.configured({"env": "prod"})}, SERIAL)
    """
    assert same(source) == [["prod"]]


def test_a_field_named_env_is_not_a_variable(same):
    source = """
        class C(dg.Config):
            env: str = "dev"

        class R(dg.ConfigurableResource):
            env: str = "dev"

        @dg.asset
        def a(config: C, r: R):
            record(config.env, r.env)

        j = dg.define_asset_job(
            "j",
            config={
                "ops": {"a": {"config": {"env": "prod"}}},
                "resources": {"r": {"config": {"env": "prod"}}},
            },
        )
        k = dg.define_asset_job("k", config=dg.RunConfig(ops={"a": C(env="x")}))

        defs = dg.Definitions([a], jobs=[j, k], resources={"r": R()}, SERIAL)
    """
    assert same(source, {"job": "j"}, {"job": "k"}) == [["x", "dev"]]


def test_a_run_config_does_not_reach_a_nested_resource(same):
    source = """
        class Db(dg.ConfigurableResource):
            u: str = "prod"

        class W(dg.ConfigurableResource):
            db: Db

        @dg.asset
        def a(w: W, db: Db):
            record(w.db.u, db.u)

        db = Db()
        j = dg.define_asset_job("j", config={"resources": {"db": {"config": {"u": "dev"}}}})

        defs = dg.Definitions([a], jobs=[j], resources={"db": db, "w": W(db=db)}, SERIAL)
    """
    assert same(source, {"job": "j"}) == [["prod", "dev"]]


@pytest.mark.parametrize("executor", ["SERIAL", ""])
@pytest.mark.parametrize("where", ["own", "job"])
def test_every_kind_of_asset_is_retried(same, executor, where):
    source = f"""
        policy = dg.RetryPolicy(max_retries=2, delay=0.01)
        own, job = (policy, None) if "{where}" == "own" else (None, policy)

        def fail(context, times):
            record(context.op.name, context.retry_number)
            if context.retry_number < times:
                raise ValueError

        @dg.asset(retry_policy=own)
        def plain(context):
            fail(context, 1)

        @dg.multi_asset(specs=[dg.AssetSpec("a"), dg.AssetSpec("b")], retry_policy=own)
        def multi(context):
            fail(context, 2)

        @dg.asset(retry_policy=own, output_required=False)
        def optional(context):
            fail(context, 9)

        jobs = [dg.define_asset_job("job", op_retry_policy=job)]
        defs = dg.Definitions([plain, multi, optional], jobs=jobs, {executor})
    """
    assert Counter(name for name, _ in same(source, {"job": "job"})) == {
        "plain": 2,
        "multi": 3,
        "optional": 3,
    }


@pytest.mark.parametrize(
    ("backoff", "waits"),
    [
        (None, [0, 0, 0]),
        (rs.Backoff.constant(1.5), [1.5, 1.5, 1.5]),
        (rs.Backoff.linear(2), [2, 4, 6]),
        (rs.Backoff.exponential(1, max_delay=3), [1, 2, 3]),
        (rs.Backoff.fixed([1, 5]), [1, 5, 5]),
    ],
)
def test_a_policys_waits_are_read(backoff, waits):
    assert retry_waits(rs.RetryPolicy(3, backoff=backoff)) == waits


def test_a_ported_job_gives_a_bridged_asset_the_config_that_it_requires(pair):
    project = pair("""
        from typing import Literal, Union
        from pydantic import Field

        class Cat(dg.Config):
            kind: Literal["cat"] = "cat"

        class Dog(dg.Config):
            kind: Literal["dog"] = "dog"

        class Pets(dg.Config):
            pet: Union[Cat, Dog] = Field(discriminator="kind")

        @dg.asset
        def feed(config: Pets):
            record(config.pet.kind)

        @dg.asset
        def other(): ...

        job = dg.define_asset_job("job", config={"ops": {"feed": {"config": {"pet": {"dog": {}}}}}})
        defs = dg.Definitions([feed, other], jobs=[job])
    """)
    assert project.bridged & {"feed", "job"} == {"feed"}
    assert project.assert_same({"job": "job"})[1] == [["dog"]]


def test_a_factory_may_pass_on_any_way_of_naming(same):
    source = """
        def make(prefix=None, key=None, name=None):
            @dg.asset(key_prefix=prefix, name=name, key=key)
            def base(context):
                record(context.asset_key.path)

            return base

        defs = dg.Definitions([make(), make("p"), make(key="k"), make("q", name="n")], SERIAL)
    """
    assert same(source) == [[["base"]], [["k"]], [["p", "base"]], [["q", "n"]]]
