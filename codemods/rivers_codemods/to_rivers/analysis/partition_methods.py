"""The methods of a partitions definition, as the helpers that take rivers' own."""

import ast
from collections.abc import Callable, Iterator

from rivers_codemods.edits import Edits
from rivers_codemods.index import Index, Module
from rivers_codemods.to_rivers.analysis.symbols import compat

Method = Callable[[Edits, ast.Attribute, ast.Call | None], bool]
"""Rewrites one use of an attribute, and says whether it could."""


STORE = "dynamic_partitions_store"


def _through_adapter(edits: Edits, attribute: ast.Attribute, call: ast.Call | None) -> bool:
    edits.wrap(attribute.value, compat("partition_methods("))
    return call is not None


def _attribute(edits: Edits, attribute: ast.Attribute, call: ast.Call | None) -> bool:
    return not _through_adapter(edits, attribute, call)


def _function(name: str, keywords: str = "", suffix: str = "") -> Method:
    """`owner.method(...)` as `compat.name(owner, ...)`."""

    def rewrite(edits: Edits, attribute: ast.Attribute, call: ast.Call | None) -> bool:
        if call and any(one.arg == STORE for one in call.keywords) and name == "partition_keys":
            return _through_adapter(edits, attribute, call)
        if call is None or any(keyword.arg not in keywords.split() for keyword in call.keywords):
            return False
        if name == "time_window":
            edits.wrap(call.args[0], ["["], ["]"])
        edits.replace(attribute, *compat(name))
        edits.prepend_argument(call, attribute.value, suffix)
        return True

    return rewrite


METHODS = {
    "get_partition_keys": _function("partition_keys", "current_time"),
    "get_last_partition_key": _function("last_partition_key", "current_time"),
    "time_window_for_partition_key": _function("time_window"),
    "get_cron_schedule": _function("cron_schedule", "minute_of_hour hour_of_day day_of_week day_of_month"),
    "build_add_request": _function("AddPartitions", "partition_keys", ".name"),
    "build_delete_request": _function("DeletePartitions", "partition_keys", ".name"),
    "get_first_partition_key": _function("first_partition_key", "current_time"),
    "has_partition_key": _through_adapter,
    "get_partitions_def_for_dimension": _function("dimension", "dimension_name"),
    "get_num_partitions": _through_adapter,
    "start_time_for_partition_key": _through_adapter,
    "end_time_for_partition_key": _through_adapter,
    "get_serializable_unique_identifier": _through_adapter,
}
_CALLED = tuple(METHODS)
METHODS |= dict.fromkeys(
    (
        "start",
        "end",
        "fmt",
        "timezone",
        "end_offset",
        "cron_schedule",
        "partitions_defs",
        "partition_dimension_names",
    ),
    _attribute,
)


def stray_methods(index: Index, module: Module) -> Iterator[ast.Attribute]:
    """Each use of one of these names, whatever it is read from."""
    attributes = index.scopes[module].attributes
    if any(name in attributes and f".{name}(" in module.text for name in _CALLED):
        for node in (node for name in _CALLED for node in attributes.get(name, ()) if not index.target(node)):
            is_called = getattr(index.parent(node), "func", None) is node
            if is_called or node.attr != "has_partition_key":  # a context has a property of that name
                yield node
