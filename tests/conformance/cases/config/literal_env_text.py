"""Text in a config stays as typed, whatever it looks like. Only `EnvVar` and `{"env": ...}` are read."""

import dagster as dg
from probe import record

ENV = {"SECRET": "hunter2", "INDIRECT": "${env:SECRET}"}
OWN_EXECUTOR = True


class Search(dg.Config):
    pattern: str = "${env:SECRET}"
    others: list[str] = ["${env:int:SECRET}"]
    labels: dict[str, str] = {"env": "SECRET"}


class Api(dg.ConfigurableResource):
    text: str
    token: str
    headers: dict[str, str] = {}


@dg.asset
def search(config: Search, api: Api) -> None:
    record(config.pattern, config.others, config.labels, api.text, api.token, api.headers)


@dg.asset(config_schema={"pattern": dg.Field(str, default_value="${env:SECRET}")})
def older(context) -> None:
    record(context.op_config)


written = dg.define_asset_job(
    "written", [search], config=dg.RunConfig(ops={"search": Search(pattern="${env:INDIRECT}")})
)
indirect = dg.define_asset_job(
    "indirect", [search], config=dg.RunConfig(ops={"search": Search(pattern=dg.EnvVar("INDIRECT"))})
)
api = Api(
    text="${env:SECRET}", token=dg.EnvVar("SECRET"), headers={"a": dg.EnvVar("SECRET"), "b": "${env:SECRET}"}
)
defs = dg.Definitions(assets=[search, older], jobs=[written, indirect], resources={"api": api})


def scenario(engine):
    text = "${env:SECRET}"
    resource = [text, "hunter2", {"a": "hunter2", "b": text}]
    assert engine.materialize().records == [
        [text, ["${env:int:SECRET}"], {"env": "SECRET"}, *resource],
        [{"pattern": text}],
    ]
    assert engine.run_job("written").records[0][0] == "${env:INDIRECT}"
    assert engine.run_job("indirect").records[0][0] == text
    own = {"text": text, "token": {"env": "SECRET"}, "headers": {"c": text}}
    config = {"ops": {"search": {"config": {"others": [text]}}}, "resources": {"api": {"config": own}}}
    assert engine.materialize(config=config).records[0][1:] == [
        [text],
        {"env": "SECRET"},
        text,
        "hunter2",
        {"c": text},
    ]
