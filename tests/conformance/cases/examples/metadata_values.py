"""The example of metadata values, and the other kinds."""

from pathlib import Path

import dagster as dg

EXAMPLE = "Metadata values"
COLUMNS = dg.TableSchema([dg.TableColumn("id", "int", constraints=dg.TableColumnConstraints(nullable=False))])


@dg.asset
def described(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    context.add_output_metadata({"m_added": True})
    values = {
        **describe([1, 2], Path("a/b.csv")),
        "text": dg.MetadataValue.text("a"),
        "url": dg.MetadataValue.url("https://example.com/a"),
        "markdown": dg.MetadataValue.md("# a"),
        "json": dg.MetadataValue.json({"a": [1]}),
        "float": dg.MetadataValue.float(1.5),
        "none": None,
        "no_number": dg.MetadataValue.int(None),
        "list": [1, "a"],
        "dictionary": {"a": 1},
        "bare_path": Path("c"),
    }
    return dg.MaterializeResult(
        metadata={"columns": COLUMNS, **{f"m_{name}": value for name, value in values.items()}}
    )


defs = dg.Definitions(assets=[described])


def scenario(engine):
    metadata = engine.materialize().metadata["described"]
    assert (metadata["m_rows"], metadata["m_path"]) == (2, "a/b.csv")
