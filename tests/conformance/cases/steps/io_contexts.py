"""What an IO manager's contexts hold, for each base class."""

import json
from pathlib import Path

import dagster as dg
from probe import record

NOW = "2025-03-05T12:00"
days = dg.DailyPartitionsDefinition("2025-03-01")


def describe(what, context):
    partitions = context.has_asset_partitions and [
        context.asset_partition_keys,
        context.asset_partition_key_range,
        context.asset_partitions_time_window,
        context.asset_partitions_def.get_partition_keys(),
    ]
    record(
        what,
        context.asset_key.path,
        context.name,
        context.has_asset_key,
        context.has_partition_key and context.partition_key,
        partitions,
    )
    record(
        what,
        "metadata",
        context.asset_key.path,
        dict(context.definition_metadata),
        str(context.dagster_type.typing_type),
    )


class Tables(dg.ConfigurableIOManager):
    prefix: str = "main"

    def handle_output(self, context: dg.OutputContext, obj):
        describe("store", context)
        record("stored", obj, context.step_key, context.get_asset_identifier(), bool(context.run_id))
        context.add_output_metadata({"m_table": f"{self.prefix}.{context.asset_key.path[-1]}"})

    def load_input(self, context: dg.InputContext):
        describe("load", context)
        record(
            "upstream",
            context.upstream_output.name,
            context.upstream_output.definition_metadata.get("table"),
            context.upstream_output.asset_key.path,
        )
        return [1]


class Memo(dg.IOManager):
    def __init__(self, label):
        self.label = label

    def handle_output(self, context, obj):
        record("memo", self.label, obj)
        yield {"m_label": self.label}

    def load_input(self, context):
        return self.label


class Memos(dg.ConfigurableIOManagerFactory):
    label: str

    def create_io_manager(self, context):
        return Memo(self.label)


@dg.io_manager(config_schema={"label": str})
def memo(context):
    return Memo(context.resource_config["label"])


class Json(dg.UPathIOManager):
    extension = ".json"

    def dump_to_path(self, context, obj, path):
        record("file", str(path))
        path.write_text(json.dumps(obj))

    def load_from_path(self, context, path):
        return json.loads(path.read_text())

    def get_metadata(self, context, obj):
        return {"m_size": len(obj)}


@dg.asset(
    key_prefix="shop",
    io_manager_key="tables",
    metadata={"table": "t", "columns": ["a"], "size": 3},
    partitions_def=days,
)
def orders() -> list[int]:
    return [1]


@dg.asset(ins={"rows": dg.AssetIn(["shop", "orders"], metadata={"columns": ["b"]})}, io_manager_key="made")
def summary(rows: list) -> int:
    return 2


@dg.asset(partitions_def=days, io_manager_key="files")
def copied(orders: list[int]) -> list[int]:
    return orders


@dg.asset(partitions_def=days, io_manager_key="elsewhere")
def read(copied: list[int]) -> list[int]:
    return copied


@dg.asset(io_manager_key="function")
def untyped(summary):
    return None


@dg.asset(io_manager_key="tables")
def nothing() -> None: ...


@dg.asset(io_manager_key="tables")
def reported() -> dg.MaterializeResult:
    return dg.MaterializeResult(metadata={"m_rows": 1})


@dg.multi_asset(
    outs={
        "first": dg.AssetOut(key=["a", "one"], io_manager_key="tables"),
        "second": dg.AssetOut(io_manager_key="made"),
    }
)
def pair() -> tuple[int, str]:
    return 1, "two"


outside = dg.SourceAsset("outside", io_manager_key="tables", metadata={"table": "theirs"})


@dg.asset
def inside(outside) -> list:
    return outside


resources = {
    "tables": Tables(),
    "made": Memos(label="factory"),
    "function": memo.configured({"label": "function"}),
    "files": Json(Path("json")),
    "elsewhere": dg.FilesystemIOManager(base_dir="pickles"),
}
defs = dg.Definitions(
    assets=[orders, summary, copied, read, untyped, nothing, reported, pair, outside, inside],
    resources=resources,
)


def scenario(engine):
    from pathlib import Path

    run = engine.materialize("shop/orders", "copied", "read", partition="2025-03-02")
    assert run.metadata == {
        "shop/orders[2025-03-02]": {"m_table": "main.orders"},
        "copied[2025-03-02]": {"m_size": 1},
    }
    assert Path("pickles/read/2025-03-02").is_file()
    assert engine.materialize("summary", "untyped").success
    assert engine.materialize("nothing", "reported").records == []
    assert engine.materialize("a/one", "second").success
    assert engine.materialize("inside").values == {"inside": [1]}
