"""A graph as it would be if the same words were written for the other engine.

This is what a port by search and replace gives: each preset becomes the other engine's of the same name.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from rivers_dagster.conditions import ALWAYS, Condition, DagsterCondition, Op
from rivers_dagster.conditions.borrowed import borrowed_leaf
from rivers_dagster.conditions.edit import all_of, edit_dep_operators
from rivers_dagster.conditions.spelling import Preset, dep_filter, is_since_last_handled, preset_of
from rivers_dagster.cron import CronError, parse, rewrite
from rivers_dagster.engine import Engine
from rivers_dagster.graph import Asset, Graph, MultiKeys, Partitions, TimeWindows
from rivers_dagster.lowering.origin import marker_value, source_of

_RENAMED = {"in_flight": "in_progress"}
_MOST_OPERANDS = 5


def respelled(graph: Graph) -> Graph:
    source = graph.engine
    assets = {key: _asset(asset, source) for key, asset in graph.assets.items()}
    schedules = (
        replace(each, crons=tuple(_cron(cron, source) for cron in each.crons)) for each in graph.schedules
    )
    return replace(graph, engine=source.other, assets=assets, schedules=tuple(schedules))


def is_translation(tree: Condition | None) -> bool:
    """Whether this project wrote the tree, from one in the other engine."""
    return tree is not None and _marker(tree) is not None


def _marker(tree: Condition) -> Condition | None:
    has_one = tree.op is Op.OR and len(tree.children) == 2 and marker_value(tree.children[1])
    return tree.children[1] if has_one else None


def without_open_window(partitions: Partitions | None) -> Partitions | None:
    if isinstance(partitions, MultiKeys):
        return MultiKeys(
            tuple((name, without_open_window(each) or each) for name, each in partitions.dimensions)
        )
    return replace(partitions, end_offset=0) if isinstance(partitions, TimeWindows) else partitions


def _asset(asset: Asset, source: Engine) -> Asset:
    partitions = without_open_window(asset.partitions) if source is Engine.RIVERS else asset.partitions
    return replace(asset, condition=asset.condition and _root(asset.condition, source), partitions=partitions)


@lru_cache(maxsize=4096)
def _root(tree: Condition, source: Engine) -> Condition | None:
    """A translation goes back to what it was made from."""
    marker = _marker(tree)
    return (marker and source_of(tree.children[0], marker)) or _node(tree, source)


def _node(node: Condition, source: Engine) -> Condition:
    if leaf := borrowed_leaf(node):
        return leaf.with_children([ALWAYS]) if leaf.op is Op.SINCE_LAST_HANDLED else leaf
    if same_name := _preset(node, source):
        return same_name
    if node.op is Op.AND:
        return replace(all_of(*_operands(node.children, source)), label=node.label)
    if node.op is Op.CRON_TICK_PASSED and node.cron:
        return replace(node, cron=_cron(node.cron, source))
    if source is Engine.DAGSTER and is_since_last_handled(node):
        return Condition(Op.SINCE_LAST_HANDLED, (_node(node.children[0], source),), node.label)
    if node.op is Op.SINCE_LAST_HANDLED:
        return DagsterCondition(_node(node.children[0], source)).since_last_handled().tree
    if node.op is Op.RUN_IN_PROGRESS and source is Engine.RIVERS:
        return DagsterCondition.in_progress().tree
    return node.with_children(_node(child, source) for child in node.children)


def _operands(operands: tuple[Condition, ...], source: Engine) -> Iterator[Condition]:
    """rivers flattens `preset & more`, so a preset may be any stretch of the operands."""
    while operands:
        lengths = range(min(len(operands), _MOST_OPERANDS), 1, -1)
        presets = ((length, _preset(Condition(Op.AND, operands[:length]), source)) for length in lengths)
        length, found = next((each for each in presets if each[1]), (1, None))
        yield found or _node(operands[0], source)
        operands = operands[length:]


def _preset(node: Condition, source: Engine) -> Condition | None:
    preset, filters = preset_of(node, source), dep_filter(node)
    if not preset or not filters or preset.name == "newly_missing":
        return None
    arguments = preset.arguments and (_cron(preset.arguments[0], source), *preset.arguments[1:])
    try:
        tree = Preset(_RENAMED.get(preset.name, preset.name), arguments).build(source.other)
    except CronError:
        return None
    return edit_dep_operators(
        tree, lambda each: replace(filters, op=each.op, children=each.children, label=each.label)
    )


def _cron(cron: str, source: Engine) -> str:
    """The same text if the other engine takes it, or if nothing there has the same ticks."""
    with suppress(CronError):
        parse(cron, source.other)
        return cron
    with suppress(CronError):
        return rewrite(cron, source, source.other)
    return cron
