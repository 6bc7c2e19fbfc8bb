"""Moving the arguments of `compat.step`, `compat.tick` and the like back into Dagster's decorators."""

import ast

from rivers_codemods.edits import Imported, literal
from rivers_codemods.to_dagster.asset_options import is_asset
from rivers_codemods.to_dagster.calls import Call
from rivers_codemods.to_dagster.porter import ContextKind, ContextParameter, dg
from rivers_codemods.to_dagster.signatures import port_parameters

_STEP_OPTIONS = {
    "value_type": "dagster_type",
    "resources": "required_resource_keys",
    "required": "output_required",
    "internal_deps": "internal_asset_deps",
}


def remove_marker(call: Call, name: str) -> Call | None:
    """Remove a `compat` decorator, or its call around the function, and return it."""
    porter, function = call.porter, call.function
    for decorator in function.decorator_list if function else ():
        reference = decorator.func if isinstance(decorator, ast.Call) else decorator
        if porter.name_of(reference) == name and porter.claim(reference):
            module = porter.index.module_of(decorator)
            lines = module.offset(decorator.lineno), module.offset((decorator.end_lineno or 0) + 1)
            porter.edits(decorator).replace_span(lines)
            return Call(porter, reference, ("first",))
    above = porter.index.parent(call.node)
    given = [*(call.call.args if call.call else ()), *(above.args if isinstance(above, ast.Call) else ())]
    for node in given:
        if isinstance(node, ast.Call) and node.args:
            reference = node.func.func if isinstance(node.func, ast.Call) else node.func
            if porter.name_of(reference) == name and porter.claim(reference):
                porter.replace(node, node.args[0])
                return Call(porter, reference, ("first",))
    return None


def port_step(call: Call) -> None:
    marker = remove_marker(call, "compat.step")
    for keyword in marker.call.keywords if marker and marker.call else ():
        value = call.porter.edits(keyword).value_of(keyword)
        if keyword.arg == "schema":
            call.add(
                "dagster_type=",
                Imported("dagster_pandera", "pandera_schema_to_dagster_type"),
                "(",
                value,
                ")",
            )
        elif keyword.arg:
            call.add(f"{_STEP_OPTIONS.get(keyword.arg, keyword.arg)}=", value)
        else:
            call.add(keyword)


def port_outputs(call: Call) -> bool:
    """Restore Dagster's `outs` or `specs`. Returns whether the outputs were written that way."""
    porter, listed = call.porter, call.get("output_defs")
    if not (isinstance(listed, ast.Call) and porter.callee(listed) == "compat.outputs"):
        return False
    porter.claim(listed.func)
    porter.replace(listed, listed.args[0])
    origins = porter.index.values(listed.args[0])
    is_outs = any(isinstance(origin, ast.Dict | ast.DictComp) for origin in origins)
    call.rename("output_defs", "outs" if is_outs else "specs")
    for node in (node for origin in origins for node in ast.walk(origin)) if is_outs else ():
        if porter.name_of(node) == "compat.Spec" and porter.claim(node):
            porter.replace(node, *dg("AssetOut"))
    return True


def require_resources(call: Call) -> None:
    """A ported trigger's context has every resource, and Dagster's those that the trigger requires."""
    nodes = ast.walk(call.function) if call.function and call.porter.is_round_trip else ()
    read = (one for one in nodes if isinstance(one, ast.Attribute))
    if keys := sorted({one.attr for one in read if getattr(one.value, "attr", "") == "resources"}):
        call.add(f"required_resource_keys={{{', '.join(map(literal, keys))}}}")


def port_sensor_markers(call: Call) -> bool:
    """Restore an asset or run status sensor. Returns whether the sensor was one."""
    porter, job = call.porter, call.get("job_name")
    if job and porter.name_of(job) == "compat.ANY_JOB":
        porter.claim(job)
        call.remove("job_name")
    if (marker := remove_marker(call, "compat.with_jobs")) and (jobs := marker.get("first")):
        decorators = map(porter.callee, call.function.decorator_list if call.function else ())
        call.add("request_jobs=" if "compat.run_status_tick" in decorators else "jobs=", jobs)
    require_resources(call)
    if (marker := remove_marker(call, "compat.tick")) and (selection := marker.get("selection")):
        call.add("asset_selection=", *(("[", selection, "]") if is_asset(porter, selection) else [selection]))
    if (marker := remove_marker(call, "compat.asset_tick")) and (asset := marker.get("first")):
        call.become(*dg("asset_sensor"))
        call.add("asset_key=", asset)
        return True
    if (marker := remove_marker(call, "compat.run_status_tick")) and isinstance(
        status := marker.get("first"), ast.Constant
    ):
        if status.value == "FAILURE":
            call.become(*dg("run_failure_sensor"))
        else:
            call.become(*dg("run_status_sensor"))
            call.add("run_status=", *dg(f"DagsterRunStatus.{status.value!s}"))
        call.rename("job_name", "request_job")
        for keyword in marker.call.keywords if marker.call else ():
            call.add(keyword)
        port_parameters(call, ContextParameter(ContextKind.RUN_STATUS))
        return True
    return False
