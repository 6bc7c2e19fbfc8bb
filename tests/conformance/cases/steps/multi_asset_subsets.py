"""What a multi-asset is told, and what is recorded, when only some of its outputs are selected."""

import dagster as dg
from probe import record


@dg.multi_asset(
    outs={"a": dg.AssetOut(is_required=False), "b": dg.AssetOut(key=["x", "b"], is_required=False)},
    can_subset=True,
)
def chosen(context: dg.AssetExecutionContext):
    record(context.selected_output_names, sorted(key.path for key in context.selected_asset_keys))
    for name in sorted(context.selected_output_names):
        context.add_output_metadata({"m_name": name}, output_name=name)
        yield dg.Output(name, name)


@dg.asset
def between(a: str) -> str:
    return a * 2


@dg.multi_asset(specs=[dg.AssetSpec("first"), dg.AssetSpec("last", deps=["middle"])], can_subset=True)
def around(context: dg.AssetExecutionContext):
    record("around", sorted(key.path for key in context.selected_asset_keys))
    for key in context.selected_asset_keys:
        yield dg.MaterializeResult(asset_key=key)


@dg.asset(deps=["first"])
def middle() -> None:
    record("middle")


@dg.multi_asset(
    outs={"p": dg.AssetOut(is_required=False), "q": dg.AssetOut(is_required=False)},
    internal_asset_deps={"p": {dg.AssetKey("a")}, "q": {dg.AssetKey("between")}},
    can_subset=True,
)
def inputs(context: dg.AssetExecutionContext, a: str, between: str):
    for name in context.selected_output_names:
        yield dg.Output([a, between], name)


defs = dg.Definitions(assets=[chosen, between, around, middle, inputs])


def scenario(engine):
    assert engine.materialize("x/b").values == {"x/b": "b"}
    assert engine.materialize("a", "between").values == {"a": "a", "between": "aa"}
    assert engine.materialize("p").values == {"p": ["a", "aa"]}
    assert engine.materialize("first", "middle", "last").ordered == [
        ["around", [["first"]]],
        ["middle"],
        ["around", [["last"]]],
    ]
