"""Each thing that an asset's function may return or yield, right or wrong."""

from collections import namedtuple

import dagster as dg

Pair = namedtuple("Pair", "a b")


@dg.asset
def a_tuple():
    return 1, 2


@dg.asset
def a_none():
    return None


@dg.asset
def a_dictionary():
    return {"a_dictionary": 1}


@dg.asset
def with_value() -> dg.MaterializeResult[int]:
    return dg.MaterializeResult(value=3, metadata={"m_rows": 1})


@dg.asset
def unannotated_result():
    return dg.MaterializeResult(metadata={"m_rows": 1})


@dg.asset
def annotated_output() -> dg.Output[int]:
    return dg.Output(1)


@dg.asset
async def awaited() -> int:
    return 1


@dg.asset
async def streamed():
    yield dg.Output(2)


@dg.asset
def yields_bare():
    yield 1


@dg.asset
def yields_nothing():
    yield from ()


@dg.asset
def yields_twice():
    yield dg.Output(1)
    yield dg.Output(2)


@dg.asset
def fails_late():
    yield dg.Output(1)
    raise OSError("cleanup")


@dg.asset
def below_late(fails_late) -> None: ...


@dg.asset(output_required=False)
def skipped():
    yield from ()


@dg.asset
def below_skipped(skipped) -> None: ...


@dg.asset(deps=[skipped])
def after_skipped() -> None: ...


@dg.asset(deps=[skipped, awaited])
def after_both() -> None: ...


@dg.asset
def wrong_key():
    return dg.MaterializeResult(asset_key="another")


@dg.asset
def none_annotated() -> None:
    return 1


@dg.asset
def reads_none(none_result) -> list:
    return [none_result]


@dg.asset
def none_result():
    return None


@dg.asset
def adds_metadata(context: dg.AssetExecutionContext):
    context.add_output_metadata({"m_a": "added", "m_b": "added"})
    context.add_asset_metadata({"m_c": "asset"})
    return dg.Output(1, metadata={"m_a": "returned", "m_c": "returned"})


@dg.multi_asset(outs={"first": dg.AssetOut(), "second": dg.AssetOut(key_prefix="p")})
def as_named_tuple():
    return Pair(1, 2)


@dg.multi_asset(outs={"short_1": dg.AssetOut(), "short_2": dg.AssetOut()})
def too_short():
    return (1,)


@dg.multi_asset(outs={"list_1": dg.AssetOut(), "list_2": dg.AssetOut()})
def as_list():
    return [1, 2]


@dg.multi_asset(specs=[dg.AssetSpec("spec_1"), dg.AssetSpec("spec_2")])
def some_specs():
    yield dg.MaterializeResult(asset_key="spec_2", metadata={"m_rows": 2})


@dg.multi_asset(specs=[dg.AssetSpec("maybe_1", skippable=True), dg.AssetSpec("maybe_2", skippable=True)])
def skippable():
    yield dg.MaterializeResult(asset_key="maybe_2")


@dg.multi_asset(specs=[dg.AssetSpec("swap_1"), dg.AssetSpec("swap_2")])
def swapped():
    return dg.MaterializeResult(asset_key="swap_2", metadata={"m_n": 2}), dg.MaterializeResult(
        asset_key="swap_1", metadata={"m_n": 1}
    )


@dg.multi_asset(
    outs={"half_1": dg.AssetOut(), "half_2": dg.AssetOut()},
    internal_asset_deps={"half_1": set(), "half_2": {dg.AssetKey("half_1")}},
)
def halfway():
    yield dg.Output(1, "half_1")
    raise OSError("the rest")


@dg.asset
def below_half(half_1) -> None: ...


defs = dg.Definitions(
    assets=[
        a_tuple,
        a_none,
        a_dictionary,
        with_value,
        unannotated_result,
        annotated_output,
        awaited,
        streamed,
        yields_bare,
        yields_nothing,
        yields_twice,
        fails_late,
        below_late,
        skipped,
        below_skipped,
        after_skipped,
        after_both,
        wrong_key,
        none_annotated,
        reads_none,
        none_result,
        adds_metadata,
        as_named_tuple,
        too_short,
        as_list,
        some_specs,
        skippable,
        swapped,
        halfway,
        below_half,
    ]
)


def scenario(engine):
    run = engine.materialize()
    assert (run.values["a_tuple"], run.values["p/second"]) == ([1, 2], 2)
    assert "yields_nothing" in run.failed
