"""`rs.Schedule` becomes `dg.schedule` or `dg.ScheduleDefinition`."""

import ast
from itertools import product

from rivers_codemods.edits import literal
from rivers_codemods.to_dagster import asset_options
from rivers_codemods.to_dagster.calls import Call, text_of, written_text
from rivers_codemods.to_dagster.porter import (
    NOT_PORTED,
    ContextKind,
    ContextParameter,
    Pieces,
    Porter,
    Rewrite,
    dg,
)
from rivers_codemods.to_dagster.rules.compat_steps import remove_marker, require_resources
from rivers_codemods.to_dagster.rules.jobs import port_target
from rivers_codemods.to_dagster.signatures import port_parameters
from rivers_dagster.cron import CronError, rewrite
from rivers_dagster.engine import Engine


def run(porter: Porter) -> None:
    for reference in porter.take("rivers.Schedule"):
        with Call(porter, reference, ("wraps",)) as call:
            if not call.call:
                call.become(*dg("ScheduleDefinition"))
            elif port_trigger_arguments(call, "schedule"):
                _schedule(call)
    for kind, member in product(("Schedule", "Sensor"), ("", ".Running", ".Stopped")):
        for reference in porter.take(f"rivers.{kind}Status{member}"):
            porter.replace(reference, *dg(f"Default{kind}Status{member.upper()}"))


def port_trigger_arguments(call: Call, kind: str) -> bool:
    """Port the arguments that schedules and sensors share. False if the definition cannot be ported."""
    porter = call.porter
    call.define(kind)
    if isinstance(call.function, ast.AsyncFunctionDef):
        porter.leave(
            call.whole, f"Dagster cannot evaluate an async {kind}. Call it with asyncio.run from a plain one."
        )
        return False
    asset_options.require_name(call, kind)
    port_target(call)
    if mode := call.remove("eval_mode"):
        porter.mark_handled(mode)
    call.drop("eval_timeout", "Dagster has one timeout for all ticks: DAGSTER_GRPC_TIMEOUT_SECONDS.")
    function = call.remove("wraps") or call.remove("func")
    if function and not _callbacks(call, function):
        porter.edits(function).wrap(call.node, (), ("(", function, ")"))
    return True


def _callbacks(call: Call, function: ast.expr) -> bool:
    """Put back those of a `ScheduleDefinition`, if the function stands for them."""
    if not (isinstance(function, ast.Call) and call.porter.callee(function) == "compat.schedule_tick"):
        return False
    call.porter.claim(function.func)
    for keyword in function.keywords:
        call.add(keyword)
    return True


def _schedule(call: Call) -> None:
    porter, function = call.porter, call.function
    has_function = function or call.has("wraps") or call.has("func")
    if call.call and call.call.args and porter.callee(call.call.args[0]) == "compat.schedule_tick":
        has_function = False
    call.become(*dg("schedule" if has_function else "ScheduleDefinition"))
    port_cron(porter, call.get("cron_schedule"))
    call.rename("timezone", "execution_timezone")
    given, job = call.get("name"), call.get("job_name")
    name: Pieces = (given,) if given else (literal(function.name),) if function else ()
    if not given and not has_function and (job_name := written_text(job)):
        call.add(f"name={literal(f'{job_name}_schedule')}")
    remove_marker(call, "compat.tick")
    require_resources(call)
    port_parameters(call, ContextParameter(ContextKind.SCHEDULE, name=name))


def port_cron(porter: Porter, cron: ast.expr | None) -> None:
    if cron is None:
        return
    if isinstance(cron, ast.Call) and porter.callee(cron) == "compat.rivers_cron":
        porter.claim(cron.func)
        porter.replace(cron, cron.args[0])
    elif (text := text_of(porter, cron)) is None:
        porter.wrap(cron, *porter.helper("cron(", cron))
    else:
        try:
            if (same := rewrite(text, Engine.RIVERS, Engine.DAGSTER)) != text:
                porter.replace(cron, literal(same))
        except CronError as error:
            porter.report(NOT_PORTED, cron, str(error))


REWRITE = Rewrite(
    "Schedules",
    "A schedule fires at the same times. Its cron is rewritten where the two dialects differ.",
    """
import rivers as rs

@rs.Schedule(cron_schedule="0 6 * * *", job_name="nightly", timezone="Europe/Oslo")
def morning(context: rs.ScheduleEvaluationContext):
    return rs.RunRequest(tags={"tick": context.scheduled_execution_time})
""",
    run,
)
