"""dagster-dlt, dagster-sling and dagster-airbyte."""

from functools import partial

from rivers_codemods.integrations.model import (
    KEY,
    RESULT,
    SPEC,
    Choices,
    Equivalent,
    LibraryName,
    Method,
    Value,
    results,
)

_SDKS = {"dlt": "rivers[dlt]", "sling": "rivers[sling]", "airbyte": ""}
_SPEC_AND_KEY = {"get_asset_spec": Method(returns=SPEC), "get_asset_key": Method(returns=KEY)}
_SHARED_OPTIONS = "name partitions_def backfill_policy op_tags pool"
_NOT_QUERIED = (
    "The target is not queried for row counts or columns. rivers records the rows that Sling wrote."
)
_DLT_EVENTS = results("DltEventIterator", fetch_row_count="")
_SLING_EVENTS = results(
    "SlingEventIterator", fetch_row_count=_NOT_QUERIED, fetch_column_metadata=_NOT_QUERIED
)


def _place(tool: str, module: str, is_exported: bool = True) -> tuple[str, str, str]:
    homes = [f"dagster_{tool}"] * is_exported + [f"dagster_{tool}.{module}"]
    return tool, " ".join(homes), _SDKS[tool]


def _defaults(more: str = "") -> str:
    names = f"asset_key auto_materialize_policy deps description group_name kinds metadata tags {more}"
    return " ".join(f"_default_{name}_fn" for name in names.split())


_JOB = Value("an Airbyte job", "id status type connection_id start_time last_updated_at duration rows_synced")
_CLIENT = Value(
    "Airbyte's client",
    "workspace_id get_connections get_connection_details get_destination_details start_sync_job "
    "get_job_details cancel_job",
    {"get_jobs_for_connection": Method(returns=Value("Airbyte's jobs", items=_JOB))},
)
_class = partial(Equivalent, is_shared=False)
_workspace = partial(
    _class,
    methods={
        "sync_and_poll": Method("context", results("what sync_and_poll gives"), takes_context=True),
        "get_client": Method("", _CLIENT),
    },
    lacks="fetch_airbyte_workspace_data load_asset_specs process_config_and_initialize_cm_cached "
    "_client _generate_materialization",
    choices={"poll_previous_running_sync": (False,)},
    differs="A sync updates all of its connection's tables. Only those that the run selected are recorded.",
)
_WORKSPACE_FIELDS = (
    "workspace_id client_id client_secret request_max_retries request_retry_delay request_timeout "
    "max_items_per_page poll_interval poll_timeout cancel_on_termination poll_previous_running_sync"
)
_URLS = "rest_api_base_url configuration_api_base_url"

DLT = _class(
    "DagsterDltResource",
    *_place("dlt", "resource"),
    methods={"run": Method(returns=_DLT_EVENTS, takes_context=True)},
    lacks="extract_resource_metadata _run _cast_load_info_metadata _extract_table_schema_metadata",
    differs="The metadata of a load has rivers' entries, and of Dagster's only rows_loaded and dataset_name.",
)
SLING = _class(
    "SlingResource",
    *_place("sling", "resources"),
    fields="connections",
    members="stream_raw_logs",
    methods={
        "replicate": Method(
            "context replication_config dagster_sling_translator debug stream",
            _SLING_EVENTS,
            takes_context=True,
        )
    },
    lacks="get_column_info_for_table get_row_count_for_table prepare_environment run_sling_cli _stdout "
    "_batch_sling_replicate _clean_connection_dict _clean_line _clean_timestamp_log _parse_json_table_output "
    "_get_replication_streams_for_context _process_stdout _query_metadata _replicate _setup_config "
    "_stream_sling_replicate",
)
AIRBYTE = (
    _workspace(
        "AirbyteWorkspace",
        *_place("airbyte", "resources"),
        fields=f"{_WORKSPACE_FIELDS} {_URLS} username password",
    ),
    _workspace(
        "AirbyteCloudWorkspace", *_place("airbyte", "resources"), fields=_WORKSPACE_FIELDS, members=_URLS
    ),
)
CLASSES = (
    DLT,
    _class(
        "DagsterDltTranslator",
        *_place("dlt", "translator"),
        base="object",
        members="get_deps_asset_keys get_description get_metadata get_kinds get_tags get_group_name "
        "get_owners get_automation_condition get_auto_materialize_policy "
        + _defaults("automation_condition owners"),
        methods=_SPEC_AND_KEY,
        lacks="_resolve_back_compat_method",
    ),
    _class(
        "DltResourceTranslatorData",
        *_place("dlt", "translator", is_exported=False),
        base=None,
        fields="resource pipeline",
        members="destination",
    ),
    SLING,
    _class(
        "SlingConnectionResource",
        *_place("sling", "resources"),
        base=None,
        fields="name type connection_string",
        takes_any_keyword=True,
    ),
    _class(
        "DagsterSlingTranslator",
        *_place("sling", "dagster_sling_translator"),
        base="object",
        fields="target_prefix",
        members="sanitize_stream_name get_deps_asset_key get_description get_metadata get_tags get_kinds "
        "get_group_name get_auto_materialize_policy " + _defaults(),
        methods=_SPEC_AND_KEY,
        lacks="_resolve_back_compat_method",
    ),
    *AIRBYTE,
    _class(
        "DagsterAirbyteTranslator",
        *_place("airbyte", "translator"),
        base="object",
        methods={"get_asset_spec": Method(returns=SPEC)},
    ),
    _class(
        "AirbyteConnectionTableProps",
        *_place("airbyte", "translator"),
        base=None,
        fields="table_name stream_prefix stream_name json_schema connection_id connection_name "
        "destination_type database schema",
        members="fully_qualified_table_name",
    ),
)

DECORATORS = {
    LibraryName("dlt_assets", *_place("dlt", "asset_decorator")): (
        f"dlt_source dlt_pipeline dagster_dlt_translator group_name hooks {_SHARED_OPTIONS}",
        (DLT,),
    ),
    LibraryName("sling_assets", *_place("sling", "asset_decorator")): (
        f"replication_config dagster_sling_translator {_SHARED_OPTIONS}",
        (SLING,),
    ),
    LibraryName("airbyte_assets", *_place("airbyte", "asset_decorator")): (
        "connection_id workspace name group_name dagster_airbyte_translator",
        AIRBYTE,
    ),
}
"""Each with its keywords, and the resources that run it."""
AIRBYTE_ASSETS = LibraryName("build_airbyte_assets_definitions", *_place("airbyte", "asset_defs"))
_AIRBYTE_JOBS = ("airbyte.client", "dagster_airbyte.translator", "")
AIRBYTE_JOB = LibraryName("AirbyteJob", *_AIRBYTE_JOBS, called_as="from_job_details"), _JOB
CHOICES = (
    Choices(
        "AirbyteJobStatusType", *_AIRBYTE_JOBS, "RUNNING SUCCEEDED CANCELLED PENDING FAILED ERROR INCOMPLETE"
    ),
)
TYPES = {
    LibraryName("DltEventIterator", *_place("dlt", "dlt_event_iterator", False)): _DLT_EVENTS,
    LibraryName("DltEventType", *_place("dlt", "dlt_event_iterator", False)): RESULT,
    LibraryName("SlingEventIterator", *_place("sling", "sling_event_iterator", False)): _SLING_EVENTS,
    LibraryName("SlingEventType", *_place("sling", "sling_event_iterator", False)): RESULT,
}
NAMES = (*DECORATORS, AIRBYTE_ASSETS, AIRBYTE_JOB[0], *CHOICES, *TYPES)
