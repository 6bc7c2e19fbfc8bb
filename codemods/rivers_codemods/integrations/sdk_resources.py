"""The resources and IO managers that only wrap a vendor's SDK."""

from dataclasses import replace
from typing import Any

from rivers_codemods.integrations.model import Equivalent, LibraryName

_ON_CONTEXT = "get_object_to_set_on_execution_context"
_LOGIN = (
    "account user password database schema role warehouse private_key private_key_password private_key_path "
    "authenticator additional_snowflake_connection_args"
)
_NO_PROVENANCE = "If the process reads `provenance` from its Pipes context, it now gets None."
_HANDLERS = "type_handlers default_load_type create_io_manager"
_OBJECTS = (
    "bucket extension handle_output load_input load_partitions dump_to_path load_from_path get_metadata "
    "path_exists has_output unlink make_directory get_path_for_partition make_safe_partition_path "
    "get_asset_relative_path get_op_output_relative_path _base_path _uri_for_path _get_path _with_extension "
    "_get_path_without_extension _get_paths_for_partitions _load_single_input "
    "_handle_transition_to_partitioned_asset"
)
_OBJECTS_LACK = (
    "fs storage_options load_partitions_async get_loading_input_log_message get_writing_output_log_message "
    "get_loading_input_partition_log_message get_missing_partition_log_message _load_partitions "
    "_load_partition_from_path _get_multipartition_backcompat_paths"
)

_RESOURCES = (
    Equivalent(
        "SnowflakeResource",
        "snowflake",
        "dagster_snowflake dagster_snowflake.resources",
        "snowflake-connector-python",
        fields=f"{_LOGIN} autocommit client_prefetch_threads client_session_keep_alive login_timeout "
        "network_timeout ocsp_response_cache_filename validate_default_parameters paramstyle timezone "
        "connector cache_column_metadata numpy",
        members=f"schema_ get_connection connect_and_execute {_ON_CONTEXT}",
        lacks="create_snowpark_session get_databases get_schemas get_tables get_views get_pipes get_stages "
        "load_table_from_local_parquet validate_authentication validate_connector validate_paramstyle "
        "_connection_args _adbc_connection_args _sqlalchemy_connection_args _sqlalchemy_engine_args "
        "_snowflake_private_key",
        choices={"connector": (None, "sqlalchemy")},
    ),
    Equivalent(
        "SnowflakeConnection",
        "snowflake",
        "dagster_snowflake dagster_snowflake.resources",
        "snowflake-connector-python",
        base=None,
        members="get_connection execute_query execute_queries snowflake_connection_resource",
        lacks="load_table_from_local_parquet",
    ),
    Equivalent(
        "SnowflakePandasIOManager",
        "snowflake_pandas",
        "dagster_snowflake_pandas dagster_snowflake_pandas.snowflake_pandas_type_handler",
        "snowflake-connector-python[pandas]",
        "ConfigurableIOManagerFactory",
        fields=f"{_LOGIN} store_timestamps_as_strings",
        members="schema_",
        lacks=_HANDLERS,
    ),
    Equivalent(
        "DuckDBResource",
        "duckdb",
        "dagster_duckdb dagster_duckdb.resource",
        "duckdb",
        fields="database connection_config",
        differs="Steps that run at once in one process share the database, and do not wait for its lock.",
        members="get_connection",
    ),
    Equivalent(
        "DuckDBPandasIOManager",
        "duckdb_pandas",
        "dagster_duckdb_pandas dagster_duckdb_pandas.duckdb_pandas_type_handler",
        "duckdb pandas",
        "ConfigurableIOManagerFactory",
        fields="database connection_config schema",
        members="schema_",
        lacks=_HANDLERS,
    ),
    Equivalent(
        "MySQLResource",
        "mysql",
        "dagster_mysql dagster_mysql.resources",
        "mysql-connector-python",
        fields="host port user password database additional_parameters",
        members="get_connection",
        lacks="_drop_none_values",
    ),
    Equivalent(
        "S3Resource",
        "s3",
        "dagster_aws.s3 dagster_aws.s3.resources",
        "boto3",
        fields="use_unsigned_session region_name endpoint_url max_attempts profile_name use_ssl verify "
        "aws_access_key_id aws_secret_access_key aws_session_token",
        members=f"get_client {_ON_CONTEXT}",
    ),
    Equivalent(
        "S3PickleIOManager",
        "s3",
        "dagster_aws.s3 dagster_aws.s3.io_manager",
        "boto3",
        "ConfigurableIOManager",
        fields="s3_resource s3_bucket s3_prefix",
        members="inner_io_manager handle_output load_input",
        old_name="ConfigurablePickledObjectS3IOManager",
    ),
    Equivalent(
        "PickledObjectS3IOManager",
        "s3",
        "dagster_aws.s3 dagster_aws.s3.io_manager",
        "boto3",
        "UPathIOManager",
        fields="s3_bucket s3_session s3_prefix",
        members=f"s3 {_OBJECTS}",
        lacks=f"{_OBJECTS_LACK} _sanitize_path",
    ),
    Equivalent(
        "GCSResource",
        "gcs",
        "dagster_gcp dagster_gcp.gcs dagster_gcp.gcs.resources",
        "google-cloud-storage",
        fields="project",
        members=f"get_client {_ON_CONTEXT}",
    ),
    Equivalent(
        "GCSPickleIOManager",
        "gcs",
        "dagster_gcp.gcs dagster_gcp dagster_gcp.gcs.io_manager",
        "google-cloud-storage",
        "ConfigurableIOManager",
        fields="gcs gcs_bucket gcs_prefix",
        members="_internal_io_manager handle_output load_input",
        old_name="ConfigurablePickledObjectGCSIOManager",
    ),
    Equivalent(
        "PickledObjectGCSIOManager",
        "gcs",
        "dagster_gcp.gcs dagster_gcp.gcs.io_manager",
        "google-cloud-storage",
        "UPathIOManager",
        fields="bucket client prefix",
        members=f"bucket_obj {_OBJECTS}",
        lacks=_OBJECTS_LACK,
    ),
    Equivalent(
        "BigQueryResource",
        "bigquery",
        "dagster_gcp dagster_gcp.bigquery.resources",
        "google-cloud-bigquery",
        fields="project location gcp_credentials",
        differs="Steps that run at once in one process all see the key in gcp_credentials, if it is given.",
        members=f"get_client {_ON_CONTEXT}",
    ),
    Equivalent(
        "SlackResource",
        "slack",
        "dagster_slack dagster_slack.resources",
        "slack-sdk",
        fields="token",
        members="get_client",
    ),
    Equivalent(
        "SSHResource",
        "ssh",
        "dagster_ssh dagster_ssh.resources",
        "paramiko",
        fields="remote_host remote_port username password key_file key_string timeout keepalive_interval "
        "compress no_host_key_check allow_host_key_change",
        members="get_connection get_tunnel sftp_get sftp_put log set_logger setup_for_execution _host_proxy "
        "_key_obj",
        lacks="_logger",
    ),
    *(
        Equivalent(
            name,
            "pyspark",
            "dagster_pyspark dagster_pyspark.resources",
            "pyspark",
            fields="spark_config",
            differs="Steps in one process share a Spark session, with the settings that started it.",
            members="spark_session spark_context _spark_session",
            lacks="_init_session",
        )
        for name in ("PySparkResource", "LazyPySparkResource")
    ),
    Equivalent(
        "PipesSubprocessClient",
        "pipes",
        "dagster",
        "",
        base=None,
        fields="env cwd forward_termination forward_stdio termination_timeout_seconds",
        members="run",
        lacks="get_external_run_connection",
        differs=_NO_PROVENANCE,
        is_shared=False,
        run_keywords="context command extras env cwd",
    ),
    Equivalent(
        "PipesDockerClient",
        "docker",
        "dagster_docker dagster_docker.pipes",
        "docker",
        base=None,
        fields="env registry",
        members="run",
        lacks="_create_container get_external_run_connection",
        differs=_NO_PROVENANCE,
        is_shared=False,
        run_keywords="context image extras command env registry container_kwargs",
    ),
)


def _function(name: str, like: str, needs: str = "", **more: str) -> Equivalent:
    [original] = (one for one in _RESOURCES if one.name == like)
    changes: dict[str, Any] = {"members": "", "lacks": "", **more}
    return replace(original, name=name, base=None, old_name=None, needs=needs, **changes)


CLASSES = (
    *_RESOURCES,
    _function("snowflake_resource", "SnowflakeResource", lacks="load_table_from_local_parquet"),
    _function("snowflake_pandas_io_manager", "SnowflakePandasIOManager"),
    _function("duckdb_pandas_io_manager", "DuckDBPandasIOManager"),
    _function("s3_resource", "S3Resource"),
    _function("s3_pickle_io_manager", "S3PickleIOManager", "s3", fields="s3_bucket s3_prefix"),
    _function("gcs_resource", "GCSResource"),
    _function("gcs_pickle_io_manager", "GCSPickleIOManager", "gcs", fields="gcs_bucket gcs_prefix"),
    _function("bigquery_resource", "BigQueryResource"),
    _function("slack_resource", "SlackResource"),
)
FUNCTIONS = tuple(
    LibraryName(name, "s3", "dagster_aws.s3.sensor", "boto3") for name in ("get_objects", "get_s3_keys")
)
"""These take and give the same plain values in both engines."""
SLACK_SENSOR = LibraryName(
    "make_slack_on_run_failure_sensor", "slack", "dagster_slack dagster_slack.sensors", "slack-sdk"
)
