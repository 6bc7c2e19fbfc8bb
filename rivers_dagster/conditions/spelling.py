"""A tree as the Python that builds it, with the engine's presets folded back."""

import json
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from functools import lru_cache
from typing import NamedTuple

from rivers_dagster.conditions.dagster_builder import DagsterCondition
from rivers_dagster.conditions.edit import edit_dep_operators, unlabelled
from rivers_dagster.conditions.names import DAGSTER_METHODS, RIVERS_METHODS
from rivers_dagster.conditions.rivers_builder import RiversCondition
from rivers_dagster.conditions.tree import CHECK_OPS, DEP_OPS, TAG_OPS, Condition, Op
from rivers_dagster.cron import CronError
from rivers_dagster.engine import Engine

BUILDERS = {Engine.DAGSTER: DagsterCondition, Engine.RIVERS: RiversCondition}
_SHARED = ("eager", "on_missing", "any_deps_updated", "any_deps_missing", "any_deps_in_progress")
_PLAIN = {
    Engine.DAGSTER: (*_SHARED, "in_progress", "newly_missing", "all_deps_blocking_checks_passed"),
    Engine.RIVERS: (*_SHARED, "in_flight"),
}
_TIMED = ("on_cron", "all_deps_updated_since_cron")
_HANDLED = unlabelled(DagsterCondition.missing().since_last_handled().tree.children[1])


class Preset(NamedTuple):
    name: str
    arguments: tuple[str, ...] = ()
    """The cron, then its timezone unless that is UTC."""

    def build(self, engine: Engine) -> Condition:
        tree: Condition = getattr(BUILDERS[engine], self.name)(*self.arguments).tree
        return tree


@lru_cache(maxsize=4096)
def preset_of(node: Condition, engine: Engine) -> Preset | None:
    """The preset that `node` expands, whatever its labels and its `allow` and `ignore`."""
    if not node.children:
        return None
    shape = unlabelled(edit_dep_operators(node, _unfiltered))
    return next((preset for preset in _candidates(node, engine) if _shape(preset, engine) == shape), None)


def is_since_last_handled(node: Condition) -> bool:
    """Whether this is Dagster's expansion of `since_last_handled()`."""
    return node.op is Op.SINCE and unlabelled(node.children[1]) == _HANDLED


def dep_filter(node: Condition) -> Condition | None:
    """A dep operator with the `allow` and `ignore` that all of a preset's have, or None if they differ."""
    operators = [_filter_only(child) for child in node.walk() if child.op in DEP_OPS]
    return None if len(set(operators)) > 1 else next(iter(operators), Condition(Op.ANY_DEPS))


def _filter_only(operator: Condition) -> Condition:
    return replace(operator, op=Op.ANY_DEPS, children=(), label=None)


def _unfiltered(operator: Condition) -> Condition:
    return replace(operator, allow=None, ignore=frozenset(), pending=(), through_virtual=False)


def _candidates(node: Condition, engine: Engine) -> Iterator[Preset]:
    yield from map(Preset, _PLAIN[engine])
    tick = next((child for child in node.walk() if child.cron), None)
    if tick and tick.cron:
        zone = (tick.timezone,) if tick.timezone and tick.timezone != "UTC" else ()
        yield from (Preset(name, (tick.cron, *zone)) for name in _TIMED)


@lru_cache(maxsize=4096)
def _shape(preset: Preset, engine: Engine) -> Condition | None:
    try:
        return unlabelled(preset.build(engine))
    except CronError:
        return None


def source(tree: Condition, engine: Engine, prefix: str) -> str:
    """Python that builds `tree`, where `prefix` names the class, as in `rs.AutomationCondition`.

    A lookback is written as `timedelta(...)` for Dagster, and `allow` and `ignore` as an `AssetSelection`
    from the same module as `prefix`. Labels are left out.
    """
    return _Writer(engine, f"{prefix}.").write(tree)


def describe(tree: Condition, engine: Engine) -> str:
    """The short form of `source`, for messages."""
    return _Writer(engine, "").write(tree)


def _quoted(text: object) -> str:
    return json.dumps(text, ensure_ascii=False)


def _timedelta(length: timedelta) -> str:
    unit = next(
        (each for each in ("days", "hours", "minutes") if not length % timedelta(**{each: 1})), "seconds"
    )
    return f"timedelta({unit}={str(length / timedelta(**{unit: 1})).removesuffix('.0')})"


class _Writer(NamedTuple):
    engine: Engine
    prefix: str

    def write(self, node: Condition, within: Op | None = None) -> str:
        """`within` is the operator that takes the result: None for an argument, `SINCE` for a method."""
        preset = preset_of(node, self.engine)
        if preset and (shared := dep_filter(node)):
            return self.call(preset.name, *map(_quoted, preset.arguments)) + self.filters(shared)
        if node.op in (Op.AND, Op.OR):
            return self.junction(node, within)
        if node.op is Op.NOT:
            text = f"~{self.write(node.children[0], Op.NOT)}"
            return f"({text})" if within is Op.SINCE else text
        if node.op is Op.OPAQUE:
            return node.label or node.name or "custom"
        return self.operator(node) if node.children else self.call(self.method(node), *self.arguments(node))

    def junction(self, node: Condition, within: Op | None) -> str:
        if not node.children:
            missing = Condition(Op.MISSING)
            return self.write(missing & ~missing if node.op is Op.OR else missing | ~missing, within)
        if len(node.children) == 1:
            return self.write(node.children[0], within)
        text = (" & " if node.op is Op.AND else " | ").join(self.write(c, node.op) for c in node.children)
        return text if within in (None, node.op) else f"({text})"

    def operator(self, node: Condition) -> str:
        operand, *rest = node.children
        if node.op in DEP_OPS or node.op in CHECK_OPS:
            options = ["blocking_only=True"] * node.blocking_only
            return self.call(self.method(node), self.write(operand), *options) + self.filters(node)
        if node.op is Op.ON_ASSETS and self.engine is Engine.DAGSTER:
            keys = [_quoted(key.split("/") if "/" in key else key) for key in node.keys]
            calls = [self.call("asset_matches", key, self.write(operand)) for key in keys]
            return calls[0] if len(calls) == 1 else f"({' | '.join(calls)})"
        receiver = self.write(operand, Op.SINCE)
        if self.engine is Engine.DAGSTER and is_since_last_handled(node):
            return f"{receiver}.since_last_handled()"
        argument = _quoted(node.keys) if node.keys else "".join(map(self.write, rest))
        return f"{receiver}.{self.method(node)}({argument})"

    def arguments(self, node: Condition) -> list[str]:
        dagster = self.engine is Engine.DAGSTER
        if node.cron:
            return [
                _quoted(node.cron),
                *([_quoted(node.timezone)] if node.timezone not in (None, "UTC") else []),
            ]
        if node.lookback:
            seconds = str(node.lookback.total_seconds()).removesuffix(".0")
            return [_timedelta(node.lookback) if dagster else seconds]
        if node.op not in TAG_OPS:
            return []
        keys = ", ".join(map(_quoted, node.tag_keys))
        pair = "{}: {}" if dagster else "({}, {})"
        values = ", ".join(pair.format(_quoted(key), _quoted(value)) for key, value in node.tag_values)
        written = {"tag_keys": keys, "tag_values": values}
        return [
            f"{name}={{{text}}}" if dagster else f"{name}=[{text}]" for name, text in written.items() if text
        ]

    def filters(self, operator: Condition) -> str:
        module = self.prefix.removesuffix(".").rpartition(".")[0]
        selection = f"{module}.AssetSelection.assets" if module else "AssetSelection.assets"
        chosen = {"allow": operator.allow, "ignore": operator.ignore or None}
        calls = [
            f".{method}({selection}({', '.join(map(_quoted, sorted(keys)))}))"
            for method, keys in chosen.items()
            if keys is not None
        ]
        calls += [f".{'allow' if item.allows else 'ignore'}({item.selection!r})" for item in operator.pending]
        return "".join(calls) + ".resolve_through_virtual()" * operator.through_virtual

    def method(self, node: Condition) -> str:
        return (DAGSTER_METHODS if self.engine is Engine.DAGSTER else RIVERS_METHODS).get(
            node.op, node.op.value
        )

    def call(self, method: str, *arguments: str) -> str:
        return f"{self.prefix}{method}({', '.join(arguments)})"
