from rivers_codemods.edits import Imported, Piece
from rivers_codemods.to_rivers.analysis.literals import keyword
from rivers_codemods.to_rivers.analysis.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.usage import port_methods

RULE = Rewrite(
    "Tests and scripts",
    "`materialize`, `build_asset_context` and their kin come from `compat.testing`. In a test, or under "
    '`if __name__ == "__main__":`, a definition goes through `testing.view(...)`, which can be called '
    "and has Dagster's methods. See [Tests](migrate.md#tests).",
    """
    @dg.asset
    def orders(context: dg.AssetExecutionContext) -> list[int]:
        context.log.info("Reading")
        return [1, 2]


    if __name__ == "__main__":
        assert orders(dg.build_asset_context()) == [1, 2]
        assert dg.materialize([orders]).output_for_node("orders") == [1, 2]
    """,
)

_CONTEXT = "resources resources_config asset_config instance partition_key"
_RUN = "assets run_config instance resources partition_key raise_on_error tags selection"
_IO_CONTEXT = "definition_metadata metadata asset_key partition_key"
HELPERS = {
    "materialize": (_RUN, ""),
    "materialize_to_memory": ("assets run_config instance resources", _RUN),
    "build_asset_context": (_CONTEXT, "run_tags"),
    "build_asset_check_context": ("resources resources_config asset_config instance", ""),
    "build_op_context": ("resources op_config resources_config instance config partition_key", "run_tags"),
    "build_sensor_context": (
        "instance cursor repository_name repository_def sensor_name resources definitions",
        "last_sensor_start_time last_run_key last_tick_completion_time",
    ),
    "build_schedule_context": ("instance scheduled_execution_time resources repository_def", ""),
    "build_output_context": ("step_key name", f"{_IO_CONTEXT} run_id"),
    "build_input_context": ("name", f"{_IO_CONTEXT} upstream_output asset_partitions_def"),
    "build_init_resource_context": ("config resources instance", ""),
    "build_resources": ("resources instance resource_config", ""),
}
"""Each with the parameters that it takes by position, and those that it takes only by keyword."""
RESULT_ATTRIBUTES = (
    "success run_id output_for_node asset_value asset_materializations_for_node "
    "get_asset_materialization_events get_asset_check_evaluations get_failed_step_keys"
)


def testing(text: str) -> tuple[Piece, ...]:
    return Imported("rivers_dagster.compat", "testing"), f".{text}"


@RULE.handles(*HELPERS)
def port_helper(site: Site) -> None:
    positional, keywords = HELPERS[name := site.symbol.name]
    is_test = site.unit in site.project.outside
    if site.call or not is_test:
        arguments = site.arguments(positional, f"{keywords} {'**' * is_test}")
        if not is_test and (instance := arguments.get("instance")):
            advice = "Request a run from a sensor or schedule in its place."
            raise Unsupported(f"{name} is given an instance, outside a test", instance, advice)
    if name.startswith("materialize") and site.call:
        port_methods(site, site.call, RESULT_ATTRIBUTES)
    site.swap(testing(name))


def port_instance(site: Site) -> bool:
    """Whether this is an instance that lives only as long as a test, which is then ported."""
    is_temporary = site.member in ("ephemeral", "local_temp") or site.symbol.name == "instance_for_test"
    if is_temporary and site.call and not (site.call.args or keyword(site.call, "overrides")):
        site.edits.replace(site.call, *testing("Instance()"))
    elif site.is_annotation:
        site.swap(testing("Instance"))
    elif site.member == "get":
        advice = "Launch with `repo.materialize`, or `repo.get_job(...).execute`"
        site.unit.block(f"DagsterInstance.get() opens Dagster's own storage. {advice}", site.node)
    else:
        return False
    return True
