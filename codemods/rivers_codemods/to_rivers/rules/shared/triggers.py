"""What schedules and sensors share: their job, their status and their function."""

import ast

from rivers_codemods.edits import Piece
from rivers_codemods.index import Function
from rivers_codemods.index.scopes import parameters
from rivers_codemods.to_rivers.analysis.instance_uses import INSTANCE
from rivers_codemods.to_rivers.analysis.literals import keyword
from rivers_codemods.to_rivers.analysis.site import Arguments, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, compat, symbol_of, value_kinds
from rivers_codemods.to_rivers.analysis.usage import Allowed, allow, attributes_read
from rivers_codemods.to_rivers.rules.shared.asset_functions import use_keys
from rivers_dagster.findings import Rule, Severity

STOPPED = Rule(
    "stopped-by-default", Severity.INFO, "A schedule or sensor does not run until it is switched on."
)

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
    if not is_job(site, job):
        raise Unsupported("its job cannot be told from the source", job)
    binding = site.index.binding(job)
    holders = (
        (site.index.parent(site.index.parent(use) or use) for use in site.index.uses(binding))
        if binding
        else ()
    )
    if any(isinstance(holder, ast.keyword) and holder.arg == "jobs" for holder in holders):
        arguments.replace(name, "job_name", job, ".name")
    else:
        arguments.replace(name, "job_name", *compat("job_name("), arguments.piece(name), ")")


def add_tick(
    site: Site, arguments: Arguments, *decorator: Piece, context: Allowed = TICK_CONTEXT
) -> Function:
    function = site.require_function()
    resources = site.project.resources
    resources.use(site.unit, [one.arg for one in parameters(function.args) if one.arg in resources])
    if "required_resource_keys" in arguments:  # each is set up when it is first used
        use_keys(site, arguments["required_resource_keys"])
        arguments.take("required_resource_keys")
    for parameter in parameters(function.args)[:1]:
        if parameter.arg not in resources:
            attributes_read(site.project, parameter, context, parameter.arg)
    site.add_decorator(*decorator)
    return function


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
