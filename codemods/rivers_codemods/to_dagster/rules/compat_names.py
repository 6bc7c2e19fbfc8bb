"""Turning `compat` helpers back into Dagster's names. Most take the same arguments, and are only renamed."""

import ast

from rivers_codemods.edits import Imported
from rivers_codemods.to_dagster.asset_options import as_key, is_asset
from rivers_codemods.to_dagster.calls import Call, written_text
from rivers_codemods.to_dagster.porter import Porter, Rewrite, dg
from rivers_codemods.to_dagster.rules.ambiguous_names import PERIODS, port_ambiguous_names

_SAME = """
    AllPartitionMapping AssetKey AssetMaterialization AssetObservation
    Config ConfigurableIOManager EnvVar Failure Field FilesystemIOManager HookContext IOManager
    IdentityPartitionMapping InputContext LastPartitionMapping MetadataValue MultiPartitionKey
    MultiToSingleDimensionPartitionMapping OutputContext PermissiveConfig RetryRequested RunRequest
    SensorResult SpecificPartitionsPartitionMapping StaticPartitionMapping TimeWindow
    DynamicOut DynamicOutput ExpectationResult multi_asset_check
    TimeWindowPartitionMapping FreshnessPolicy config_from_files
    ResourceDependency TableColumnConstraints TableConstraints TableColumnDep TableColumnLineage
"""
_RENAMED = {
    **{name: name for name in _SAME.split()},
    **{f"{each}_partitions": f"{each.title()}PartitionsDefinition" for each in (*PERIODS, "static", "multi")},
    "time_window_partitions": "TimeWindowPartitionsDefinition",
    "AddPartitions": "AddDynamicPartitionsRequest",
    "AssetContext": "AssetExecutionContext",
    "Check": "AssetChecksDefinition",
    **{f"Check{each}": f"AssetCheck{each}" for each in ("Result", "Severity", "Spec")},
    "DagsterCondition": "AutomationCondition",
    "DeletePartitions": "DeleteDynamicPartitionsRequest",
    "Dep": "AssetDep",
    "FrameworkError": "DagsterError",
    "IOManagerFactory": "ConfigurableIOManagerFactory",
    "In": "AssetIn",
    "MaterializationEvent": "EventLogEntry",
    "Instance": "DagsterInstance",
    **{name: name for name in ("DagsterEvent", "DagsterEventType", "DagsterRun", "DagsterRunStatus")},
    **{name: name for name in ("EventLogRecord", "RunRecord", "RunsFilter")},
    **{f"{each}Selector": f"{each}Selector" for each in ("CodeLocation", "Job", "Repository")},
    **{f"{each}RecordsFilter": f"{each}RecordsFilter" for each in ("Asset", "Event", "RunStatusChange")},
    "Policy": "AutoMaterializePolicy",
    "PolicyRule": "AutoMaterializeRule",
    "PathIOManager": "UPathIOManager",
    "Resource": "ConfigurableResource",
    "ResourceContext": "InitResourceContext",
    "Selection": "AssetSelection",
    "TypeCheck": "TypeCheck",
    "ValueType": "DagsterType",
    "get_logger": "get_dagster_logger",
    "load_assets": "load_assets_from_modules",
    "load_checks": "load_asset_checks_from_modules",
    "load_module_checks": "load_asset_checks_from_current_module",
    "load_package_checks": "load_asset_checks_from_package_module",
    "load_definitions": "load_definitions_from_modules",
    "load_module_assets": "load_assets_from_current_module",
    "load_package_assets": "load_assets_from_package_module",
    "lazy": "definitions",
    "legacy_freshness": "LegacyFreshnessPolicy",
    "listed": "repository",
    "python_type": "PythonObjectDagsterType",
    "resource": "resource",
    "run_config": "RunConfig",
    "table_column": "TableColumn",
    "table_schema": "TableSchema",
    "values_resource": "make_values_resource",
    "with_resources": "with_resources",
}
_IN_TESTS = {
    "definitions": "Definitions",
    "merge": "Definitions.merge",
    "validate_loadable": "Definitions.validate_loadable",
    "Instance": "DagsterInstance.ephemeral",
    "ERRORS": "DagsterError",
}
_DEFINITIONS = {
    "asset_job": ("define_asset_job", "job"),
    "partitioned_schedule": ("build_schedule_from_partitioned_job", "schedule"),
    "ConditionSensor": ("AutomationConditionSensorDefinition", "sensor"),
    "Spec": ("AssetSpec", "asset"),
}
# These only changed the form of their first argument.
_WRAPPERS = (
    "defer",
    "deps",
    "metadata",
    "tags",
    "seconds",
    "rivers_cron",
    "function_of",
    "io_manager",
    "keys",
    "key_text",
    "definition",
    "partition_methods",
)
_METHODS = {
    "cron_schedule": "get_cron_schedule",
    "partition_keys": "get_partition_keys",
    "dimension": "get_partitions_def_for_dimension",
    "first_partition_key": "get_first_partition_key",
    "last_partition_key": "get_last_partition_key",
}


def run(porter: Porter) -> None:
    for kind in ("eager", "lazy"):
        for reference in porter.take(f"compat.DagsterCondition.legacy_{kind}"):
            porter.replace(
                Call(porter, reference).node, *dg(f"AutoMaterializePolicy.{kind}().to_automation_condition()")
            )
    if porter.references("compat.Policy", "compat.Policy.*"):
        _policies_as_conditions(porter)
    port_ambiguous_names(porter)
    for name, new_name in _RENAMED.items():
        for reference in porter.take(f"compat.{name}", f"compat.{name}.*"):
            porter.replace(
                reference, *dg(new_name), (porter.name_of(reference) or "").removeprefix(f"compat.{name}")
            )
    for name, (new_name, kind) in _DEFINITIONS.items():
        for reference in porter.take(f"compat.{name}"):
            with Call(porter, reference) as call:
                _definition(call, new_name, kind)
    for reference in porter.references(
        *(f"compat.{name}" for name in (*_WRAPPERS, *_METHODS, "time_window"))
    ):
        node = Call(porter, reference).node
        if isinstance(node, ast.Call) and node.args and porter.is_unhandled(reference):
            _unwrap(porter, node)
    for reference in porter.take("bridge.for_dagster", "bridge.for_rivers", "bridge.lent_context"):
        call = Call(porter, reference, ("thing",))
        porter.replace(call.node, call.get("thing") or "")
    for reference in porter.take("compat.asset_check"):
        with Call(porter, reference) as call:
            call.become(*dg("asset_check"))
            call.define("check")
    _tests(porter)
    for reference in porter.take("compat.Checked"):
        _checked(Call(porter, reference, ("result", "check_results")))
    for reference in porter.take("compat.partitions_base"):
        call = Call(porter, reference, ("build",))
        porter.replace(call.node, call.get("build") or "")
    for reference in porter.take("compat.partitions_kind"):
        call = Call(porter, reference, ("name",))
        porter.replace(call.node, *dg(f"{written_text(call.get('name'))}PartitionsDefinition"))
    for reference in porter.references("compat.In"):
        _ordering(Call(porter, reference))
    for reference in porter.take("compat.dbt_model_key"):
        porter.replace(reference, Imported("dagster_dbt", "get_asset_key_for_model"))
    for module in porter.modules:
        for reference, target in porter.index.references(module):
            if target == "rivers_dagster.errors.RiversDagsterError" and porter.claim(reference):
                porter.replace(reference, *dg("DagsterError"))
    for reference in porter.take("compat.frame_schema"):
        name = "create_table_schema_metadata_from_dataframe"
        porter.replace(reference, Imported("dagster_pandas.data_frame", name))
    for reference in porter.take("compat.dagster_version"):
        porter.replace(Call(porter, reference).node, *dg("__version__"))
    for reference in porter.take("compat.AssetJob"):
        porter.replace(reference, "object")
    for reference in porter.take("compat.TickContext"):
        porter.replace(reference, *dg(_tick_context(porter, reference)))
    for reference in porter.take("compat.retry_policy"):
        _retry_policy(porter, reference)
    for reference in porter.take("compat.key"):
        _key(Call(porter, reference, ("thing", "prefix")))


def _tests(porter: Porter) -> None:
    for reference in porter.take("compat.testing.*", "compat.types.*"):
        name, call = (porter.name_of(reference) or "").split(".", 2)[2], Call(porter, reference).node
        if name == "view" and isinstance(call, ast.Call):
            porter.replace(call, call.args[0])
        else:
            porter.replace(reference, *dg(_IN_TESTS.get(name, name)))


def _policies_as_conditions(porter: Porter) -> None:
    """A ported policy is a condition, and Dagster's must be made into one."""
    for keyword in (one for module in porter.modules for one in porter.index.scopes[module].keywords):
        value = keyword.value
        if isinstance(value, ast.Call) and porter.callee(value) == "compat.defer" and value.args:
            value = value.args[0]
        if keyword.arg == "automation_condition" and value not in porter.kept and _is_policy(porter, value):
            is_simple = isinstance(value, ast.Name | ast.Attribute | ast.Call)
            before, after = ("", "") if is_simple else ("(", ")")
            porter.edits(value).wrap(value, [before], [f"{after}.to_automation_condition()"])


def _is_policy(porter: Porter, node: ast.expr) -> bool:
    def is_one(value: ast.AST) -> bool:
        match value:
            case ast.Call(func=ast.Attribute(attr="with_rules" | "without_rules")):
                return True
        return (porter.callee(value) or "").split(".")[:2] == ["compat", "Policy"]

    values = porter.index.values(node)
    return bool(values) and all(map(is_one, values))


def _definition(call: Call, name: str, kind: str) -> None:
    porter = call.porter
    call.become(*dg("SourceAsset" if call.remove("is_source") else name))
    if call.call:
        given = call.get("key") or next(iter(call.call.args), None)
        porter.define(written_text(given) or call.title(), kind, call.node)
    call.rename("executor", "executor_def")
    if kind == "schedule" and (partitions := call.remove("partitions_def")) and call.has("cron_schedule"):
        # Dagster takes a job that does not name its partitions for one with time windows.
        for job in porter.index.values(call.call.args[0]) if call.call and call.call.args else ():
            if isinstance(job, ast.Call) and porter.callee(job) == "rivers.Job":
                porter.edits(job).arguments(job, add=[("partitions_def=", partitions)])
    if kind == "sensor" and (porter.facts.has_conditions or _has_condition_classes(porter)):
        # Those, and conditions with rivers' meaning, can be loaded only by the project's own process.
        call.add("use_user_code_server=True")
    if running := call.rename("running", "default_status"):
        if isinstance(running, ast.Constant):
            porter.replace(running, *dg(f"DefaultSensorStatus.{'RUNNING' if running.value else 'STOPPED'}"))
        else:
            status = (*dg("DefaultSensorStatus.RUNNING if "),)
            porter.edits(running).wrap(running, status, (" else ", *dg("DefaultSensorStatus.STOPPED")))


def _has_condition_classes(porter: Porter) -> bool:
    nodes = (each.node for scopes in porter.index.scopes.values() for each in scopes.bindings)
    classes = (node for node in nodes if isinstance(node, ast.ClassDef))
    return any("dagster.AutomationCondition" in porter.bases_of(node) for node in classes)


def _ordering(call: Call) -> None:
    if call.porter.index.module_of(call.node) in call.porter.modules and (
        loads := call.rename("loads", "dagster_type")
    ):
        with call:
            call.porter.replace(loads, *dg("Nothing"))


def _checked(call: Call) -> None:
    result, checks = call.get("result"), call.get("check_results")
    if isinstance(result, ast.Call) and checks:
        call.porter.replace(call.node, result)
        call.porter.edits(result).arguments(result, add=[("check_results=", checks)])
    else:
        call.porter.leave(call.node, "Give these to dg.MaterializeResult, as `check_results`.")


def _unwrap(porter: Porter, call: ast.Call) -> None:
    name, (first, *rest) = (porter.callee(call) or "").removeprefix("compat."), call.args
    edits = porter.edits(call)
    if name in _METHODS:
        porter.replace(call.func, first, f".{_METHODS[name]}")
        edits.arguments(call, remove=[first])
    elif name == "time_window":
        if not (rest and isinstance(rest[0], ast.List) and len(rest[0].elts) == 1):
            return
        porter.replace(call, first, ".time_window_for_partition_key(", rest[0].elts[0], ")")
    elif name == "keys":
        porter.replace(call, first, ".keys")
    elif first.lineno == call.lineno:
        for member in first.elts if name == "deps" and isinstance(first, ast.List) else ():
            if written_text(member):
                as_key(porter, member)
        porter.replace(call, first)
    else:
        # The brackets stay, as they hold the lines together.
        porter.replace(call.func)
    porter.claim(call.func)


def _tick_context(porter: Porter, reference: ast.expr) -> str:
    function = porter.index.enclosing(reference, ast.FunctionDef)
    used = {porter.callee(each) for each in function.decorator_list} if function else set()
    if "compat.run_status_tick" in used:
        return "RunStatusSensorContext"
    return "ScheduleEvaluationContext" if "rivers.Schedule" in used else "SensorEvaluationContext"


def _retry_policy(porter: Porter, reference: ast.expr) -> None:
    with Call(porter, reference, ("max_retries", "delay", "backoff", "jitter"), kept=4) as call:
        call.become(*dg("RetryPolicy"))
        for name in ("backoff", "jitter"):
            if (value := call.get(name)) and (text := written_text(value)):
                porter.replace(value, *dg(f"{name.title()}.{text.upper()}"))
            elif value:
                porter.wrap(value, *dg(f"{name.title()}["), closing=".upper()]")


def _key(call: Call) -> None:
    """Port `compat.key`, which also takes an asset, where Dagster has the attribute `.key`."""
    porter, thing, prefix = call.porter, call.get("thing"), call.get("prefix")
    if thing is None:
        return
    pieces = (thing, ".key") if is_asset(porter, thing) else (*dg("AssetKey.from_coercible("), thing, ")")
    porter.replace(call.node, *pieces, *((".with_prefix(", prefix, ")") if prefix else ()))


REWRITE = Rewrite(
    "Ports from Dagster",
    "What a port to rivers wrote with `compat` becomes plain Dagster code again.",
    """
import rivers as rs
from rivers_dagster import compat

@rs.Asset(partitions_def=compat.daily_partitions("2026-01-01"), deps=compat.deps(["feed"]))
@compat.step(resources={"warehouse"})
def orders(context: compat.AssetContext) -> None:
    context.resources.warehouse.load(context.partition_key)

repo = compat.repository(assets=[orders], resources={"warehouse": None})
""",
    run,
)
