"""A config class has an enum's member, where the context has its value. A schema gives the member."""

import enum

import dagster as dg
from probe import record


class Size(enum.Enum):
    SMALL = 1
    LARGE = 2


class Box(dg.Config):
    size: Size = Size.SMALL


class Order(dg.Config):
    size: Size = Size.SMALL
    others: list[Size]
    box: Box = Box()


class Shelf(dg.ConfigurableResource):
    size: Size

    def setup_for_execution(self, context):
        record("shelf", repr(self.size), repr(context.resource_config))


@dg.asset
def by_class(context: dg.AssetExecutionContext, config: Order, shelf: Shelf) -> None:
    given = context.op_execution_context.op_config
    record("class", repr(config.size), repr([given["size"], given["others"], given["box"]]))


SIZE = dg.Enum.from_python_enum(Size)
MODE = dg.Field(dg.Enum("Mode", [dg.EnumValue("full"), dg.EnumValue("new")]), default_value="new")


@dg.asset(config_schema={"mode": MODE, "size": dg.Field(SIZE, default_value="LARGE")})
def by_schema(context: dg.AssetExecutionContext) -> None:
    record("schema", repr(sorted(context.op_execution_context.op_config.items())))


config = {"ops": {"by_class": {"config": {"size": "LARGE", "others": ["SMALL"]}}}}
jobs = [dg.define_asset_job("large", config=config)]
defs = dg.Definitions(assets=[by_class, by_schema], jobs=jobs, resources={"shelf": Shelf(size=Size.LARGE)})


def scenario(engine):
    assert engine.run_job("large").records == [
        ["class", "<Size.LARGE: 2>", "[2, [1], {'size': 1}]"],
        ["schema", "[('mode', 'new'), ('size', <Size.LARGE: 2>)]"],
        ["shelf", "<Size.LARGE: 2>", "{'size': 2}"],
    ]
