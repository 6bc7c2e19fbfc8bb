"""Dagster's Components, and those of dagster-dbt, dagster-dlt and dagster-sling."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rivers_codemods.edits import Imported
from rivers_codemods.integrations.model import KEY, PACKAGE, SPEC, LibraryName, Method, Value, results

SDK = "jinja2 pyyaml"
LOADER = Imported(f"{PACKAGE}.components", "load_components")
STEP_METHODS = ("execute", "get_cli_args")
"""Those of a tool's component that take a step's context."""

_CORE_MODELS = "dagster.components.resolved.core_models"
_DEFINITIONS = Method(returns=Value("a component's definitions"))
_ASSET_ATTRIBUTES = (
    "deps description metadata group_name skippable code_version owners tags kinds automation_condition "
    "partitions_def freshness_policy key key_prefix"
)
_BASE_LACKS = (
    "load get_schema get_model_cls get_decl_type get_description get_code_references_for_yaml "
    "from_attributes_dict from_yaml_path get_form_config resolve_from_yaml resolve_from_dict"
)


@dataclass(frozen=True, eq=False)
class ComponentClass(LibraryName):
    """A class that a project's component is built on, or that a YAML file names."""

    methods: Mapping[str, Method] = field(default_factory=dict)
    """Those whose results are checked."""
    lacks: str = ""
    """The attributes that only Dagster's has."""
    sections: Mapping[str, str] = field(default_factory=dict)
    """The keys that each section of its attributes may have."""
    variables: str = ""
    """What its templates can use, beside what all can."""
    differs: str = ""


def _name(name: str, home: str = "dagster") -> LibraryName:
    return LibraryName(name, "components", home, SDK)


def _tool(name: str, module: str, package: str, inner: str) -> tuple[str, str, str, str]:
    homes = f"{package} {package}.components.{inner}.component"
    return name, module, homes, f"{SDK} rivers[{package.removeprefix('dagster_')}]"


_SHARED = {"get_asset_spec": Method(returns=SPEC), "build_defs": _DEFINITIONS}
_EXECUTE = Method(returns=results("what a component's `execute` gives"))

COMPONENT = ComponentClass(
    "Component", "components", "dagster", SDK, {"build_defs": _DEFINITIONS}, lacks=_BASE_LACKS
)
DBT = ComponentClass(
    *_tool("DbtProjectComponent", "dbt.component", "dagster_dbt", "dbt_project"),
    methods={
        **_SHARED,
        "build_defs_from_state": _DEFINITIONS,
        "execute": _EXECUTE,
        "asset_key_for_model": Method(returns=KEY),
    },
    lacks=f"{_BASE_LACKS} defs_state_config op_config_schema config_cls get_asset_check_spec refresh_state "
    "write_state_to_path _get_op_spec _base_translator _project_manager _get_dbt_event_iterator "
    "_validated_manifest _validated_translator",
    sections={
        "project": "project_dir target_path profiles_dir profile target packaged_project_dir state_path "
        "prepare_project_cli_args",
        "translation": _ASSET_ATTRIBUTES,
        "translation_settings": "enable_asset_checks enable_duplicate_source_asset_keys "
        "enable_code_references enable_dbt_selection_by_name enable_source_tests_as_checks "
        "enable_source_metadata",
        "include_metadata": "column_metadata row_count",
    },
    variables="spec node partition_key partition_key_range partition_time_window",
    differs="dbt runs in the project's own folder, where Dagster may have run it in a copy.",
)
DLT = ComponentClass(
    *_tool("DltLoadCollectionComponent", "dlt_component", "dagster_dlt", "dlt_load_collection"),
    methods={**_SHARED, "execute": _EXECUTE},
    lacks=f"{_BASE_LACKS} _base_translator",
    sections={"translation": _ASSET_ATTRIBUTES},
    variables="spec resource pipeline",
    differs="The metadata of a load has rivers' entries, and of Dagster's only rows_loaded and dataset_name.",
)
SLING = ComponentClass(
    *_tool(
        "SlingReplicationCollectionComponent",
        "sling_component",
        "dagster_sling",
        "sling_replication_collection",
    ),
    methods={**_SHARED, "execute": _EXECUTE, "build_asset": Method(returns=Value("a replication's asset"))},
    lacks=f"{_BASE_LACKS} _base_translator",
    sections={"translation": _ASSET_ATTRIBUTES},
    variables="spec stream_definition",
    differs="The target is not queried for row counts or columns. rivers records the rows that Sling wrote.",
)
CLASSES = (COMPONENT, DBT, DLT, SLING)
BY_SPELLING = {spelling: one for one in CLASSES for spelling in one.spellings}

RESOLVABLE, MODEL, RESOLVER = _name("Resolvable"), _name("Model"), _name("Resolver")
LOAD_CONTEXT, RESOLUTION_CONTEXT = _name("ComponentLoadContext"), _name("ResolutionContext")
TEMPLATE_VAR, INSTANCE = _name("template_var"), _name("component_instance")
FIELD_TYPES: Mapping[LibraryName, Value | None] = {
    _name("ResolvedAssetKey"): KEY,
    _name("ResolvedAssetSpec"): SPEC,
    _name("ResolvedAssetCheckSpec"): Value("a check spec", "name asset_key description blocking metadata"),
    _name("ResolvedAssetAttributes", _CORE_MODELS): None,
}
"""Each with what may be done with such a field's value."""
PLAIN = (
    _name("ComponentTypeSpec"),
    _name("OpSpec", _CORE_MODELS),
    *(
        LibraryName(name, DLT.module, DLT.homes.split()[-1], DLT.sdk)
        for name in ("DltLoadSpecModel", "DltComponentTranslator")
    ),
    LibraryName("SlingReplicationSpecModel", SLING.module, SLING.homes.split()[-1], SLING.sdk),
)
NAMES = (
    *CLASSES,
    *(RESOLVABLE, MODEL, RESOLVER, LOAD_CONTEXT, RESOLUTION_CONTEXT, TEMPLATE_VAR, INSTANCE),
    *FIELD_TYPES,
    *PLAIN,
)
