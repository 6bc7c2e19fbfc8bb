"""`CodeRepository` becomes `Definitions`, and the variable `repo` becomes `defs`."""

import ast

from rivers_codemods.edits import Imported
from rivers_codemods.renaming import rename_root
from rivers_codemods.to_dagster.asset_inputs import joined
from rivers_codemods.to_dagster.calls import Call
from rivers_codemods.to_dagster.porter import (
    NOT_PORTED,
    RUNS_DIFFERENTLY,
    Pieces,
    Porter,
    Rewrite,
    dg,
)
from rivers_codemods.to_dagster.repository_facts import PARAMETERS
from rivers_dagster.lowering import Mode

_INSTANCE_SETTINGS = {
    "run_queue": "Set `concurrency.runs` in dagster.yaml.",
    "run_settings": "Keep these in dagster.yaml.",
    "run_backend": "Set `run_launcher` in dagster.yaml.",
    "pool_limits": "Set each with `dagster instance concurrency set`.",
}
_ONLY_IN_RIVERS = (
    "materialize",
    "backfill",
    "storage",
    "get_job",
    "evaluate_schedule",
    "evaluate_sensor",
    "load_node",
)
_SENSOR = 'AutomationConditionSensorDefinition("automation", target='

_FOLDER_LOADERS = ("compat.load_folder", "compat.integrations.components.load_components")


def run(porter: Porter) -> None:
    for reference in porter.take("rivers.CodeRepository"):
        if porter.is_bridged and (call := Call(porter, reference, is_opaque=True)).call:
            _bridge(call)
            continue
        with Call(porter, reference, PARAMETERS, kept=1) as call:
            call.become(*dg("Definitions"))
            if call.call:
                _arguments(call)
                _rename_variable(porter, call.node)
    for reference in porter.take("compat.repository", "bridge.repository", "compat.Bundle"):
        with Call(porter, reference) as call:
            _assembly(call, is_root=porter.name_of(reference) != "compat.Bundle")
    for reference in porter.take(*_FOLDER_LOADERS):
        call = Call(porter, reference, ("package", "stop_at_definitions"), kept=1)
        if types := call.get("types"):  # Dagster reads the YAML files itself
            porter.mark_handled(types)
        if isinstance(package := call.get("package"), ast.JoinedStr):
            here = Imported("pathlib", "Path"), "(__file__).parent)"
            porter.replace(call.node, *dg("load_from_defs_folder(path_within_project="), *here)
        elif package:
            with call:
                call.remove("types")
                call.remove("bridged")
                call.rename("stop_at_definitions", "terminate_autoloading_on_keyword_files")
                call.become(Imported("dagster.components", "load_defs"))


def _is_beside_dagsters_loader(porter: Porter, ours: ast.expr, other: ast.expr) -> bool:
    name = porter.index.qualified(other.func) if isinstance(other, ast.Call) else None
    is_loader = (name or "").endswith((".load_defs", ".load_from_defs_folder"))
    return is_loader and porter.callee(ours) in _FOLDER_LOADERS


def _assembly(call: Call, is_root: bool) -> None:
    """Turn `compat.repository` and `compat.Bundle` back into `Definitions` and `Definitions.merge`."""
    porter, parts = call.porter, call.call.args if call.call else []
    for option in ("conditions", "start", "stop", "stop_unsupported", "separator"):
        call.remove(option)
    for name in ("pool_limits", "run_queue", "run_settings"):
        call.drop(name, _INSTANCE_SETTINGS[name])
    call.rename("default_executor", "executor")
    keywords = [one.arg for one in getattr(call.call, "keywords", ()) if one.arg and call.get(one.arg)]
    statement = porter.statement_of(call.node)
    first = parts[0].func if parts and isinstance(parts[0], ast.Call) else next(iter(parts), None)
    if (
        is_root
        and len(parts) == 1
        and not keywords
        and (binding := porter.index.binding(first))
        and binding.module is porter.index.module_of(statement)
    ):
        # The port added this statement to give the definitions above it a second name.
        module = binding.module
        start = len(module.text[: module.offset(statement.lineno)].rstrip("\n")) + 1
        porter.edits(statement).replace_span((start, module.offset((statement.end_lineno or 0) + 1)))
        porter.renamed[module.path] = "repo"
        _stop_passing_on(porter, statement)
        return
    if len(parts) == 2 and _is_beside_dagsters_loader(porter, *parts):
        # That loader now finds all that is in the folder.
        porter.mark_handled(parts[0])
        porter.replace(call.node, parts[1])
    elif len(parts) == 1 and not keywords and not isinstance(parts[0], ast.Starred):
        porter.replace(call.node, parts[0])
    else:
        call.become(*dg("Definitions.merge" if parts else "Definitions"))
        if parts and keywords:  # `merge` takes only definitions
            own: list[Pieces] = [
                (f"{name.removeprefix('default_')}=", call.remove(name) or "") for name in keywords
            ]
            call.add(*dg("Definitions("), *joined(own), ")")
    if is_root and call.call:
        if not porter.references("compat.ConditionSensor"):
            _add_automation(call, can_add_arguments=not parts)
        _rename_variable(porter, call.node)


def _stop_passing_on(porter: Porter, statement: ast.stmt) -> None:
    """Take `repo as repo` out of the imports that the port added it to."""
    index = porter.index
    root = index.binding(next(iter(getattr(statement, "targets", ())), None))
    for module, edits in porter.modules.items():
        for binding in index.scopes[module].top.names.get("repo", ()):
            is_passed_on = binding is not root and index.imported(binding) is root and not index.uses(binding)
            names = getattr(index.parent(binding.node), "names", [])
            if is_passed_on and binding.node in names[:-1]:
                following = names[names.index(binding.node) + 1]
                edits.replace_span((module.span(binding.node)[0], module.span(following)[0]))
                porter.renamed[module.path] = "repo"


def _bridge(call: Call) -> None:
    """Call the bridge, which takes a repository's arguments with definitions of either engine."""
    porter = call.porter
    with call:
        call.become(*porter.bridge("definitions", call.node))
        if porter.options.conditions == Mode.NATIVE:
            call.add('conditions="native"')
    for limits in (each.value for each in getattr(call.call, "keywords", ()) if each.arg == "pool_limits"):
        message = (
            f"`pool_limits` now hold only for what stays rivers code. {_INSTANCE_SETTINGS['pool_limits']}"
        )
        porter.report(RUNS_DIFFERENTLY, limits, message)
    _rename_variable(porter, call.node)


def _tasks(call: Call) -> None:
    """Port `tasks=`. Tasks that became ops are dropped from it, and the others are listed as assets."""
    porter, tasks, assets = call.porter, call.remove("tasks"), call.get("assets")
    if tasks is None or assets is None:
        return
    others: list[Pieces] = [("*", tasks)]
    if isinstance(tasks, ast.List):
        others = [(each,) for each in tasks.elts if porter.facts.ops.isdisjoint(porter.index.values(each))]
    if others:
        own: list[Pieces] = (
            [(each,) for each in assets.elts] if isinstance(assets, ast.List) else [("*", assets)]
        )
        porter.replace(assets, "[", *joined([*own, *others]), "]")


def _arguments(call: Call) -> None:
    porter = call.porter
    porter.facts.needs_bridge |= call.has_unknown
    call.rename("default_executor", "executor")
    for name in ("partition_defs", "retries", "default_retry_policy"):
        call.remove(name)
    for name, advice in _INSTANCE_SETTINGS.items():
        call.drop(name, advice)
    _tasks(call)
    if (resources := call.get("resources")) and porter.facts.has_helper_resources:
        porter.wrap(resources, *porter.helper("resources(", resources))
    _add_automation(call)


def _add_automation(call: Call, can_add_arguments: bool = True) -> None:
    """Add a running automation sensor: rivers evaluates every condition, and Dagster's starts stopped."""
    porter = call.porter
    if porter.facts.has_conditions:
        porter.wrap(call.node, *porter.helper("automated(", call.node))
    elif porter.facts.has_native_conditions:
        sensor = (
            *dg(_SENSOR),
            *dg("AssetSelection.all(), default_status="),
            *dg("DefaultSensorStatus.RUNNING)"),
        )
        if not can_add_arguments:
            closing = (", ", *dg("Definitions(sensors=["), *sensor, "]))")
            porter.edits(call.node).wrap(call.node, dg("Definitions.merge("), closing)
        elif sensors := call.get("sensors"):
            listed = sensors.elts if isinstance(sensors, ast.List) else ()
            others = [piece for each in listed for piece in (each, ", ")] if listed else ["*", sensors, ", "]
            porter.replace(sensors, "[", *others, *sensor, "]")
        else:
            call.remove("sensors")
            call.add("sensors=[", *sensor, "]")


def _rename_variable(porter: Porter, value: ast.expr) -> None:
    index, statement = porter.index, porter.statement_of(value)
    binding = index.binding(next(iter(getattr(statement, "targets", ())), getattr(statement, "target", None)))
    if binding is None or binding.value is not value:
        return
    for use in index.uses(binding):
        _use(porter, use)
    if binding.name == "repo" and binding.scope.parent is None and "defs" not in binding.scope.names:
        for edits in rename_root(index, binding, "defs", porter.renamed):
            if edits.module in porter.modules:
                porter.modules[edits.module].splices += edits.splices


def _use(porter: Porter, use: ast.expr) -> None:
    attribute = porter.index.parent(use)
    if not (isinstance(attribute, ast.Attribute) and porter.index.module_of(use) in porter.modules):
        return
    is_kept = attribute in porter.kept
    if not (is_kept or porter.claim(attribute)):
        return
    call = porter.index.parent(attribute)
    is_bare = isinstance(call, ast.Call) and call.func is attribute and not (call.args or call.keywords)
    if call and is_bare and attribute.attr in ("validate", "resolve"):
        porter.replace(call, *dg("Definitions.validate_loadable("), use, ")")
    elif is_bare and attribute.attr == "materialize":
        porter.edits(use).rename(attribute, "resolve_implicit_global_asset_job_def().execute_in_process")
    elif is_kept and attribute.attr == "storage":
        porter.replace(attribute, *porter.bridge("storage(", use), use, ")")
    elif not porter.is_round_trip or attribute.attr in _ONLY_IN_RIVERS:
        message = (
            f"Dagster's Definitions have no `{attribute.attr}` like rivers'. Run assets with dg.materialize, "
            "and reach storage through `context.instance`."
        )
        porter.report(NOT_PORTED, attribute, message)


REWRITE = Rewrite(
    "The repository",
    "`CodeRepository` becomes `Definitions`, and `repo` becomes `defs`. Instance settings are reported.",
    """
import rivers as rs

repo = rs.CodeRepository(assets=[], default_executor=rs.Executor.in_process())
""",
    run,
)
