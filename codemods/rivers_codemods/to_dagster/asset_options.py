"""Porting the arguments that single, multi and external assets have in common."""

import ast
import re

from rivers_codemods.edits import literal
from rivers_codemods.index import Function
from rivers_codemods.to_dagster.calls import Call, rebracket, text_of, written_text, written_texts
from rivers_codemods.to_dagster.porter import NOT_PORTED, OPTION_DROPPED, Porter, dg
from rivers_codemods.to_dagster.valid_names import is_key, is_name

_TAG_KEY = re.compile(r"([\w.-]{1,63}/)?[\w.-]{1,63}", re.ASCII)


def as_key(porter: Porter, name: ast.expr, takes_asset: bool = False) -> None:
    """Turn a rivers name into a Dagster asset key."""
    text = text_of(porter, name)
    if text is not None and not is_key(text):
        porter.report(NOT_PORTED, name, f"Dagster refuses the asset key {text!r}.")
    elif text and "/" in text and written_text(name):
        porter.replace(name, *dg(f"AssetKey([{', '.join(map(literal, text.split('/')))}])"))
    elif isinstance(name, ast.Attribute) and name.attr == "name" and is_asset(porter, name.value):
        porter.claim(name)
        porter.replace(name, name.value, *([] if takes_asset else [".key"]))
    elif isinstance(name, ast.Call) and porter.callee(name) == "compat.key" and len(name.args) == 1:
        _unwrap(porter, name, "compat.key")
    elif not is_plain(porter, name):
        porter.wrap(name, *dg("AssetKey.from_user_string("))


def is_asset(porter: Porter, node: ast.expr) -> bool:
    values = porter.index.values(node)
    return all(
        (isinstance(each, Function) and each not in porter.kept) or porter.callee(each) == "compat.Spec"
        for each in values
    )


def is_plain(porter: Porter, name: ast.expr) -> bool:
    """Whether a name has no key prefix. An f-string's fields count as none, as Dagster refuses a stray /."""
    if porter.is_round_trip:
        return "/" not in (text_of(porter, name) or "")
    parts: list[ast.AST] = []
    for value in porter.index.values(name):
        parts += ast.iter_child_nodes(value) if isinstance(value, ast.JoinedStr) else [value]
    return all(
        isinstance(part, ast.FormattedValue) or "/" not in (written_text(part) or "/") for part in parts
    )


def require_name(call: Call, kind: str) -> None:
    name = call.get("name")
    text = text_of(call.porter, name) if name else getattr(call.function, "name", None)
    if text is not None and not is_name(text):
        call.porter.report(NOT_PORTED, name or call.node, f"Dagster refuses the {kind} name {text!r}.")


def tags(porter: Porter, value: ast.expr | None) -> None:
    if value is None or _unwrap(porter, value, "compat.tags"):
        return
    texts = written_texts(value)
    if texts is None or not isinstance(value, ast.List):
        porter.wrap(value, *porter.helper("tags(", value))
        return
    rebracket(porter, value)
    for element, text in zip(value.elts, texts, strict=True):
        name, _, rest = text.partition("=")
        if not _TAG_KEY.fullmatch(name.removeprefix("dagster/kind/")):
            name = re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)[:63] or "_"
            porter.report(
                OPTION_DROPPED, element, f"Dagster refuses the tag {text!r}, so it is now {name!r}."
            )
        porter.replace(element, f"{literal(name)}: {literal(rest)}")


def kinds(call: Call) -> None:
    porter, value = call.porter, call.get("kinds")
    if value is None:
        return
    if isinstance(value, ast.List) and value.elts:
        rebracket(porter, value)
    elif isinstance(value, ast.Call) and porter.callee(value) == "compat.kinds":
        porter.claim(value.func)
        porter.replace(value, value.args[0])
        for compute_kind in value.args[1:]:
            call.add("compute_kind=", compute_kind)
    elif porter.is_round_trip:
        call.rename("kinds", "compute_kind")
    elif written_text(value) is not None:
        porter.wrap(value, "{", closing="}")
    else:
        porter.wrap(value, *porter.helper("kinds(", value))


def group(call: Call) -> None:
    value = call.rename("group", "group_name")
    text = written_text(value) or ""
    name = re.sub(r"\W", "_", text, flags=re.ASCII)
    if value and name != text and not call.porter.is_round_trip:
        call.porter.replace(value, literal(name))
        call.porter.report(
            OPTION_DROPPED, value, f"Dagster refuses the group {text!r}, so it is now {name!r}."
        )


def metadata(call: Call) -> None:
    """Port the metadata, where a port to rivers keeps the arguments that `rs.Asset` lacks."""
    porter, value = call.porter, call.get("metadata")
    if isinstance(value, ast.Call) and porter.callee(value) == "compat.static_metadata":
        porter.claim(value.func)
        for keyword in value.keywords:
            call.add(keyword)
        if value.args and ast.unparse(value.args[0]) != "None":
            porter.replace(value, value.args[0])
        else:
            call.remove("metadata")
    elif isinstance(value, ast.Dict) and porter.is_round_trip:
        if list(map(written_text, value.keys)) == ["description"]:
            call.rename("metadata", "description")
            porter.replace(value, value.values[0])
    elif isinstance(value, ast.Dict):
        for key in filter(None, value.keys):
            if (written_text(key) or "").endswith(("rivers/executor", "rivers/node/executor")):
                message = (
                    f"The metadata {written_text(key)!r} has no effect. Dagster takes one executor for a job."
                )
                porter.report(OPTION_DROPPED, key, message)


def labels(call: Call) -> None:
    tags(call.porter, call.get("tags"))
    kinds(call)
    group(call)
    metadata(call)


def partitions(call: Call) -> None:
    porter, value = call.porter, call.get("partitions_def")
    named(porter, value, "partition_defs")
    if value and value in porter.kept:
        porter.wrap(value, *porter.bridge("partitions(", value))


def named(porter: Porter, value: ast.expr | None, registry: str) -> None:
    """Replace a name from the repository's `partition_defs` or `retries` with its value."""
    name = text_of(porter, value)
    if value is None or name is None:
        return
    entry = porter.facts.registries[registry].get(name)
    if entry and can_move(porter, entry, value):
        porter.replace(value, entry)
    else:
        message = f"Dagster has no `{registry}`. Put here what {name!r} stands for, and import it."
        porter.report(NOT_PORTED, value, message)


def can_move(porter: Porter, expression: ast.expr, to: ast.AST) -> bool:
    """Whether the names in an expression mean the same at another place."""
    index = porter.index
    module = index.module_of(to)
    if index.module_of(expression) is not module:
        return False
    bindings = (index.local(node) for node in ast.walk(expression))
    line = porter.statement_of(to).lineno
    return all(each.scope.parent is None and each.position[0] < line for each in bindings if each)


def io_handler(call: Call) -> ast.expr | None:
    """Port an `io_handler` that is a resource's key. An object is wrapped for Dagster, and returned."""
    porter, value = call.porter, call.get("io_handler")
    key = text_of(porter, value)
    if value is None or key is not None or porter.is_round_trip:
        call.rename("io_handler", "io_manager_key")
        if entry := porter.facts.registries["resources"].get(key or ""):
            porter.users[entry].append(call.node)
        return None
    made_by = [porter.bases_of(getattr(each, "func", None)) for each in porter.index.values(value)]
    is_ported = all(bases & {"rivers.BaseIOHandler", "rivers.InMemoryIOHandler"} for bases in made_by)
    if value in porter.kept or not is_ported:
        porter.wrap(value, *porter.helper("io_manager(", value))
    return value


def retry(call: Call) -> None:
    porter = call.porter
    named(porter, call.rename("retry", "retry_policy"), "retries")
    if not call.has("retry") and (default := porter.facts.default_retry):
        if can_move(porter, default, call.node):
            call.add("retry_policy=", default)
        else:
            message = "Dagster has no default retry policy. Give this the repository's as `retry_policy`."
            porter.report(NOT_PORTED, call.node, message)


def step(call: Call) -> None:
    """Port the arguments that apply to the whole step, and not to one output."""
    porter = call.porter
    partitions(call)
    retry(call)
    call.rename("backfill_strategy", "backfill_policy")
    if hooks := call.get("hooks"):
        if isinstance(hooks, ast.List) and hooks.elts:
            rebracket(porter, hooks)
        else:
            porter.wrap(hooks, "set(")
    _pool(call)
    call.drop("compute", "Ask for it in op_tags, as your executor documents.")
    if actions := call.remove("actions"):
        porter.report(NOT_PORTED, actions, "Dagster has no actions.")


def _pool(call: Call) -> None:
    porter, pool = call.porter, call.get("pool")
    call.drop("pool_slots", "A step takes one slot of a Dagster pool.")
    if isinstance(pool, ast.List) and pool.elts:
        porter.replace(pool, pool.elts[0])
        if len(pool.elts) > 1:
            porter.report(
                OPTION_DROPPED, pool, f"A Dagster step is in one pool: the first of {porter.source(pool)}."
            )


def _unwrap(porter: Porter, value: ast.expr, helper: str) -> bool:
    if not (isinstance(value, ast.Call) and porter.callee(value) == helper and len(value.args) == 1):
        return False
    porter.claim(value.func)
    porter.replace(value, value.args[0])
    return True
