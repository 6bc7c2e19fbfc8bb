"""Retry policies, backfill strategies and executors."""

import ast

from rivers_codemods.to_dagster.calls import Call
from rivers_codemods.to_dagster.porter import OPTION_DROPPED, RUNS_DIFFERENTLY, Porter, Rewrite, dg

_BACKOFFS = {
    "constant": ("delay", None),
    "linear": ("step", "LINEAR"),
    "exponential": ("initial", "EXPONENTIAL"),
}


def run(porter: Porter) -> None:
    for reference in porter.take("rivers.RetryPolicy"):
        with Call(porter, reference, ("max_retries",), kept=1) as call:
            call.become(*dg("RetryPolicy"))
            _backoff(call)
            if (errors := call.get("retry_on")) and porter.source(errors).endswith(
                ("[Exception]", "RetryOn.ALL")
            ):
                porter.mark_handled(errors)
                call.remove("retry_on")
            call.drop(
                "retry_on",
                "Dagster retries every error. Raise dg.Failure(allow_retries=False) for the others.",
            )
            call.drop("escalate", "A Dagster step gets the same compute on each attempt.")
    for reference in porter.take("rivers.BackfillStrategy.single_run", "rivers.BackfillStrategy.multi_run"):
        porter.replace(
            reference, *dg(f"BackfillPolicy.{(porter.name_of(reference) or '').rpartition('.')[2]}")
        )
    for reference in porter.take("rivers.BackfillStrategy.per_dimension"):
        node = Call(porter, reference).node
        porter.replace(node, *dg("BackfillPolicy.multi_run()"))
        porter.report(OPTION_DROPPED, node, f"`{porter.source(node)}` is now one run for each partition.")
    for reference in porter.take("rivers.Executor.in_process"):
        porter.replace(Call(porter, reference).node, *dg("in_process_executor"))
    for reference in porter.take("rivers.Executor.parallel"):
        call = Call(porter, reference, ("max_workers", "max_async_concurrent"))
        call.drop("max_async_concurrent", "Each Dagster step has a process of its own.")
        workers = call.get("max_workers")
        limit = ('.configured({"max_concurrent": ', workers, "})") if workers else ()
        porter.replace(call.node, *dg("multiprocess_executor"), *limit)


def _backoff(policy: Call) -> None:
    porter, value = policy.porter, policy.get("backoff")
    shape = (porter.callee(value) or "").removeprefix("rivers.Backoff.")
    if not isinstance(value, ast.Call) or shape not in _BACKOFFS:
        policy.drop("backoff", "Give Dagster's `delay` and `backoff`.")
        return
    first, backoff = _BACKOFFS[shape]
    porter.claim(value.func)
    call = Call(porter, value.func, (first,))
    policy.rename("backoff", "delay")
    porter.replace(value, call.remove(first) or "None")
    if backoff:
        policy.add("backoff=", *dg(f"Backoff.{backoff}"))
    if shape == "exponential":
        message = "Dagster waits 1, 3, 7 and so on times the delay, where rivers waited 1, 2, 4."
        porter.report(RUNS_DIFFERENTLY, value, message)
    for name in ("initial", "factor", "jitter", "max_delay"):
        call.drop(name, "Dagster's waits take only a delay, a backoff and a dg.Jitter.")


REWRITE = Rewrite(
    "Retries, backfills and executors",
    "Retry policies, backfill strategies and executors become Dagster's. What they cannot say is reported.",
    """
import rivers as rs

RETRY = rs.RetryPolicy(max_retries=3, backoff=rs.Backoff.linear(10))
WORKERS = rs.Executor.parallel(max_workers=4)
""",
    run,
)
