"""Success and failure hooks."""

from rivers_codemods.to_dagster.calls import Call
from rivers_codemods.to_dagster.porter import ContextKind, ContextParameter, Porter, Rewrite, dg
from rivers_codemods.to_dagster.rules.compat_steps import remove_marker
from rivers_codemods.to_dagster.signatures import port_parameters


def run(porter: Porter) -> None:
    for outcome in ("success", "failure"):
        for reference in porter.take(f"rivers.Hook.{outcome}"):
            with Call(porter, reference, ("wraps",), kept=1) as call:
                call.become(*dg(f"{outcome}_hook"))
                call.define("hook")
                remove_marker(call, "compat.hook")
                if (marker := remove_marker(call, "compat.hook.with_resources")) and (
                    keys := marker.get("first")
                ):
                    call.add("required_resource_keys=", keys)
                port_parameters(call, ContextParameter(ContextKind.HOOK))


REWRITE = Rewrite(
    "Hooks",
    "Hooks become Dagster's.",
    """
import rivers as rs

@rs.Hook.failure
def page(context: rs.HookContext) -> None:
    print(context.asset_name, context.error)
""",
    run,
)
