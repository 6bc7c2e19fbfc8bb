"""`rs.Job` becomes `dg.define_asset_job`."""

import ast

from rivers_codemods.to_dagster import options
from rivers_codemods.to_dagster.calls import Call
from rivers_codemods.to_dagster.porter import Porter, Rewrite, dg

_PARAMETERS = ("name", "assets", "executor", "allow_incomplete_deps", "retry", "action")


def run(porter: Porter) -> None:
    for reference in porter.take("rivers.Job"):
        call = Call(porter, reference, _PARAMETERS, kept=2)
        if not call.call:
            porter.replace(reference, "object")
            continue
        porter.define(call.title(), "job", call.node)
        if call.get("action"):
            porter.leave(
                call.node, f"{call.title()} runs an action, which Dagster lacks. Write it as a dg.job."
            )
            continue
        with call:
            call.become(*dg("define_asset_job"))
            options.require_name(call, "job")
            call.rename("assets", "selection")
            call.rename("executor", "executor_def")
            options.named(porter, call.rename("retry", "op_retry_policy"), "retries")
            call.remove("allow_incomplete_deps")
            call.remove("action")


def port_target(call: Call) -> None:
    """`job_name=job.name` becomes `job=job`, which Dagster then finds without its being listed."""
    porter, name = call.porter, call.get("job_name")
    job = None
    if isinstance(name, ast.Attribute) and name.attr == "name":
        origins = porter.index.values(name.value)
        job = (
            name.value
            if all(porter.callee(each) in ("rivers.Job", "compat.asset_job") for each in origins)
            else None
        )
    elif isinstance(name, ast.Call) and porter.callee(name) == "compat.job_name":
        porter.claim(name.func)
        job = name.args[0]
    if name and job:
        call.rename("job_name", "job")
        porter.replace(name, job)


REWRITE = Rewrite(
    "Jobs",
    "A job selects the same assets.",
    """
import rivers as rs

from pipeline import orders, users

nightly = rs.Job("nightly", assets=[orders, users], executor=rs.Executor.in_process())
""",
    run,
)
