"""dagster-dbt."""

from rivers_codemods.integrations.model import KEY, SPEC, Equivalent, LibraryName, Method, Value, results

_SDK = "rivers[dbt]"


def _homes(module: str) -> str:
    return f"dagster_dbt dagster_dbt.{module}"


def _name(name: str, module: str) -> LibraryName:
    return LibraryName(name, "dbt", _homes(module), _SDK)


_EVENTS = results(
    "DbtEventIterator",
    fetch_row_counts="",
    fetch_column_metadata="rivers has no column lineage, so only the columns' names and types are recorded.",
    with_insights="Nothing is sent to Dagster+ Insights.",
)
_MESSAGE = Value(
    "DbtCliEventMessage",
    "raw_event is_result_event",
    {"to_default_asset_events": Method(returns=results("its events"))},
)
_INVOCATION = Value(
    "DbtCliInvocation",
    "is_successful get_error get_artifact target_path project_dir manifest "
    "dagster_dbt_translator raise_on_error",
    {"stream": Method("", _EVENTS), "stream_raw_events": Method("", Value("dbt's log", items=_MESSAGE))},
)
_INVOCATION.methods["wait"] = Method("", _INVOCATION)

RESOURCE = Equivalent(
    "DbtCliResource",
    "dbt",
    _homes("core.resource"),
    _SDK,
    fields="project_dir global_config_flags profiles_dir profile target dbt_executable state_path",
    members="get_defer_args get_state_args",
    methods={
        "cli": Method(
            "args raise_on_error manifest dagster_dbt_translator context target_path",
            _INVOCATION,
            takes_context=True,
        )
    },
    lacks="_cli_version _get_unique_target_path _initialize_dbt_core_adapter _validate_absolute_path_exists "
    "_validate_path_contains_file convert_path_to_str validate_dbt_executable validate_dbt_version "
    "validate_profiles_dir validate_project_dir validate_state_path",
    is_shared=False,
)
CLASSES = (
    RESOURCE,
    Equivalent(
        "DbtProject",
        "dbt",
        _homes("dbt_project"),
        _SDK,
        base=None,
        fields="project_dir target_path profiles_dir profile target packaged_project_dir state_path "
        "prepare_project_cli_args",
        members="name manifest_path prepare_if_dev preparer",
        lacks="has_uninstalled_deps",
        is_shared=False,
    ),
    Equivalent(
        "DagsterDbtTranslator",
        "dbt",
        _homes("dagster_dbt_translator"),
        _SDK,
        base="object",
        fields="settings",
        members="_settings get_resource_props get_partition_mapping get_partitions_def get_description "
        "get_metadata get_tags get_group_name get_code_version get_owners get_auto_materialize_policy "
        "get_automation_condition",
        methods={"get_asset_key": Method(returns=KEY), "get_asset_spec": Method(returns=SPEC)},
        lacks="get_asset_check_spec _colliding_source_keys",
        is_shared=False,
    ),
    Equivalent(
        "DagsterDbtTranslatorSettings",
        "dbt",
        _homes("dagster_dbt_translator"),
        _SDK,
        base=None,
        fields="enable_asset_checks enable_duplicate_source_asset_keys enable_code_references "
        "enable_dbt_selection_by_name enable_source_tests_as_checks enable_source_metadata",
        lacks="enable_dbt_views_as_virtual_assets get_form_config model resolve_from_dict resolve_from_model "
        "resolve_from_yaml",
        is_shared=False,
    ),
)

ASSETS = _name("dbt_assets", "asset_decorator")
SPECS = _name("build_dbt_asset_specs", "asset_specs")
SELECTION = _name("build_dbt_asset_selection", "asset_utils")
MANIFEST_SELECTION = LibraryName(
    "DbtManifestAssetSelection", "dbt", _homes("dbt_manifest_asset_selection"), _SDK, called_as="build"
)
SCHEDULE = _name("build_schedule_from_dbt_selection", "asset_utils")
FRESHNESS = _name("build_freshness_checks_from_dbt_assets", "freshness_builder")
SOURCE_KEY = _name("get_asset_key_for_source", "asset_utils")
SOURCE_KEYS = _name("get_asset_keys_by_output_name_for_source", "asset_utils")
METADATA = _name("default_metadata_from_dbt_resource_props", "asset_utils")
ERROR = _name("DagsterDbtCliRuntimeError", "errors")
PLAIN = (
    _name("default_group_from_dbt_resource_props", "asset_utils"),
    _name("group_from_dbt_resource_props_fallback_to_directory", "asset_utils"),
    LibraryName("DBT_DEFAULT_SELECT", "dbt", "dagster_dbt.asset_utils", _SDK),
)
"""These give the same plain values in both engines."""
TYPES = {
    _name("DbtCliInvocation", "core.dbt_cli_invocation"): _INVOCATION,
    _name("DbtCliEventMessage", "core.dbt_cli_event"): _MESSAGE,
    LibraryName("DbtEventIterator", "dbt", "dagster_dbt.core.dbt_event_iterator", _SDK): _EVENTS,
}
NAMES = (
    ASSETS,
    SPECS,
    SELECTION,
    MANIFEST_SELECTION,
    SCHEDULE,
    FRESHNESS,
    SOURCE_KEY,
    SOURCE_KEYS,
    METADATA,
    ERROR,
    *PLAIN,
    *TYPES,
)
