"""The IO managers for Delta tables, Iceberg tables and Polars' files."""

from functools import partial

from rivers_codemods.integrations.model import Choices, Equivalent, LibraryName

_DELTA = "rivers[delta-pyarrow]"
_ICEBERG = "pyiceberg[pyarrow]"  # rivers[iceberg] asks for a later release than dagster-iceberg allows
_HANDLERS = "type_handlers default_load_type"
_DELTA_FIELDS = "root_uri mode storage_options client_options table_config schema writer_properties"
_OWN_METADATA = "The metadata of a write has rivers' entries."
_POLARS_LACKS = (
    "storage_options extension fs dump_to_path load_from_path scan_df_from_path sink_df_to_path unlink "
    "write_df_to_path handle_output load_input load_partitions load_partitions_async has_output path_exists "
    "get_metadata make_directory make_safe_partition_path type_router_is_eager get_path_for_partition "
    "get_asset_relative_path get_op_output_relative_path get_writing_output_log_message "
    "get_loading_input_log_message get_loading_input_partition_log_message get_missing_partition_log_message "
    "_get_multipartition_backcompat_paths _get_path _get_path_without_extension _get_paths_for_partitions "
    "_get_patito_metadata _handle_transition_to_partitioned_asset _load_partition_from_path _load_partitions "
    "_load_single_input _with_extension _base_path"
)

_manager = partial(Equivalent, base="ConfigurableIOManagerFactory", lacks=_HANDLERS, members="schema_")
_settings = partial(Equivalent, base=None, is_shared=False)
_official = partial(
    _manager,
    fields=f"{_DELTA_FIELDS} overwrite_schema writer_engine custom_metadata",
    differs=f"A time partition is all rows in its window, not only those at its start. {_OWN_METADATA}",
)
_community = partial(
    _manager,
    fields=f"{_DELTA_FIELDS} schema_mode merge_config commit_properties parquet_read_options",
    differs=_OWN_METADATA,
)
_iceberg = partial(
    _manager,
    fields="name config namespace db_io_manager",
    differs=f"A new table's partition fields have PyIceberg's names. {_OWN_METADATA}",
)
_polars = partial(_manager, members="", differs="The metadata of a write has no table schema or sample.")


def _storage_settings(module: str, package: str) -> list[Equivalent]:
    homes = dict.fromkeys(("Local", "S3", "Azure", "Gcs", "Client"), f"{package} {package}.config")
    if package == "dagster_deltalake":
        homes["Client"] = f"{package}.config"
    return [
        _settings(f"{name}Config", module, where, _DELTA, members="str_dict", takes_any_keyword=True)
        for name, where in homes.items()
    ]


CLASSES = (
    _official("DeltaLakePyarrowIOManager", "deltalake", "dagster_deltalake", _DELTA),
    _official("DeltaLakePandasIOManager", "deltalake", "dagster_deltalake_pandas", f"{_DELTA} pandas"),
    _official("DeltaLakePolarsIOManager", "deltalake", "dagster_deltalake_polars", f"{_DELTA} polars"),
    *_storage_settings("deltalake", "dagster_deltalake"),
    _community("DeltaLakePyarrowIOManager", "delta_community", "dagster_delta", _DELTA),
    _community("DeltaLakePolarsIOManager", "delta_community", "dagster_delta", f"{_DELTA} polars"),
    *_storage_settings("delta_community", "dagster_delta"),
    _settings(
        "MergeConfig",
        "delta_community",
        "dagster_delta dagster_delta.config",
        _DELTA,
        fields="merge_type predicate source_alias target_alias error_on_type_mismatch",
    ),
    _polars(
        "PolarsParquetIOManager", "polars", "dagster_polars", "polars", fields="base_dir", lacks=_POLARS_LACKS
    ),
    _polars(
        "PolarsDeltaIOManager",
        "polars",
        "dagster_polars",
        f"{_DELTA} polars",
        fields="base_dir mode schema_mode version",
        lacks=f"{_POLARS_LACKS} get_delta_version_to_load get_partition_filters get_predicate",
    ),
    _iceberg("PyArrowIcebergIOManager", "iceberg", "dagster_iceberg.io_manager.arrow", _ICEBERG),
    _iceberg("PandasIcebergIOManager", "iceberg", "dagster_iceberg.io_manager.pandas", f"{_ICEBERG} pandas"),
    _iceberg(
        "PolarsIcebergIOManager",
        "iceberg",
        "dagster_iceberg.io_manager.polars",
        f"{_ICEBERG} polars",
        fields="name config namespace db_io_manager reader_override",
        lacks=f"{_HANDLERS} _validate_reader_override",
    ),
    _settings(
        "IcebergCatalogConfig",
        "iceberg",
        "dagster_iceberg.config",
        _ICEBERG,
        fields="properties partition_field_name_prefix",
        lacks="validate_partition_field_name_prefix",
    ),
)

_MODES = "error append overwrite ignore"
CHOICES = (
    Choices("WriteMode", "deltalake", "dagster_deltalake", _DELTA, _MODES),
    Choices("WriteMode", "delta_community", "dagster_delta", _DELTA, f"{_MODES} merge create_or_replace"),
    Choices("SchemaMode", "delta_community", "dagster_delta", _DELTA, "overwrite merge"),
    Choices(
        "MergeType",
        "delta_community",
        "dagster_delta dagster_delta.config",
        _DELTA,
        "deduplicate_insert update_only upsert replace_delete_unmatched",
    ),
    Choices("DeltaWriteMode", "polars", "dagster_polars", "polars", _MODES),
)
TYPES = tuple(
    LibraryName(name, "polars", "dagster_polars", "polars")
    for name in ("DataFramePartitions", "LazyFramePartitions")
)
