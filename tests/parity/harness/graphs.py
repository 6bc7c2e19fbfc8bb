"""Short ways to write the graph that a trace is played on."""

from dataclasses import replace
from datetime import datetime

from rivers_dagster.conditions import Condition, Op
from rivers_dagster.engine import Engine
from rivers_dagster.graph import (
    Asset,
    Dep,
    Graph,
    MappingKind,
    MultiKeys,
    PartitionMapping,
    TimeWindows,
)

PROBE = "?"


def asset(key, deps="", condition=None, probes=None, **fields):
    """`deps` is keys separated by spaces, or a dict from key to mapping, where None is the usual one.

    `condition` is a `Condition`, a builder of one, or a real condition of the engine that will play it.
    `probes` names further trees, whose values each tick reports and which request nothing. rivers stores
    those values once a minute, so ticks must then be further apart than that.
    """
    mappings = dict.fromkeys(deps.split()) if isinstance(deps, str) else deps
    if "siblings" in fields:
        fields["siblings"] = frozenset(fields["siblings"])
    tree = _with_probes(tree_of(condition), probes) if probes else tree_of(condition)
    return Asset(key, tuple(Dep(*pair) for pair in mappings.items()), condition=tree, **fields)


def _with_probes(condition, probes):
    """Both engines evaluate what is below `newly_true` and keep its value, even if nothing depends on it."""
    missing = Condition(Op.MISSING)
    latches = (tree_of(probe).newly_true().with_label(PROBE + name) for name, probe in probes.items())
    never = Condition(Op.AND, (missing, ~missing, *latches))
    return never | condition if condition else never


def probe_name(label):
    return label.removeprefix(PROBE) if label and label.startswith(PROBE) else None


def tree_of(condition):
    tree = getattr(condition, "tree", None)
    return tree if isinstance(tree, Condition) else condition


def graph(engine, *assets):
    by_key = {each.key: each for each in assets}
    return Graph(Engine(engine), {each.key: _with_mappings(each, by_key) for each in assets})


def daily(start="2026-01-02", end_offset=0, **fields):
    return TimeWindows(
        datetime.fromisoformat(start), "%Y-%m-%d", "0 0 * * *", end_offset=end_offset, **fields
    )


def hourly(start="2026-01-04T21:00", end_offset=0, **fields):
    start = datetime.fromisoformat(start)
    return TimeWindows(start, "%Y-%m-%dT%H:%M", "0 * * * *", end_offset=end_offset, **fields)


def _with_mappings(child, by_key):
    deps = (replace(dep, mapping=dep.mapping or _usual_mapping(child, by_key[dep.key])) for dep in child.deps)
    return replace(child, deps=tuple(deps))


def _usual_mapping(child, parent):
    own, other = child.partitions, parent.partitions
    if other is None:
        return None
    if own is None:
        return PartitionMapping(MappingKind.ALL)
    if isinstance(own, MultiKeys) != isinstance(other, MultiKeys):
        multi, single = (own, other) if isinstance(own, MultiKeys) else (other, own)
        name = next(name for name, dimension in multi.dimensions if dimension == single)
        return PartitionMapping(MappingKind.MULTI_TO_SINGLE, dimension=name)
    timed = isinstance(own, TimeWindows) and isinstance(other, TimeWindows)
    return PartitionMapping(MappingKind.TIME_WINDOW if timed else MappingKind.IDENTITY)
