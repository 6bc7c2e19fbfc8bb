"""Dagster's operators. Each narrows the partitions that its operands are asked about, as Dagster does."""

from collections.abc import Callable

from rivers_dagster.conditions import Condition, Op
from rivers_dagster.conditions.latches import shares_memory
from rivers_dagster.conditions.legacy import is_policy
from rivers_dagster.conditions.names import dagster_name
from rivers_dagster.evaluation.compiler import Compiler, Evaluate, Noted
from rivers_dagster.evaluation.dagster.borrowed import Mirror
from rivers_dagster.evaluation.dagster.leaves import Leaves
from rivers_dagster.evaluation.dagster.record import DagsterRecord
from rivers_dagster.evaluation.dagster.rules import Rule
from rivers_dagster.evaluation.dagster.timing import later, timer
from rivers_dagster.evaluation.fan_in import MANY
from rivers_dagster.evaluation.scope import Surroundings
from rivers_dagster.partitions.links import SAME, Link

EvaluateUserCode = Callable[
    [Condition, DagsterRecord, DagsterRecord, int, str | None], tuple[int, str | None]
]
"""Evaluates a project's own subclass. Takes the node, the root, the asset, the partitions in question and the
node's last cursor. Returns the true partitions and the new cursor."""


class DagsterCompiler(Compiler[DagsterRecord]):
    def __init__(
        self,
        surroundings: Surroundings[DagsterRecord],
        notes: list[Noted] | None,
        mirror: Mirror,
        user_code: EvaluateUserCode | None = None,
    ) -> None:
        super().__init__(surroundings, notes)
        self._mirror = mirror
        self._user_code = user_code
        self._user_nodes: list[str | None] = []

    def compile_root(self, tree: Condition) -> Evaluate[DagsterRecord]:
        """A policy's latches, and those that share a slot, affect each other. They run until none moves."""
        if not (is_policy(tree) or shares_memory(tree)):
            return self.compile(tree)
        self.may_skip_deps = False
        root, scope = self.compile(tree), self.scope

        def evaluate(asset: DagsterRecord, among: int) -> int:
            value = root(asset, among)
            scope.unsettled |= scope.new != scope.old
            return value

        return evaluate

    def _build(self, node: Condition) -> Evaluate[DagsterRecord]:
        return super()._build(node) if node.arguments is None else Rule(node, self.surroundings).compile()

    def is_needed(self, node: Condition) -> bool:
        return super().is_needed(node) or is_policy(node)

    def _other(self, node: Condition) -> Evaluate[DagsterRecord]:
        if node.user_code:
            return self._subclass(node)
        if node.op is Op.OPAQUE:
            return self._mirror.compile(node.children[0], self.hops)
        leaf: Evaluate[DagsterRecord] = getattr(Leaves(self.surroundings), node.op)(node)
        return leaf

    def _subclass(self, node: Condition) -> Evaluate[DagsterRecord]:
        """Nothing says what it reads, so it is evaluated on every tick."""
        call, scope = self._user_code, self.scope
        assert call
        name = user_slot(node, self._user_nodes.count(node.name))
        self._user_nodes.append(node.name)

        def evaluate(asset: DagsterRecord, among: int) -> int:
            value, scope.new[name, asset] = call(node, scope.root, asset, among, scope.old.get((name, asset)))
            scope.unsettled = True
            return value

        return evaluate

    def _conjunction(self, node: Condition) -> Evaluate[DagsterRecord]:
        operands = [(self.compile(child), self.is_needed(child)) for child in node.children]

        def evaluate(asset: DagsterRecord, among: int) -> int:
            for operand, is_needed in operands:
                if among or is_needed:
                    among &= operand(asset, among)
            return among

        def explain(asset: DagsterRecord, among: int) -> int:
            """Once nothing is left, Dagster calls the other operands false. A reader wants their values."""
            value = among
            for operand, _ in operands:
                among = value or among
                value &= operand(asset, among)
            return value

        return evaluate if self.notes is None or is_policy(node) else explain

    def _disjunction(self, node: Condition) -> Evaluate[DagsterRecord]:
        operands = [self.compile(child) for child in node.children]
        match operands:  # in the usual cases, a loop would be most of the cost
            case [first, second]:
                return lambda asset, among: first(asset, among) | second(asset, among)
            case [first, second, third]:
                return lambda asset, among: first(asset, among) | second(asset, among) | third(asset, among)

        def evaluate(asset: DagsterRecord, among: int) -> int:
            value = 0
            for operand in operands:
                value |= operand(asset, among)
            return value

        return evaluate

    def _newly_true(self, node: Condition) -> Evaluate[DagsterRecord]:
        operand, name, scope = self.compile(node.children[0]), latch_name(node), self.scope
        yields_slot = _shares_slot_with_descendant(node)

        def evaluate(asset: DagsterRecord, among: int) -> int:
            slot, new = (name, asset), scope.new
            if yields_slot:
                new.pop(slot, None)
            value = operand(asset, asset.space.listed)
            new[slot] = new.get(slot, value) if yields_slot else value
            if value := value and value & ~scope.old.get(slot, 0):
                scope.unsettled = True
            return among & value

        return evaluate

    def _since(self, node: Condition) -> Evaluate[DagsterRecord]:
        (trigger, reset), name, scope = map(self.compile, node.children), latch_name(node), self.scope
        trigger_times, reset_times = (timer(child, self) for child in node.children)
        yields_slot = _shares_slot_with_descendant(node)

        def evaluate(asset: DagsterRecord, among: int) -> int:
            slot, new, listed = (name, asset), scope.new, asset.space.listed
            if yields_slot:
                new.pop(slot, None)
            triggered = trigger(asset, listed)
            value: int = scope.old.get(slot, 0) | triggered
            if cleared := reset(asset, listed):
                value &= ~cleared
                if triggered & cleared and trigger_times and reset_times:
                    wins = later(trigger_times(asset, listed), reset_times(asset, listed))
                    value |= triggered & cleared & wins
                    scope.unsettled = True
            new[slot] = new.get(slot, value) if yields_slot else value
            return value

        return evaluate

    def _over_assets(self, node: Condition) -> Evaluate[DagsterRecord]:
        operand, is_needed = self.below_hop(node), self.is_needed(node)

        def visit(asset: DagsterRecord, dep: DagsterRecord, link: Link, among: int) -> int:
            if link is SAME:
                return operand(dep, among)
            wanted = link.up(among) & dep.space.listed
            return link.down(operand(dep, wanted)) & asset.space.listed if wanted or is_needed else 0

        fold = self.fold(node, visit)
        if node.op is Op.ON_ASSETS:
            return fold
        if node.op is not Op.ANY_DEPS:
            return lambda asset, among: among & fold(asset, among)
        targets = self.targets(node)

        def any_deps(asset: DagsterRecord, among: int) -> int:
            """Most of a simulation's time is spent here, so a few deps are visited without `fold`."""
            value, deps = 0, targets(asset)
            if len(deps) >= MANY:
                return among & fold(asset, among)
            for dep, link in deps:
                value |= operand(dep, among) if link is SAME else visit(asset, dep, link, among)
            return among & value

        return any_deps


def _shares_slot_with_descendant(latch: Condition) -> bool:
    names = [latch_name(node) for node in latch.walk() if node.op is latch.op]
    return names[0] in names[1:]


def user_slot(node: Condition, number: int) -> str:
    """The name of the cursor of a project's own condition. `number` counts the earlier nodes of its name."""
    return f"{node.name} #{number}"


def latch_name(node: Condition) -> str:
    """Dagster files a latch under the names of its direct children, so latches of one shape share a slot.

    Of those that do, the last in the tree is kept, counting parents before their children.
    """
    if node.op in (Op.NEWLY_TRUE, Op.SINCE):
        return f"{node.op}({', '.join(map(latch_name, node.children))})"
    return "OR" if len(node.keys) > 1 else dagster_name(node).removesuffix("(blocking_only=True)")
