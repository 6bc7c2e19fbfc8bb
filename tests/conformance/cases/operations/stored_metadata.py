"""An event's metadata is read back under the name that each of Dagster's types gives its value."""

import dagster as dg


@dg.asset
def report() -> dg.MaterializeResult:
    return dg.MaterializeResult(
        metadata={
            "title": "Orders",
            "link": dg.MetadataValue.url("https://example.com/orders"),
            "file": dg.MetadataValue.path("out/orders.csv"),
            "preview": dg.MetadataValue.md("# Orders"),
            "counts": {"rows": [1, 2]},
        }
    )


@dg.asset(deps=[report])
def summary(context: dg.AssetExecutionContext) -> list:
    stored = context.instance.get_latest_materialization_event(dg.AssetKey("report")).asset_materialization
    return [
        stored.metadata["title"].text,
        stored.metadata["link"].url,
        stored.metadata["file"].path,
        stored.metadata["preview"].md_str,
        stored.metadata["counts"].data,
    ]


defs = dg.Definitions(assets=[report, summary])


def scenario(engine):
    engine.materialize("report")
    assert engine.materialize("summary").values == {
        "summary": ["Orders", "https://example.com/orders", "out/orders.csv", "# Orders", {"rows": [1, 2]}]
    }
