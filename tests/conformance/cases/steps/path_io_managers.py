"""The files of a path IO manager, for odd keys, missing values and an asset that gains partitions."""

import json
from pathlib import Path

import dagster as dg
from probe import record

NEEDS_DAGSTER = "1.13"  # 1.12 writes a key that starts with a slash outside its folder
keys = dg.StaticPartitionsDefinition(["a.b", "x/y", "/rooted", "a b"])


class Json(dg.UPathIOManager):
    extension = ".json"

    def dump_to_path(self, context, obj, path):
        record(str(path))
        path.write_text(json.dumps(obj))

    def load_from_path(self, context, path):
        return json.loads(path.read_text())


@dg.asset(key=["raw", "orders.v2"], partitions_def=keys, io_manager_key="json")
def orders(context: dg.AssetExecutionContext):
    return None if context.partition_key == "a b" else context.partition_key


@dg.asset(ins={"orders": dg.AssetIn(["raw", "orders.v2"])})
def every(orders):
    return orders


@dg.asset(
    ins={
        "orders": dg.AssetIn(
            ["raw", "orders.v2"], partition_mapping=dg.SpecificPartitionsPartitionMapping(["a.b"])
        )
    }
)
def one_as_dictionary(orders: dict[str, str]):
    return orders


@dg.asset(ins={"orders": dg.AssetIn(["raw", "orders.v2"], input_manager_key="constant")})
def overridden(orders):
    return orders


class Constant(dg.IOManager):
    def handle_output(self, context, obj): ...

    def load_input(self, context):
        return [context.upstream_output.asset_key.path, sorted(context.asset_partition_keys)]


@dg.asset(partitions_def=keys, backfill_policy=dg.BackfillPolicy.single_run())
def pickled(context: dg.AssetExecutionContext):
    return 1


defs = dg.Definitions(
    assets=[orders, every, one_as_dictionary, overridden, pickled],
    resources={"json": Json(Path("json")), "constant": Constant()},
)


def scenario(engine):
    from pathlib import Path

    Path("storage").mkdir(exist_ok=True)
    Path("storage/pickled").write_text("from before it had partitions")
    for key in ("a.b", "x/y", "/rooted", "a b"):
        assert engine.materialize("raw/orders.v2", "pickled", partition=key).success
    assert Path("storage/pickled/a.b").is_file()
    assert engine.materialize("every").values["every"]["x/y"] == "x/y"
    engine.materialize("one_as_dictionary")
    assert engine.materialize("overridden").success
