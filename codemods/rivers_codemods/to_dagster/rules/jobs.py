"""`rs.Job` becomes `dg.define_asset_job`."""

import ast

from rivers_codemods.to_dagster import asset_options
from rivers_codemods.to_dagster.calls import Call, text_of
from rivers_codemods.to_dagster.porter import NOT_PORTED, Porter, Rewrite, dg
from rivers_codemods.to_dagster.valid_names import is_name

_PARAMETERS = ("name", "assets", "executor", "allow_incomplete_deps", "retry", "action")


def run(porter: Porter) -> None:
    for reference in porter.references("rivers.Job"):
        if reference in porter.kept and porter.index.module_of(reference) in porter.modules:
            _mixed(Call(porter, reference, _PARAMETERS))
    for reference in porter.take("rivers.Job"):
        call = Call(porter, reference, _PARAMETERS, kept=2)
        if not call.call:
            porter.replace(reference, "object")
            continue
        porter.define(call.title(), "job", call.node)
        if call.get("action"):
            porter.leave(call.node, "Dagster has no actions.")
            continue
        if call.title() in porter.facts.assets:
            porter.report(NOT_PORTED, call.node, "A Dagster job cannot have the name of an asset's op.")
        with call:
            call.become(*dg("define_asset_job"))
            asset_options.require_name(call, "job")
            call.rename("assets", "selection")
            call.rename("executor", "executor_def")
            asset_options.named(porter, call.rename("retry", "op_retry_policy"), "retries")
            call.remove("allow_incomplete_deps")
            call.remove("action")


def _mixed(call: Call) -> None:
    """Use the bridge's `Job`, as `rs.Job` takes no Dagster asset."""
    if (members := call.get("assets")) and members not in call.porter.kept:
        call.become(*call.porter.bridge("Job", call.node))


def port_target(call: Call) -> None:
    """`job_name=job.name` becomes `job=job`, which Dagster then finds without its being listed."""
    porter, name = call.porter, call.get("job_name")
    job = None
    if isinstance(name, ast.Attribute) and name.attr == "name":
        origins = porter.index.values(name.value)
        job = (
            name.value
            if all(porter.callee(each) in ("rivers.Job", "compat.asset_job") for each in origins)
            and porter.kept.isdisjoint(origins)
            else None
        )
    elif isinstance(name, ast.Call) and porter.callee(name) == "compat.job_name":
        porter.claim(name.func)
        job = name.args[0]
    texts = [text_of(porter, name), *(_name_of(porter, each) for each in _jobs_named(porter, name))]
    if name and not all(is_name(each) for each in texts if each):
        porter.report(NOT_PORTED, name, "Dagster refuses the name of its job.")
    if name and job:
        call.rename("job_name", "job")
        porter.replace(name, job)


def _jobs_named(porter: Porter, name: ast.expr | None) -> list[ast.AST]:
    return porter.index.values(name.value) if isinstance(name, ast.Attribute) else []


def _name_of(porter: Porter, job: ast.AST) -> str | None:
    is_job = isinstance(job, ast.Call) and porter.callee(job) == "rivers.Job"
    return Call(porter, job.func, _PARAMETERS).title() if isinstance(job, ast.Call) and is_job else None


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
