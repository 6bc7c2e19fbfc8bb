"""Converting between Arrow and the data frames that the table IO managers take, without importing those."""

import sys
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds

from rivers_dagster.errors import RiversDagsterError


def library_of(kind: object) -> str:
    return getattr(kind, "__module__", "").partition(".")[0]


def to_arrow(frame: Any, asset: str) -> pa.Table:
    match library_of(type(frame)):
        case "pandas":
            return pa.Table.from_pandas(frame)
        case "polars":
            return frame.lazy().collect().to_arrow()
        case "pyarrow" | "arro3":
            return frame.to_table() if isinstance(frame, ds.Dataset) else pa.table(frame)
    raise RiversDagsterError(
        f"{asset} gave a {type(frame).__name__}, and its IO manager stores data frames. "
        "An asset that stores nothing needs `-> None`."
    )


def from_arrow(rows: ds.Dataset, columns: list[str] | None, kind: Any, asset: str) -> Any:
    """The rows as that kind of data frame. A lazy kind reads none of them yet."""
    library = library_of(kind)
    if library == "polars":
        lazy = sys.modules["polars"].scan_pyarrow_dataset(rows).select(columns or "*")
        return lazy if issubclass(kind, type(lazy)) else lazy.collect()
    if library == "pandas":
        return rows.to_table(columns).to_pandas()
    if kind is ds.Dataset:
        return rows
    if library in ("pyarrow", "arro3"):
        reader = rows.scanner(columns).to_reader()
        reader = (
            reader if library == "pyarrow" else sys.modules["arro3.core"].RecordBatchReader.from_arrow(reader)
        )
        return reader.read_all() if kind.__name__ == "Table" else reader
    raise RiversDagsterError(f"Annotate the input {asset} with the kind of data frame to load it as.")
