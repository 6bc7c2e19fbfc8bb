"""Lowering one condition: the walk over the table, and the finishing of its result."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise

from rivers_dagster.conditions import ALWAYS, NEVER, Condition, ConditionError, Op, latches, legacy
from rivers_dagster.conditions.borrowed import borrowed_leaf
from rivers_dagster.conditions.edit import all_of, any_of
from rivers_dagster.conditions.names import dagster_name, rivers_name
from rivers_dagster.conditions.spelling import describe, preset_of
from rivers_dagster.conditions.tree import DEP_OPS, MAX_DEPTH, RIVERS_MAX_DEPTH, check_depth
from rivers_dagster.engine import Engine
from rivers_dagster.findings import Rule
from rivers_dagster.lowering import native, origin, situations, windows
from rivers_dagster.lowering.result import Lowered, Mode
from rivers_dagster.lowering.scope import Facts, MissingFact, Scope, Work
from rivers_dagster.lowering.table import TABLE

# The nodes that look back at the previous tick.
_REMEMBER = latches.LATCHES | {
    Op.SINCE_LAST_HANDLED,
    Op.NEWLY_UPDATED,
    Op.NEWLY_REQUESTED,
    Op.CODE_VERSION_CHANGED,
    Op.DATA_VERSION_CHANGED,
    Op.INITIAL_EVALUATION,
    Op.CRON_TICK_PASSED,
    Op.ANY_NEW_RUN_HAS_TAGS,
    Op.ALL_NEW_RUNS_HAVE_TAGS,
}


@dataclass(frozen=True)
class Lowerer:
    """The choices that hold for every condition of a translation."""

    source: Engine
    mode: Mode = Mode.EXACT
    replacements: Mapping[str, Condition] = field(default_factory=dict)
    """By a node's label or name, what to write for it, in the target's meaning."""
    downstream: Callable[[str], tuple[Condition, ...]] | None = None
    restores: bool = True
    """Give back the source of an earlier translation, in place of lowering it again."""
    alike: dict[Hashable, tuple[Condition, tuple[Rule, ...]]] = field(default_factory=dict)

    def lower(self, tree: Condition, facts: Facts) -> tuple[Lowered, Work]:
        """Raises `MissingFact`. Any other trouble is in the result."""
        is_pair = tree.op is Op.OR and len(tree.children) == 2
        if self.restores and is_pair and (original := origin.source_of(*tree.children)):
            relabelled = original.with_label(tree.label or original.label)
            return Lowered(relabelled, needs_sensor=self._needs_sensor(original)), self.start(facts)
        body, work = self.body(tree, facts)
        return self.finish(body, tree, work), work

    def start(self, facts: Facts, borrows_crons: bool = False) -> Work:
        work = Work(self.source, self.mode, facts, self._step, self.downstream, borrows_crons)
        if self.mode is Mode.NATIVE and self.source is Engine.DAGSTER and not native.suits(facts):
            work.mode, work.situations[situations.NOT_NATIVE] = Mode.EXACT, None
        return work

    def body(self, tree: Condition, facts: Facts) -> tuple[Condition, Work]:
        work = self.start(facts)
        try:
            body = self._body(tree, work)
            if self._needs_sensor(body) and any(node.cron for node in tree.walk()):
                # The sensor is needed anyway, and a borrowed cron is exact on a boundary too.
                work = self.start(facts, borrows_crons=True)
                body = self._body(tree, work)
        except MissingFact:
            raise
        except ConditionError as error:
            body = Scope(work, facts.root).refuse(f"The translation is too large. {error}")
        return body, work

    def finish(self, body: Condition, source: Condition, work: Work) -> Lowered:
        if work.errors:
            return Lowered(None, tuple(work.situations), tuple(work.errors))
        if work.mode is Mode.EXACT:
            body = origin.marked(body, source, self.source.other)
        return Lowered(body, tuple(work.situations), needs_sensor=self._needs_sensor(body))

    def _needs_sensor(self, tree: Condition) -> bool:
        return self.source is Engine.RIVERS and any(map(borrowed_leaf, tree.walk()))

    def _body(self, tree: Condition, work: Work) -> Condition:
        scope = Scope(work, work.facts.root)
        body = scope.lower(tree)
        may_idle = self.source is Engine.RIVERS or work.mode is Mode.NATIVE
        if may_idle and not any(node.cron for node in body.walk()):
            scope.note(situations.IDLE_TICK)
        to_rivers = self.source is Engine.DAGSTER
        body = _for_rivers(scope, tree, body) if to_rivers else self._for_dagster(scope, body)
        # The marker adds a level.
        check_depth(body.depth, (RIVERS_MAX_DEPTH if to_rivers else MAX_DEPTH) - 1)
        return body

    def _for_dagster(self, scope: Scope, body: Condition) -> Condition:
        if self.mode is Mode.EXACT:
            return latches.separated(body)
        scope.note(*[situations.SHARED_LATCH] * latches.shares_memory(body))
        return body

    def _step(self, scope: Scope, node: Condition) -> Condition:
        if scope.parent is None:
            return self._node(scope, node)
        if node.op not in DEP_OPS:
            return self._on_alike_dep(scope, node) if scope.parent.parent is None else self._node(scope, node)
        place, nested = (node, scope.subject.key, scope.by_partition), scope.work.nested
        scope.work.uses_names = True
        if place not in nested:
            nested[place] = self._node(scope, node)
        return nested[place]

    def _on_alike_dep(self, scope: Scope, node: Condition) -> Condition:
        """What a node becomes on a dep is shared among all the deps that are alike."""
        work = scope.work
        place = scope.subject.traits, scope.root.traits, scope.on_root
        likeness = (node, *place, work.borrows_crons, work.mode)
        if likeness not in self.alike:
            own = replace(work, situations={}, errors={}, uses_names=False)
            lowered = self._node(replace(scope, work=own), node)
            if own.uses_names or own.errors:
                work.absorb(own)
                return lowered
            self.alike[likeness] = lowered, tuple(own.situations)
        lowered, noted = self.alike[likeness]
        scope.note(*noted)
        return lowered

    def _node(self, scope: Scope, node: Condition) -> Condition:
        if scope.subject.partitions:
            scope.note(situations.BACKFILL)
        if node.op in _REMEMBER:
            scope.note(situations.TREE_EDIT)
        for name in self.names_of(node) if self.replacements else ():
            if name in self.replacements:
                return self.replacements[name]
        if origin.marker_value(node) is not None:
            return NEVER
        if node.op is Op.OR and any(origin.marker_value(child) for child in node.children):
            return self._restored(scope, node)
        if leaf := borrowed_leaf(node):
            return Condition(Op.SINCE_LAST_HANDLED, (ALWAYS,)) if leaf.op is Op.SINCE_LAST_HANDLED else leaf
        if node.label and scope.label is None and node.op not in (Op.AND, Op.OR, Op.NOT):
            scope = replace(scope, label=node.label)
        if scope.work.mode is Mode.NATIVE:
            lowered = native.preset(scope, node)
            if lowered is not None:
                return self._native_label(lowered, node)
        lowered = TABLE[node.op].choose(self.source, scope.work.mode)(scope, node)
        if node.name and lowered.name:
            lowered = replace(lowered, name=None, arguments=None)
        return self._labelled(lowered, node)

    def names_of(self, node: Condition) -> list[str]:
        """The names by which a replacement can pick this node."""
        name = dagster_name(node) if self.source is Engine.DAGSTER else rivers_name(node)
        preset = preset_of(node, self.source)
        names = (node.label, node.name, name, name.partition("(")[0].lower(), preset and preset.name)
        return [each for each in names if each]

    def _restored(self, scope: Scope, node: Condition) -> Condition:
        """An earlier translation among the operands becomes its source again."""
        operands = []
        for operand, following in pairwise((*node.children, NEVER)):
            original = origin.source_of(operand, following) if self.restores else None
            operands.append(original or scope.lower(operand))
        return any_of(*operands)

    def _labelled(self, lowered: Condition, node: Condition) -> Condition:
        """Keep the source's label. rivers stores none inside a tree, so its presets are named here."""
        if lowered in (ALWAYS, NEVER) or borrowed_leaf(lowered):
            return lowered
        label = node.label
        if label is None and self.source is Engine.RIVERS and self.mode is Mode.EXACT:
            named = preset_of(node, self.source) or node.op is Op.SINCE_LAST_HANDLED
            label = describe(node, self.source) if named else None
        return lowered.with_label(label) if label else lowered

    def _native_label(self, lowered: Condition, node: Condition) -> Condition:
        """A preset takes the target's label, unless the user gave it one."""
        preset = preset_of(node, self.source)
        is_users = preset and node.label not in (None, preset.build(self.source).label)
        return lowered.with_label(node.label) if is_users else lowered


def _for_rivers(scope: Scope, tree: Condition, body: Condition) -> Condition:
    scope.note(*[situations.SHARED_LATCH] * latches.shares_memory(tree))
    if legacy.is_policy(tree):
        scope.note(situations.LEGACY_RULE)
        if body == NEVER and not scope.work.errors:
            return scope.refuse(
                "This AutoMaterializePolicy runs the asset only for freshness policies, which rivers does "
                "not have. Use any_downstream_conditions() or on_cron()."
            )
    listed = windows.listed(scope)
    return body if any(listed in node.children for node in _conjuncts(body)) else all_of(body, listed)


def _conjuncts(node: Condition) -> list[Condition]:
    """The ANDs that must all hold for `node` to."""
    if node.op is not Op.AND:
        return []
    return [node, *(inner for child in node.children for inner in _conjuncts(child))]
