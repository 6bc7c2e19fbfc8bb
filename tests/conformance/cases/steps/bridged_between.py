"""A ported multi-asset runs in two parts, around an asset that stays Dagster's."""

import dagster as dg
from probe import record

BRIDGED = ("middle",)


@dg.multi_asset(
    specs=[
        dg.AssetSpec("first"),
        dg.AssetSpec("second", deps=["first"]),
        dg.AssetSpec("last", deps=["middle"]),
    ],
    can_subset=True,
)
def around(context: dg.AssetExecutionContext):
    keys = sorted(context.selected_asset_keys)
    record([key.path for key in keys])
    for key in keys:
        yield dg.MaterializeResult(asset_key=key)


@dg.asset(deps=["second"])
def middle() -> None:  # rivers-dagster: skip
    record("middle")


defs = dg.Definitions(assets=[around, middle])


def scenario(engine):
    assert engine.materialize().ordered == [[[["first"], ["second"]]], ["middle"], [[["last"]]]]
