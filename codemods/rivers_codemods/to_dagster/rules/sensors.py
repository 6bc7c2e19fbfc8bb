"""`rs.Sensor` becomes `dg.sensor`, and requests become Dagster's."""

import ast
import re

from rivers_codemods.to_dagster.calls import Call, text_of, written_text, written_texts
from rivers_codemods.to_dagster.porter import (
    NOT_PORTED,
    RUNS_DIFFERENTLY,
    ContextKind,
    ContextParameter,
    Porter,
    Rewrite,
    dg,
)
from rivers_codemods.to_dagster.rules.compat_steps import port_sensor_markers
from rivers_codemods.to_dagster.rules.schedules import port_trigger_arguments
from rivers_codemods.to_dagster.signatures import port_parameters
from rivers_dagster.rivers_internals.durations import parse_duration

_STATUSES = {"Success": "SUCCESS", "Failure": "FAILURE", "Canceled": "CANCELED"}


def run(porter: Porter) -> None:
    for reference in porter.take("rivers.Sensor"):
        with Call(porter, reference, ("wraps",)) as call:
            if not (call.call or call.function):
                call.become(*dg("SensorDefinition"))
            elif port_trigger_arguments(call, "sensor"):
                _sensor(call)
    for method in ("run_failure", "run_status"):
        for reference in porter.take(f"rivers.Sensor.{method}"):
            with Call(porter, reference, ("status",) if method == "run_status" else ("wraps",)) as call:
                if port_trigger_arguments(call, "sensor"):
                    _watcher(call, method)
    for name, new_name in _STATUSES.items():
        for reference in porter.take(f"rivers.RunStatus.{name}"):
            porter.replace(reference, *dg(f"DagsterRunStatus.{new_name}"))
    _requests(porter)


def _sensor(call: Call) -> None:
    porter = call.porter
    _interval(call)
    if call.get("job_name"):
        call.drop("asset_selection", "A Dagster sensor has a job or a selection, and rivers ran the job.")
    selection = call.get("asset_selection")
    # Dagster reads each text in a list as a query, in which a key has no - or . unless it is quoted.
    if selection and re.search(r"[^\w/]", "".join(written_texts(selection) or ())):
        porter.wrap(selection, *dg("AssetSelection.assets(*"))
    if not port_sensor_markers(call):
        call.become(*dg("sensor"))
        port_parameters(call, ContextParameter(ContextKind.SENSOR))


def _watcher(call: Call, method: str) -> None:
    call.become(*dg(f"{method}_sensor"))
    call.rename("status", "run_status")
    _interval(call)
    if jobs := call.get("monitored_jobs"):
        call.porter.report(
            NOT_PORTED, jobs, "Dagster takes the jobs themselves here, not their names. Import them."
        )
    port_parameters(call, ContextParameter(ContextKind.RUN_STATUS))


def _interval(call: Call) -> None:
    porter, value = call.porter, call.rename("minimum_interval", "minimum_interval_seconds")
    if value is None:
        return
    if porter.callee(value) == "compat.seconds":
        return
    if duration := parse_duration(text_of(porter, value) or ""):
        porter.replace(value, str(max(1, round(duration.total_seconds()))))
    elif isinstance(value, ast.JoinedStr) and list(map(written_text, value.values)) == [None, "s"]:
        assert isinstance(value.values[0], ast.FormattedValue)
        porter.replace(value, ast.unparse(value.values[0].value))
    else:
        porter.wrap(value, *porter.helper("seconds(", value))


def _report_request(call: Call) -> None:
    porter, key = call.porter, call.get("run_key")
    function = porter.index.enclosing(call.node, ast.FunctionDef)
    decorators = set(map(porter.callee, function.decorator_list if function else ()))
    if key and "rivers.Sensor" in decorators and written_text(key):
        message = (
            "Dagster would launch one run for this run_key, ever. Remove it, or make it differ each time."
        )
        porter.report(NOT_PORTED, key, message)
    elif key and "rivers.Schedule" not in decorators:
        message = "Dagster launches one run for each run_key of a sensor. rivers launched every request."
        porter.report(RUNS_DIFFERENTLY, key, message)
    if job := call.get("job_name"):
        porter.report(NOT_PORTED, job, "Dagster launches only a job that the trigger itself names.")


def _requests(porter: Porter) -> None:
    for reference in porter.take("rivers.RunRequest"):
        with Call(porter, reference, ("run_key", "tags", "partition_key", "job_name"), kept=1) as call:
            call.become(*dg("RunRequest"))
            if not porter.is_round_trip:
                _report_request(call)
    for reference in porter.take("rivers.SkipReason"):
        with Call(porter, reference, ("message",), kept=1) as call:
            call.become(*dg("SkipReason"))
            call.rename("message", "skip_message")
    for reference in porter.take("rivers.SensorResult"):
        porter.replace(reference, *dg("SensorResult"))
    for reference in porter.take("rivers.BackfillRequest"):
        porter.leave(Call(porter, reference).node, "A Dagster sensor or schedule cannot launch a backfill.")


REWRITE = Rewrite(
    "Sensors",
    "A sensor keeps its interval, its cursor and its target.",
    """
import rivers as rs

@rs.Sensor(job_name="nightly", minimum_interval="5m", default_status=rs.SensorStatus.Running)
def new_files(context: rs.SensorEvaluationContext):
    if context.cursor:
        return rs.SkipReason("Nothing new")
    return rs.SensorResult(run_requests=[rs.RunRequest()], cursor="seen")
""",
    run,
)
