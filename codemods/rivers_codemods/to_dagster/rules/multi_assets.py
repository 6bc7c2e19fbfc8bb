"""`rs.Asset.from_multi` becomes `dg.multi_asset`."""

import ast
import re
from contextlib import ExitStack

from rivers_codemods.edits import literal
from rivers_codemods.to_dagster import asset_options
from rivers_codemods.to_dagster.asset_inputs import joined, port_inputs
from rivers_codemods.to_dagster.calls import Call, rebracket, written_text
from rivers_codemods.to_dagster.porter import (
    NOT_PORTED,
    ContextKind,
    ContextParameter,
    Pieces,
    Porter,
    Rewrite,
    dg,
)
from rivers_codemods.to_dagster.rules.compat_steps import port_outputs, port_step, remove_marker
from rivers_codemods.to_dagster.rules.conditions import attach
from rivers_codemods.to_dagster.signatures import decorate, port_parameters
from rivers_codemods.to_dagster.valid_names import is_key, is_name

_OUTPUT = ("name", "tags", "kinds", "group", "code_version", "io_handler", "metadata", "partitions_def")
# rivers takes these for all outputs at once, and Dagster only for each.
_SHARED = {
    "tags": "tags",
    "kinds": "kinds",
    "group": "group_name",
    "automation_condition": "automation_condition",
}
_MARKED = {"compat.graph": "graph_multi_asset", "compat.observation": "multi_observable_source_asset"}


def run(porter: Porter) -> None:
    for reference in porter.take("rivers.Asset.from_multi"):
        with Call(porter, reference, ("wraps", "output_defs", "name")) as call:
            _multi_asset(call)
    for reference in porter.take("rivers.AssetDef"):
        with Call(porter, reference, _OUTPUT) as call:
            _output(call)
            if call.call:
                _by_key(call)
            if handler := asset_options.io_handler(call):
                porter.leave(
                    handler, "Put this IO manager among the resources, and give its key as io_manager_key."
                )


def _multi_asset(call: Call) -> None:
    porter, function = call.porter, call.function
    kinds = (name for marker, name in _MARKED.items() if remove_marker(call, marker))
    call.become(*dg(next(kinds, "multi_asset")))
    call.define("asset")
    asset_options.require_name(call, "op")
    asset_options.tags(porter, call.get("tags"))
    asset_options.kinds(call)
    asset_options.group(call)
    asset_options.step(call)
    attach(call)
    port_inputs(call)
    port_step(call)
    inputs = port_parameters(call, ContextParameter(ContextKind.MULTI_ASSET))
    if wrapped := call.remove("wraps"):
        porter.edits(wrapped).wrap(call.node, (), ("(", wrapped, ")"))
    if port_outputs(call):
        return
    _outputs(call, inputs)
    if porter.is_round_trip:
        return
    call.add("can_subset=True")
    if function and porter.claim(function):
        decorate(porter, function, "outputs")
    elif not function:
        porter.report(
            NOT_PORTED, call.node, "Decorate the function that this is given with dagster_compat.outputs."
        )


def _outputs(call: Call, inputs: list[ast.arg]) -> None:
    porter, listed = call.porter, call.rename("output_defs", "outs")
    if listed is None:
        return
    inline = [
        node
        for node in ast.walk(listed)
        if isinstance(node, ast.Call) and porter.callee(node) == "rivers.AssetDef"
    ]
    with ExitStack() as stack:
        outputs = [
            stack.enter_context(Call(porter, node.func, _OUTPUT))
            for node in inline
            if porter.claim(node.func)
        ]
        names = [written_text(output.get("name")) for output in outputs]
        is_written_out = isinstance(listed, ast.List) and listed.elts == inline and all(names)
        spelled = [_output_name(name) for name in names if name]
        if not porter.is_round_trip and (len(set(spelled)) < len(spelled) or not all(map(is_name, spelled))):
            porter.report(NOT_PORTED, listed, "Dagster cannot name each of these outputs.")
        if isinstance(listed, ast.List) and is_written_out:
            rebracket(porter, listed)
            _own_deps(call, outputs, inputs)
        else:
            porter.wrap(listed, *porter.helper("outs(", listed))
        for output, name in zip(outputs, names, strict=True):
            _output(output, _output_name(name) if name and is_written_out else None)
            if name and is_written_out and _output_name(name) == name:
                output.remove("name")
            else:
                _by_key(output)
        _share(call, outputs)
        _handlers(call, outputs)


def _output_name(name: str) -> str:
    return re.sub(r"\W", "_", name.replace("/", "__"), flags=re.ASCII)


def _output(call: Call, name: str | None = None) -> None:
    porter = call.porter
    call.become(*([f"{literal(name)}: "] if name else []), *dg("AssetOut"))
    if not call.call:
        return
    if not porter.is_round_trip:
        call.add("is_required=False")
    asset_options.metadata(call)
    asset_options.tags(porter, call.get("tags"))
    asset_options.kinds(call)
    asset_options.group(call)
    call.rename("type_hint", "dagster_type")
    for pooling in ("pool", "pool_slots"):
        call.drop(pooling, "Dagster takes one pool, on the multi_asset.")
    for own in ("partitions_def", "partition_mapping", "deps", "actions"):
        if value := call.get(own):
            porter.report(
                NOT_PORTED, value, f"dg.AssetOut takes no `{own}`. Use `specs=[dg.AssetSpec(...)]`."
            )


def _by_key(call: Call) -> None:
    if name := call.rename("name", "key"):
        asset_options.as_key(call.porter, name)


def _share(call: Call, outputs: list[Call]) -> None:
    for name, new_name in _SHARED.items():
        if call.porter.is_round_trip or (name == "group" and not any(output.get(name) for output in outputs)):
            continue
        value = call.remove(name) if outputs else call.get(name)
        if value and not outputs:
            call.porter.report(
                NOT_PORTED, value, f"Dagster takes `{new_name}` on each dg.AssetOut. Move it there."
            )
        for output in outputs if value else ():
            if value and not output.has(name):
                output.add(f"{new_name}=", value)


def _handlers(call: Call, outputs: list[Call]) -> None:
    """Port the outputs' IO handlers. Dagster names one by key, so an object becomes a resource."""
    porter, keys = call.porter, dict[str, tuple[str, ast.expr]]()
    shared = asset_options.io_handler(call)
    shared_key = call.remove("io_handler") if outputs else None
    if call.get("io_handler"):
        porter.report(
            NOT_PORTED, call.node, "Dagster takes `io_manager_key` on each dg.AssetOut. Move it there."
        )
    for output in outputs:
        own = asset_options.io_handler(output)
        handler = own if output.get("io_handler") else shared
        if handler:
            key = f"{_output_name(call.title())}_io_manager" + (f"_{len(keys) + 1}" if keys else "")
            output.remove("io_handler")
            output.add(
                f"io_manager_key={literal(keys.setdefault(porter.source(handler), (key, handler))[0])}"
            )
        elif shared_key and not output.get("io_handler"):
            output.add("io_manager_key=", shared_key)
    if keys:
        call.add(
            "resource_defs={", *joined([(f"{literal(key)}: ", each) for key, each in keys.values()]), "}"
        )


def _own_deps(call: Call, outputs: list[Call], inputs: list[ast.arg]) -> None:
    """Port deps that only some outputs have. Dagster then needs the full deps of each output."""
    porter = call.porter
    lists = [call.get("deps"), *(output.get("deps") for output in outputs)]
    found = [_dep_names(porter, each) for each in lists]
    if not any(lists[1:]) or any(names is None for names in found):
        return
    shared, *own = ([*(names or ())] for names in found)
    for each in (call, *outputs):
        if listed := each.remove("deps"):
            porter.mark_handled(listed)
    every = dict.fromkeys(name for names in (shared, *own) for name in names)
    call.add("deps=[", *joined(list(map(_key, every))), "]")
    common = [*(parameter.arg for parameter in inputs), *shared]
    entries = []
    for output, names in zip(outputs, own, strict=True):
        keys = joined(list(map(_key, dict.fromkeys([*common, *names]))))
        name = literal(_output_name(written_text(output.get("name")) or ""))
        entries.append((f"{name}: ", *(("{", *keys, "}") if keys else ("set()",))))
    call.add("internal_asset_deps={", *joined(entries), "}")


def _dep_names(porter: Porter, listed: ast.expr | None) -> list[str] | None:
    """The names in a list of plain `AssetDef.dep("name")`, or None if it holds anything else."""
    if not isinstance(listed, ast.List):
        return None if listed else []
    plain = [
        written_text(each.args[0])
        for each in listed.elts
        if isinstance(each, ast.Call)
        and porter.callee(each) == "rivers.AssetDef.dep"
        and len(each.args) == 1
        and not each.keywords
    ]
    names = [name for name in plain if name and is_key(name)]
    return names if len(names) == len(listed.elts) else None


def _key(name: str) -> Pieces:
    parts = ", ".join(map(literal, name.split("/")))
    return dg(f"AssetKey([{parts}])" if "/" in name else f"AssetKey({parts})")


REWRITE = Rewrite(
    "Multi-assets",
    "`from_multi` becomes `dg.multi_asset`. As in rivers, any of its outputs can be selected alone.",
    """
import rivers as rs

@rs.Asset.from_multi(output_defs=[rs.AssetDef("users"), rs.AssetDef("orders")])
def extract():
    return {"users": [1], "orders": [2]}
""",
    run,
)
