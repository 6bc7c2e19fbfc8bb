"""Each entry that a `config_schema` can have, with Dagster's implicit defaults."""

import dagster as dg
from probe import record

ENV = {"ROWS": "12", "NAME": "north"}


@dg.asset(
    config_schema={
        "text": dg.Field(dg.String, default_value="a"),
        "source": dg.Field(dg.StringSource, default_value={"env": "NAME"}),
        "rows": dg.Field(dg.IntSource, default_value=1),
        "share": dg.Field(float, default_value=1),
        "absent": dg.Field(int, is_required=False),
        "noneable": dg.Noneable(str),
        "none": dg.Field(dg.Noneable(int), default_value=None),
        "anything": dg.Field(dg.Any, default_value=[1, {"env": "NAME"}]),
        "open": dg.Permissive(),
        "plain": dict,
        "shape": dg.Shape(
            {"inner": dg.Field(int, default_value=2), "absent": dg.Field(str, is_required=False)}
        ),
        "preset": dg.Field({"a": int, "b": dg.Field(int, default_value=4)}, default_value={"a": 3}),
        "no_shape": dg.Field({"a": dg.Field(int, default_value=1)}, is_required=False),
        "grid": dg.Field([[int]], default_value=[[1]]),
        "rules": dg.Field(
            dg.Array({"name": str, "on": dg.Field(bool, default_value=True)}), default_value=[{"name": "r"}]
        ),
        "limits": dg.Field({str: int}, default_value={"a": 1}),
        "max-age": dg.Field(int, default_value=1),
        "_private": dg.Field(int, default_value=2),
        "copy": dg.Field(bool, default_value=False),
        "model_config": dg.Field(str, default_value="small"),
    }
)
def load(context) -> None:
    record(context.op_config)


written = {
    "rows": {"env": "ROWS"},
    "share": 3,
    "absent": 0,
    "noneable": "b",
    "open": {"x": 1},
    "shape": {"absent": "here"},
    "preset": {"a": 5},
    "no_shape": {},
    "rules": [{"name": "s", "on": False}],
    "limits": {"env": 2},
    "max-age": 9,
    "copy": True,
}
job = dg.define_asset_job("written", config={"ops": {"load": {"config": written}}})
defs = dg.Definitions(assets=[load], jobs=[job])


def scenario(engine):
    [[seen]] = engine.materialize().records
    assert (seen["none"], seen["open"], seen["preset"], "absent" in seen) == (
        None,
        {},
        {"a": 3, "b": 4},
        False,
    )
    assert engine.run_job("written").records[0][0]["rows"] == 12
    assert engine.materialize(config={"ops": {"load": {"config": {"max-age": 4, "text": "b"}}}}).success
