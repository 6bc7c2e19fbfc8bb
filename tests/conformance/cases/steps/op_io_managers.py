"""The values of ops pass through the IO manager that the project has chosen."""

import json
from pathlib import Path

import dagster as dg
from probe import record


class Json(dg.ConfigurableIOManager):
    label: str

    def _path(self, context):
        return "-".join(context.get_asset_identifier() if context.has_asset_key else context.get_identifier())

    def handle_output(self, context, obj):
        where = context.asset_key.path if context.has_asset_key else context.get_identifier()[1:]
        record(self.label, "stores", where, obj)
        Path(self._path(context)).write_text(json.dumps(obj))

    def load_input(self, context):
        record(self.label, "loads", context.name, context.upstream_output.name)
        return json.loads(Path(self._path(context)).read_text())


@dg.op(out={"pair": dg.Out(), "word": dg.Out(io_manager_key="other")})
def make():
    return (1, 2), "w"


@dg.op
def use(pair, word):
    record("use", type(pair).__name__, word)
    return len(pair)


@dg.op
def last(number) -> None:
    record("last", number)


@dg.job
def chores():
    last(use(*make()))


@dg.graph_asset
def counted():
    return use(*make())


resources = {"io_manager": Json(label="default"), "other": Json(label="other")}
defs = dg.Definitions(assets=[counted], jobs=[chores], resources=resources)


def scenario(engine):
    assert ["use", "list", "w"] in engine.run_job("chores").records
    assert ["default", "stores", ["counted"], 2] in engine.materialize("counted").records
