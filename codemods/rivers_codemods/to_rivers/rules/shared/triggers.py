"""What schedules and sensors share: their job, their status and their function."""

import ast
from collections.abc import Iterable, Sequence

from rivers_codemods.edits import Edits, Piece
from rivers_codemods.index import Function
from rivers_codemods.index.scopes import parameters
from rivers_codemods.to_rivers.analysis.instance_uses import INSTANCE
from rivers_codemods.to_rivers.analysis.literals import is_none, keyword
from rivers_codemods.to_rivers.analysis.partition_methods import Method
from rivers_codemods.to_rivers.analysis.site import Arguments, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, compat, symbol_of, value_kinds
from rivers_codemods.to_rivers.analysis.usage import Allowed, allow, attributes_read, port_methods
from rivers_codemods.to_rivers.rules.shared.asset_functions import use_keys
from rivers_dagster.findings import Rule, Severity

STOPPED = Rule(
    "stopped-by-default", Severity.INFO, "A schedule or sensor does not run until it is switched on."
)


_FUNCTION_KEYWORDS = ("evaluation_fn", "asset_materialization_fn")
TICK_CONTEXT = allow(
    "log cursor update_cursor sensor_name last_tick_completion_time last_completion_time "
    "scheduled_execution_time resources _schedule_name last_run_key last_sensor_start_time "
    "is_first_tick_since_sensor_start",
    instance=INSTANCE,
)


def is_job(site: Site, node: ast.expr) -> bool:
    return ValueKind.JOB in value_kinds(site.index, node)


def port_job(site: Site, arguments: Arguments, name: str) -> None:
    """`job=job` as `job_name=`. One that no `jobs=` lists must come in with its trigger."""
    job = arguments[name]
    if ValueKind.GRAPH in value_kinds(site.index, job):
        raise Unsupported("its job is a graph", job, "Call .to_job() on the graph.")
    binding = site.index.binding(job)
    holders = (
        (site.index.parent(site.index.parent(use) or use) for use in site.index.uses(binding))
        if binding
        else ()
    )
    is_listed = any(isinstance(holder, ast.keyword) and holder.arg == "jobs" for holder in holders)
    if is_listed and not site.project.reads_jobs:
        arguments.replace(name, "job_name", job, ".name")
    else:
        arguments.replace(name, "job_name", *compat("job_name("), arguments.piece(name), ")")


def add_tick(
    site: Site, arguments: Arguments, *decorators: Sequence[Piece], context: Allowed = TICK_CONTEXT
) -> list[Function | ast.Lambda]:
    """Put the trigger's function under these decorators, the outermost first. Returns what it may be."""
    given = next((name for name in _FUNCTION_KEYWORDS if name in arguments), None)
    functions = possible_functions(site, arguments[given]) if given else [site.require_function()]
    resources = site.project.resources
    if "required_resource_keys" in arguments:  # each is set up when it is first used
        use_keys(site, arguments["required_resource_keys"])
        arguments.take("required_resource_keys")
    for function in functions:
        resources.use(site.unit, [one.arg for one in parameters(function.args) if one.arg in resources])
        for parameter in parameters(function.args)[:1]:
            if parameter.arg not in resources:
                attributes_read(site.project, parameter, context, parameter.arg)
    if given and site.call:
        opening = (piece for decorator in decorators for piece in (*decorator, "("))
        site.edits.prepend_argument(site.call, *opening, arguments.take(given), ")" * len(decorators))
    else:
        for decorator in decorators:
            site.add_decorator(*decorator)
    return functions


def possible_functions(site: Site, given: ast.expr) -> list[Function | ast.Lambda]:
    """The plain functions that an argument may be."""
    functions: list[Function | ast.Lambda] = []
    for value in (one for one in site.index.values(given) if not is_none(one)):
        if not isinstance(value, ast.FunctionDef | ast.Lambda) or getattr(value, "decorator_list", None):
            raise Unsupported("its function cannot be told from the source", given)
        functions.append(value)
    return functions


def check_callbacks(site: Site, arguments: Arguments, names: Iterable[str], context: Allowed) -> None:
    """For the arguments that are functions of a tick's context."""
    for given in (arguments[name] for name in names if name in arguments):
        for function in possible_functions(site, given):
            for parameter in function.args.args[:1]:
                attributes_read(site.project, parameter, context, parameter.arg)


def port_attributes(site: Site, kept: str = "") -> None:
    """Those that the project reads from the schedule or sensor."""

    def job(edits: Edits, attribute: ast.Attribute, call: ast.Call | None) -> bool:
        edits.replace(attribute, *compat("job_of("), attribute.value, ")")
        port_methods(site, attribute, "name")
        return True

    port_methods(site, site.decorated or site.whole, kept, {"job": job})


def request_methods(site: Site) -> dict[str, Method]:
    """The method of a job that makes a `RunRequest`."""

    def request(edits: Edits, method: ast.Attribute, call: ast.Call | None) -> bool:
        known = {"partition_key", "run_key", "tags", "asset_selection", "run_config"}
        if call is None or call.args[1:] or {one.arg for one in call.keywords} - known:
            return False
        edits.replace(method, *compat("RunRequest"))
        for key in call.args:
            edits.wrap(key, ["partition_key="], [])
        edits.arguments(call, add=[["job_name=", method.value, ".name"]])
        site.project.units.of(call).makes.add(ValueKind.OTHER)
        return True

    return {"run_request_for_partition": request}


def is_running(site: Site) -> bool | None:
    """None if that cannot be told."""
    status = keyword(site.call, "default_status")
    symbols = {symbol_of(site.index, value) for value in site.index.values(status)} if status else set()
    members = {symbol.members if symbol else None for symbol in symbols} or {("STOPPED",)}
    return True if members == {("RUNNING",)} else False if members == {("STOPPED",)} else None


def report_if_stopped(site: Site) -> None:
    if is_running(site) is False:
        message = (
            "This is stopped by default, as it was in Dagster. If it was switched on in Dagster's UI, "
            "give it a default_status of Running."
        )
        site.report(STOPPED, message)
