"""The Parquet files and Delta tables of dagster-polars. rivers has no handler for Parquet files."""

from collections.abc import Mapping
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from types import NoneType
from typing import Any, get_args, get_origin

import polars as pl
from pydantic import Field

from rivers_dagster.compat.integrations.base import Integration
from rivers_dagster.compat.resources.definitions import ResourceContext
from rivers_dagster.compat.resources.io_managers import (
    InputContext,
    IOContext,
    IOManagerFactory,
    OutputContext,
)
from rivers_dagster.compat.resources.path_io_managers import PathIOManager
from rivers_dagster.compat.resources.storage_folder import storage_folder

DataFramePartitions = dict[str, pl.DataFrame]
LazyFramePartitions = dict[str, pl.LazyFrame]

_WRITE_OPTIONS = ("compression", "compression_level", "statistics", "row_group_size")
_SCAN_OPTIONS = ("n_rows", "row_index_name", "row_index_offset", "low_memory")


class DeltaWriteMode(StrEnum):
    error = "error"
    append = "append"
    overwrite = "overwrite"
    ignore = "ignore"


def _kinds(hint: object) -> set[object]:
    """The types in a hint such as `dict[str, pl.LazyFrame | None]`."""
    return {hint}.union(*map(_kinds, get_args(hint)))


class _Frames(PathIOManager):
    def dump_to_path(self, context: OutputContext, obj: Any, path: Any) -> None:
        if obj is None and NoneType in _kinds(context.dagster_type.typing_type):
            context.log.warning("%s gave None, so nothing is stored.", context.step_key)
        else:
            self._write(context, obj, path)

    def load_from_path(self, context: InputContext, path: Any) -> Any:
        kinds = _kinds(context.dagster_type.typing_type)
        if not path.exists():
            if NoneType in kinds:
                return None
            raise FileNotFoundError(f"{path} does not exist.")
        frame = self._scan(context, path).select(context.definition_metadata.get("columns") or "*")
        return frame if pl.LazyFrame in kinds else frame.collect()

    def get_metadata(self, context: OutputContext, obj: Any) -> Mapping[str, Any]:
        return {"dagster/row_count": len(obj)} if isinstance(obj, pl.DataFrame) else {}

    def _write(self, context: OutputContext, frame: Any, path: Any) -> None:
        raise NotImplementedError

    def _scan(self, context: InputContext, path: Any) -> pl.LazyFrame:
        raise NotImplementedError


class _ParquetFiles(_Frames):
    extension = ".parquet"

    def _write(self, context: OutputContext, frame: Any, path: Any) -> None:
        declared = {"statistics": False, **context.definition_metadata}
        options = {name: declared[name] for name in _WRITE_OPTIONS if name in declared}
        if isinstance(frame, pl.LazyFrame):
            frame.sink_parquet(str(path), **options)
        elif (pyarrow_options := declared.get("pyarrow_options")) is not None:
            frame.write_parquet(str(path), use_pyarrow=True, pyarrow_options=pyarrow_options, **options)
        else:
            frame.write_parquet(str(path), **options)

    def _scan(self, context: InputContext, path: Any) -> pl.LazyFrame:
        declared = context.definition_metadata
        options = {name: declared[name] for name in _SCAN_OPTIONS if name in declared}
        return pl.scan_parquet(
            str(path), hive_partitioning=declared.get("hive_partitioning", True), **options
        )


class _DeltaTables(_Frames):
    """With `partition_by` in its metadata an asset is one table. Otherwise each partition is one."""

    extension = ".delta"

    def __init__(self, base_path: Any, settings: "PolarsDeltaIOManager") -> None:
        super().__init__(base_path)
        self._settings = settings

    def handle_output(self, context: OutputContext, obj: Any) -> None:
        if _partition_by(context):
            self.dump_to_path(context, obj, self._get_path(context))
        else:
            super().handle_output(context, obj)

    def load_partitions(self, context: InputContext) -> Any:
        if not _partition_by(context):
            return super().load_partitions(context)
        path, keys = self._get_path(context), context.asset_partition_keys
        frame = self.load_from_path(context, path)
        is_by_key = get_origin(context.dagster_type.typing_type) is dict and len(keys) > 1
        return dict.fromkeys(keys, frame) if is_by_key else frame

    def _rows(self, context: IOContext, path: Any) -> Any:
        from rivers_dagster.compat.integrations.delta.tables import DeltaRows  # Parquet needs no deltalake

        rows = DeltaRows(str(path), {})
        columns = _partition_by(context)
        return replace(rows, stored=context.stored, columns_by_dimension=columns) if columns else rows

    def _write(self, context: OutputContext, frame: Any, path: Any) -> None:
        declared, settings = context.definition_metadata, self._settings
        options = {
            name: one for name, one in declared.get("delta_write_options", {}).items() if name != "engine"
        }
        options |= {"schema_mode": settings.schema_mode} if settings.schema_mode else {}
        if isinstance(options.get("partition_by"), str):
            options["partition_by"] = [options["partition_by"]]
        mode = DeltaWriteMode(declared.get("mode") or settings.mode).value
        self._rows(context, path).write(context, frame.lazy().collect().to_arrow(), mode, **options)

    def _scan(self, context: InputContext, path: Any) -> pl.LazyFrame:
        version = context.definition_metadata.get("version", self._settings.version)
        return pl.scan_pyarrow_dataset(self._rows(context, path).read(version and int(version)))


def _partition_by(context: IOContext) -> Any:
    output = getattr(context, "upstream_output", None) or context
    return context.has_asset_partitions and output.definition_metadata.get("partition_by")


class _Manager(IOManagerFactory, Integration):
    base_dir: str | None = None

    @property
    def _base_path(self) -> Any:
        if self.base_dir and "://" in self.base_dir:
            from upath import UPath

            return UPath(self.base_dir)
        return Path(self.base_dir) if self.base_dir else storage_folder()


class PolarsParquetIOManager(_Manager):
    def create_io_manager(self, context: ResourceContext) -> PathIOManager:
        return _ParquetFiles(self._base_path)


class PolarsDeltaIOManager(_Manager):
    mode: DeltaWriteMode = DeltaWriteMode.overwrite
    schema_mode: str | None = Field(None, pattern="merge|overwrite")
    version: int | None = None

    def create_io_manager(self, context: ResourceContext) -> PathIOManager:
        return _DeltaTables(self._base_path, self)
