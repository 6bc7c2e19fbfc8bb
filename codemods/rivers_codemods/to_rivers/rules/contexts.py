import ast

from rivers_codemods.index import Function
from rivers_codemods.to_rivers.analysis.instance_uses import INSTANCE
from rivers_codemods.to_rivers.analysis.links import parameter_annotated
from rivers_codemods.to_rivers.analysis.site import DagsterProject, Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, compat, made_by, name_of, rs
from rivers_codemods.to_rivers.analysis.usage import (
    EITHER_HAS,
    GIVES_KEY,
    KEY,
    KEYS,
    PARTITIONS,
    Allowed,
    Each,
    Returned,
    allow,
    attributes_read,
)
from rivers_dagster.findings import Rule, Severity

RULE = Rewrite(
    "Contexts",
    "A context is followed into every helper that it is passed to. If rivers' own has all that is read "
    "from it, it is annotated as that; if `compat.AssetContext` has, as that. Otherwise the asset stays "
    "bridged. Only an automatic retry has a parent and a root run.",
    """
    def folder(context: dg.AssetExecutionContext) -> str:
        return "/".join(context.asset_key.path)


    @dg.asset
    def report(context: dg.AssetExecutionContext) -> None:
        context.log.info("Writing")


    @dg.asset
    def export(context) -> None:
        print(folder(context))
    """,
)

DEBUG_LOG = Rule("debug-log", Severity.INFO, "rivers does not keep debug records by default.")

CONTEXT_NAMES = ("context", "_context", "context_", "_")

_NATIVE = frozenset({"log", "run_id", "partition_key", "has_partition_key"})
_RUN = allow(
    "run_id tags job_name run_config parent_run_id root_run_id is_resume_retry "
    "is_finished is_success is_failure is_failure_or_canceled"
)
STEP_CONTEXT = allow("op_config run_config run_id job_name log", dagster_run=_RUN)
_SPEC = allow(
    "metadata group_name description tags kinds owners code_version",
    key=KEY,
    deps=Each(allow("", asset_key=KEY)),
)
DEFINITION = allow(
    "metadata_by_key group_names_by_key descriptions_by_key tags_by_key owners_by_key code_versions_by_key "
    "asset_deps to_source_asset",
    keys=KEYS,
    key=KEY,
    dependency_keys=KEYS,
    partitions_def=PARTITIONS,
    specs=Each(_SPEC),
    specs_by_key=Each(_SPEC),
    get_asset_spec=Returned(_SPEC),
    op=allow("name"),
    node_def=allow("name"),
)
"""What `compat.definition(asset)` has."""
STEP: dict[str, Allowed | None] = {
    **allow(
        f"{' '.join(_NATIVE)} resources retry_number op_config run_config job_name run_tags has_tag get_tag "
        "add_output_metadata log_event get_mapping_key "
        "multi_partition_key asset_partition_key_range asset_partition_key_range_for_output "
        "asset_partition_key_range_for_input "
        "add_asset_metadata selected_output_names "
        "partition_keys partition_key_range has_partition_key_range "
        "partition_time_window asset_partition_key_for_output asset_partition_keys_for_output "
        "asset_partitions_time_window_for_output asset_partition_key_for_input "
        "asset_partition_keys_for_input asset_partitions_time_window_for_input",
        asset_key=KEY,
        selected_asset_keys=KEYS,
        asset_key_for_output=GIVES_KEY,
        asset_key_for_input=GIVES_KEY,
        assets_def=DEFINITION,
        op=allow("name"),
        op_def=allow("name"),
        run=_RUN,
        dagster_run=_RUN,
        instance=INSTANCE,
        job_def=allow("name"),
        get_step_execution_context=Returned(STEP_CONTEXT),
    )
}
STEP["op_execution_context"] = STEP
STEP[EITHER_HAS] = allow(
    "asset_partitions_def_for_input asset_partitions_def_for_output consume_events describe_op get "
    "get_asset_provenance get_mapping_key get_op_execution_context get_output_metadata has_assets_def "
    "has_events has_partitions is_subset load_asset_value location_name log_event node_handle op_handle "
    "output_for_asset_key pdb repository_def requires_typed_event_stream selected_asset_check_keys "
    "set_data_version set_requires_typed_event_stream step_launcher typed_event_stream_error_message "
    "asset_metadata asset_name code_version config drain_data_version group is_multi_asset kinds "
    "mark_partition_failed output_metadata output_selection partition register_data_version tags "
    "rivers nodes own inputs pool op_name added_metadata node logged_events hooks failed_partitions selected "
    "partition_metadata selected_checks closing lent"
)


def needs_compat(project: DagsterProject, context: ast.arg) -> bool:
    names = attributes_read(project, context, STEP, context.arg)
    for logger in project.sinks.of(context) if "log" in names else ():
        match project.index.parent(project.index.parent(logger) or logger):
            case ast.Call(func=ast.Attribute(attr="log", value=owner), args=[level, *_]) if owner is logger:
                if isinstance(project.constant(level), str):
                    raise Unsupported("rivers' logger takes a level only as a number", level)
    return not names <= _NATIVE


def check_wrappers(project: DagsterProject, function: Function) -> None:
    """A decorator of the project's own sees the context too, as its wrapper's first argument."""
    for decorator in function.decorator_list:
        for wrapper in project.sinks.wrappers(decorator):
            for context in wrapper.args.args[:1]:
                attributes_read(project, context, STEP, "context")
            rest = project.index.binding(wrapper.args.vararg) if not wrapper.args.args else None
            for use in project.index.uses(rest) if rest else ():
                match project.index.parent(use):
                    case ast.Subscript(slice=ast.Constant(value=0)) as first:
                        attributes_read(project, first, STEP, "context")


@RULE.handles("AssetExecutionContext", "OpExecutionContext")
def port_context(site: Site) -> None:
    site.require_annotation()
    parameter, function = parameter_annotated(site.index, site.node), site.index.function_around(site.node)
    decorators = function.decorator_list[:1] if parameter and function else []
    if any(made_by(name_of(site.index, one)) in (ValueKind.SENSOR, ValueKind.SCHEDULE) for one in decorators):
        site.swap(compat("TickContext"))  # Dagster does not look at a trigger's annotation
        return
    is_native = parameter is not None and not needs_compat(site.project, parameter)
    site.swap(rs("AssetExecutionContext") if is_native else compat("AssetContext"))
    for sink in (
        site.project.sinks.of(parameter) if parameter and site.unit.module.mentions(".debug(") else ()
    ):
        method = site.index.parent(sink)
        if getattr(method, "attr", "") == "debug" and method and site.project.units.of(method) is site.unit:
            site.report(DEBUG_LOG, "rivers keeps this record only if RUST_LOG is set to debug.", method)
            break
