"""Porting the attributes that functions read from their context, also in helpers that they pass it to."""

import ast
from collections import defaultdict
from dataclasses import replace

from rivers_codemods.edits import Imported
from rivers_codemods.index.sinks import Sinks
from rivers_codemods.to_dagster.porter import (
    NOT_PORTED,
    RUNS_DIFFERENTLY,
    ContextKind,
    ContextParameter,
    Pieces,
    Porter,
    Rewrite,
    dg,
    fill,
)
from rivers_codemods.to_dagster.signatures import config_class

_Kind = ContextKind
_CLASSES = {
    "AssetExecutionContext": _Kind.ASSET,
    "TaskExecutionContext": _Kind.ASSET,
    "ScheduleEvaluationContext": _Kind.SCHEDULE,
    "SensorEvaluationContext": _Kind.SENSOR,
    "RunStatusSensorContext": _Kind.RUN_STATUS,
    "HookContext": _Kind.HOOK,
    "OutputContext": _Kind.OUTPUT,
    "InputContext": _Kind.INPUT,
}
# What each attribute becomes: `$` is the context, and a leading `@` calls a helper. None keeps it.
_ASSET: dict[str, str | None] = {
    **dict.fromkeys(("log", "has_partition_key", "partition_key", "add_output_metadata")),
    "run_id": "$.run.run_id",
    "asset_name": "$.asset_key.to_user_string()",
    "task_name": "$.asset_key.to_user_string()",
    "asset_metadata": "$.assets_def.get_asset_spec().metadata",
    "group": "$.assets_def.get_asset_spec().group_name",
    "code_version": "$.assets_def.get_asset_spec().code_version",
    "kinds": "sorted($.assets_def.get_asset_spec().kinds)",
    "is_multi_asset": "(len($.assets_def.keys) > 1)",
    "output_selection": "sorted(key.to_user_string() for key in $.selected_asset_keys)",
    "partition": "@partition($)",
    "partition_time_window": "@time_window($)",
    "register_data_version": "@register_data_version($, ",
}
_STORED: dict[str, str | None] = {
    "asset_name": "$.asset_key.to_user_string()",
    "partition": "@partition($)",
    "type_hint": "$.dagster_type.typing_type",
}
_ATTRIBUTES: dict[ContextKind, dict[str, str | None]] = {
    _Kind.ASSET: _ASSET,
    _Kind.MULTI_ASSET: {
        **{name: text for name, text in _ASSET.items() if "get_asset_spec" not in (text or "")},
        "asset_name": "$.op_def.name",
        "add_output_metadata": "@add_output_metadata($, ",
    },
    _Kind.SCHEDULE: {
        "log": None,
        "scheduled_execution_time": "$.scheduled_execution_time.astimezone(UTC).isoformat()",
    },
    _Kind.SENSOR: {
        "log": None,
        "cursor": None,
        "sensor_name": None,
        "last_tick_time": "$.last_tick_completion_time",
    },
    _Kind.RUN_STATUS: {"log": None, "sensor_name": None, "run": "$.dagster_run"},
    _Kind.HOOK: {
        "run_id": None,
        "asset_name": "$.op.name",
        "error": "($.op_exception and str($.op_exception))",
        "output": "next(iter($.op_output_values.values()), None)",
    },
    _Kind.OUTPUT: {**_STORED, "asset_metadata": "$.definition_metadata", "add_output_metadata": None},
    _Kind.INPUT: {
        **_STORED,
        "asset_metadata": "@asset_metadata($)",
        "downstream_asset": "@downstream_asset($)",
    },
}
_FOR_SEVERAL = {
    "add_output_metadata": "@add_output_metadata($, ",
    "asset_metadata": "@asset_metadata($)",
    "asset_name": "@asset_name($)",
    "run_id": "$.run_id",
}
_NOTHING = "?"
_RUN_FIELDS = ("run_id", "job_name")
# In a port these already have Dagster's meaning.
_SHARED_NAMES = ("partition_time_window", "scheduled_execution_time", "add_output_metadata", "run", "run_id")


def run(porter: Porter) -> None:
    for name, kind in _CLASSES.items():
        for reference in porter.references(f"rivers.{name}"):
            _annotation(porter, reference, name, kind)
    sinks = Sinks(porter.index)
    reads: dict[ast.Attribute, list[ContextParameter]] = defaultdict(list)
    for parameter, context in porter.contexts.items():
        # The config class and parameter are names of the function that has the context first.
        elsewhere = replace(context, config=None, config_parameter=False)
        for sink in filter(porter.is_unhandled, sinks.of(parameter.node)):
            if isinstance(sink, ast.Attribute) and isinstance(sink.ctx, ast.Load):
                reads[sink].append(context if porter.is_inside(sink, parameter.scope.node) else elsewhere)
            elif not porter.is_round_trip:
                message = (
                    "The code that gets this context cannot be seen from here. It now gets one of Dagster's."
                )
                porter.report(RUNS_DIFFERENTLY, sink, message)
    for node, contexts in reads.items():
        _attribute(porter, node, contexts)


def _annotation(porter: Porter, reference: ast.expr, name: str, kind: ContextKind) -> None:
    above = porter.index.parent(reference)
    if not porter.is_unhandled(reference) or (isinstance(above, ast.Call) and above.func is reference):
        return
    whole = above if isinstance(above, ast.Subscript) and above.value is reference else reference
    porter.claim(reference)
    porter.replace(whole, *dg(name.replace("Task", "Asset")))
    if (parameter := porter.index.enclosing(reference, ast.arg)) and (
        binding := porter.index.binding(parameter)
    ):
        porter.contexts.setdefault(binding, ContextParameter(kind, config_class(whole)))


def _attribute(porter: Porter, node: ast.Attribute, contexts: list[ContextParameter]) -> None:
    """Port one attribute. A helper may get several kinds of context, and one spelling must suit all."""
    name, above = node.attr, porter.index.parent(node)
    templates = {_ATTRIBUTES[each.kind].get(name, _NOTHING) for each in contexts}
    template = next(iter(templates)) if len(templates) == 1 else _FOR_SEVERAL.get(name, _NOTHING)
    config = (
        next(filter(None, (_config(porter, node, each) for each in contexts)), ()) if name == "config" else ()
    )
    if template is not None:
        porter.renamed_context_reads.add(node)
    if config:
        porter.replace(node, *config)
    elif porter.is_round_trip and (template == _NOTHING or name in _SHARED_NAMES):
        return
    elif name == "schedule_name" and len(contexts) == 1 and contexts[0].name:
        porter.replace(node, *contexts[0].name)
    elif template == _NOTHING or (name == "run" and getattr(above, "attr", None) not in _RUN_FIELDS):
        porter.report(
            NOT_PORTED, node, f"Dagster's context has nothing that the tool can write for `{name}`."
        )
    elif template and template.endswith(", "):
        if isinstance(above, ast.Call) and above.func is node:
            arguments = [*above.args, *(keyword.value for keyword in above.keywords)]
            porter.replace(above, *_fill(porter, template, node), *arguments[:1], ")")
    elif template:
        porter.replace(node, *_fill(porter, template, node))


def _config(porter: Porter, node: ast.Attribute, context: ContextParameter) -> Pieces:
    if context.config_parameter:
        return ("config",)
    if context.config is None:
        return ()
    if context.kind in (_Kind.ASSET, _Kind.MULTI_ASSET):
        return *porter.helper("config(", node), node.value, ", ", context.config, ")"
    # rivers builds the config of a trigger or a hook from its defaults and the environment.
    return context.config, "()"


def _fill(porter: Porter, template: str, node: ast.Attribute) -> Pieces:
    pieces = fill(template.removeprefix("@"), {"$": node.value, "UTC": Imported("datetime", "UTC")})
    return (*porter.helper("", node), *pieces) if template.startswith("@") else pieces


REWRITE = Rewrite(
    "Contexts and config",
    "Attributes of a context become Dagster's, in helpers too. A plain model becomes a `dg.Config`.",
    """
import rivers as rs
from pydantic import BaseModel

class Limits(BaseModel):
    rows: int = 100

@rs.Asset
def sample(context: rs.AssetExecutionContext[Limits]) -> str:
    return f"{context.config.rows} rows of {context.asset_name}"
""",
    run,
)
