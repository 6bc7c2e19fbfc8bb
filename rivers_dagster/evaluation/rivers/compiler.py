"""rivers' operators. The values are those that `leaves` describes."""

from rivers_dagster.conditions import Condition, Op
from rivers_dagster.evaluation.compiler import Compiler, Evaluate
from rivers_dagster.evaluation.rivers.leaves import ALL, WHOLE, Leaves
from rivers_dagster.evaluation.rivers.record import RiversRecord
from rivers_dagster.partitions.links import SAME, Link


class RiversCompiler(Compiler[RiversRecord]):
    _latches = 0

    def _other(self, node: Condition) -> Evaluate[RiversRecord]:
        if node.op is Op.SINCE_LAST_HANDLED:
            return self._since_last_handled(node)
        leaf: Evaluate[RiversRecord] = getattr(Leaves(self.surroundings, self.hops > 0), node.op)(node)
        return leaf

    def _shown(self, asset: RiversRecord, value: int, among: int) -> int:
        return value & asset.space.listed or int(bool(value) and among == WHOLE)

    def _conjunction(self, node: Condition) -> Evaluate[RiversRecord]:
        operands = [(self.compile(child), self.is_needed(child)) for child in node.children]

        def evaluate(asset: RiversRecord, among: int) -> int:
            value = ALL
            for operand, is_needed in operands:
                if value or is_needed:
                    value &= operand(asset, among)
            return value

        return evaluate

    def _disjunction(self, node: Condition) -> Evaluate[RiversRecord]:
        operands = [(self.compile(child), self.is_needed(child)) for child in node.children]

        def evaluate(asset: RiversRecord, among: int) -> int:
            value = 0
            for operand, is_needed in operands:
                if value != ALL or is_needed:
                    value |= operand(asset, among)
            return value

        return evaluate

    def _number_latch(self) -> int:
        self._latches += 1
        return self._latches

    def _newly_true(self, node: Condition) -> Evaluate[RiversRecord]:
        operand, number, scope = self.compile(node.children[0]), self._number_latch(), self.scope

        def evaluate(asset: RiversRecord, among: int) -> int:
            value = scope.new[number, asset] = operand(asset, among)
            if value := value and _without(value, scope.old.get((number, asset), 0), among):
                scope.unsettled = True
            return value

        return evaluate

    def _since(self, node: Condition) -> Evaluate[RiversRecord]:
        (trigger, reset), number, scope = map(self.compile, node.children), self._number_latch(), self.scope

        def evaluate(asset: RiversRecord, among: int) -> int:
            value = _without(
                scope.old.get((number, asset), 0) | trigger(asset, among), reset(asset, among), among
            )
            value = scope.new[number, asset] = value if value == ALL else value & among
            return value

        return evaluate

    def _since_last_handled(self, node: Condition) -> Evaluate[RiversRecord]:
        operand, scope = self.compile(node.children[0]), self.scope

        def evaluate(asset: RiversRecord, among: int) -> int:
            if value := operand(asset, among):
                scope.reads_root = True
            if not value or not (handled := scope.root.previously_requested):
                return value
            scope.unsettled = True
            return _without(value, handled, among) if asset is scope.root and among != WHOLE else 0

        return evaluate

    def _over_assets(self, node: Condition) -> Evaluate[RiversRecord]:
        """Only the first step from a partitioned asset sees the other's partitions."""
        operand, is_first = self.below_hop(node), not self.hops

        def visit(asset: RiversRecord, dep: RiversRecord, link: Link, among: int) -> int:
            if among == WHOLE or not (is_first and dep.by_partition):
                return operand(dep, WHOLE)
            found = operand(dep, dep.space.listed)
            if found in (0, ALL) or link is SAME:
                return found
            return ALL if link.coarse else link.down(found)

        return self.fold(node, visit)


def _without(bits: int, unwanted: int, among: int) -> int:
    """Taking some partitions from "all" leaves those that exist now."""
    return (among if bits == ALL else bits) & ~unwanted if unwanted else bits
