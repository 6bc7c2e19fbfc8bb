"""Which units are ported. A unit stays if it must, or if it cannot work with one that stays."""

import ast
from collections import defaultdict, deque
from collections.abc import Collection, Iterator

from rivers_codemods.to_rivers.analysis.reachability import BINDING, closure, containers, needed
from rivers_codemods.to_rivers.analysis.symbols import ValueKind
from rivers_codemods.to_rivers.analysis.units import Edge, Link, Obstacle, Unit
from rivers_codemods.to_rivers.planning.boundary_edits import Crossings

UNWANTED = "nothing that is ported uses it"

_SERVED = frozenset({ValueKind.RESOURCE, ValueKind.KEY, ValueKind.ENV_VAR})
"""The bridge gives ported resources to Dagster code."""
_CONFIG = frozenset({ValueKind.CONFIG, ValueKind.SCHEMA})
_RUNS = frozenset(
    {
        ValueKind.ASSET,
        ValueKind.EXTERNAL_ASSET,
        ValueKind.CHECK,
        ValueKind.JOB,
        ValueKind.SCHEDULE,
        ValueKind.SENSOR,
        ValueKind.COMPONENT,
    }
)
_STEPS = (ValueKind.ASSET, ValueKind.OP, ValueKind.COMPONENT)


class Decision:
    def __init__(self, units: Collection[Unit], crossings: Crossings) -> None:
        self._units, self._crossings = units, crossings
        self._pending: deque[Unit] = deque()
        self._makers = {
            thing: closure((unit for unit in units if thing in unit.makes), containers) for thing in ValueKind
        }
        self.crossed: list[Edge] = []
        """Where code that stays uses something that may be ported, through the bridge."""
        self.holds_back: dict[Unit, list[Unit]] = defaultdict(list)
        """For each unit that stays, those that must stay with it."""

    def settle(self, partial: bool) -> None:
        """`partial` says that only some definitions were selected."""
        for unit in self._units:
            if unit.obstacles:
                self._stay(unit, unit.obstacles[0])
        self._spread()
        self._leave_unwanted(partial)
        ported = (unit for unit in self._units if unit.makes and not unit.stays)
        changed = closure(ported, lambda unit: (one for one in containers(unit) if not one.stays))
        self.crossed = [edge for edge in self.crossed if edge.target in changed]

    def ports_nothing(self, is_deliberate: bool) -> bool:
        """Whether the port would only wrap Dagster code, which `from_dagster` runs with no edit.

        That is so if no asset or op is ported, unless the user chose the part to port.
        """
        listed = [unit for unit in self._units if unit.entries]
        steps = [unit for unit in listed if any(entry.kind in _STEPS for entry in unit.entries)]
        judged = steps if steps and not is_deliberate else listed
        return bool(judged) and all(unit.stays for unit in judged)

    def holds_definitions(self, unit: Unit) -> bool:
        """Whether it makes or uses something that belongs to one engine."""
        return bool(unit.entries or self._made_by(unit))

    def is_dagsters(self, unit: Unit) -> bool:
        return bool(unit.stays or unit.mixed or unit.needs_bridge)

    def leave_everything(self) -> None:
        for unit in self._units:
            unit.stays = unit.stays or Obstacle(UNWANTED, unit.module.location(unit.node))

    def _stay(self, unit: Unit, why: Obstacle, with_unit: Unit | None = None) -> None:
        if with_unit:
            self.holds_back[with_unit].append(unit)
        if not unit.stays:
            unit.stays = why
            self._pending.append(unit)

    def _spread(self) -> None:
        while self._pending:
            unit = self._pending.popleft()
            assert unit.stays
            self._tell_users(unit, unit.stays)
            for edge in unit.edges:
                self._demand(edge, unit.stays)

    def _tell_users(self, unit: Unit, why: Obstacle) -> None:
        pending = [unit]
        while pending:
            for edge in pending.pop().users:
                if edge.link is Link.ANNOTATES and edge.target.serves_ported_code:
                    continue
                if edge.link in BINDING:
                    self._stay(edge.source, why, unit)
                elif edge.link is Link.HOLDS and not edge.source.mixed:
                    edge.source.mixed = True
                    pending.append(edge.source)

    def _demand(self, edge: Edge, why: Obstacle) -> None:
        """Code that stays needs its target in a form that Dagster takes."""
        if edge.target.parent is edge.source and edge.link is Link.NEEDS:  # its attached condition
            self._stay(edge.target, why, edge.source)
            return
        if edge.link is Link.FOLLOWS or not (made := self._made_by(edge.target)):
            return
        if made <= _SERVED and self._crossings.only_calls_resource(edge, made):
            return
        if self._can_share(edge, made):
            self.crossed += [edge] * (edge.node is not None)
        elif why.is_shared or not edge.node or edge.node is edge.target.node:
            self._stay(edge.target, why, edge.source)
        else:
            reason = f"`{ast.unparse(edge.node)}` is also used by code that stays, where {why.reason}"
            self._stay(edge.target, Obstacle(reason, why.at, is_shared=True), edge.source)

    def _made_by(self, unit: Unit) -> set[ValueKind]:
        made = {thing for thing, makers in self._makers.items() if unit in makers}
        return made - _CONFIG if ValueKind.RESOURCE in made else made  # a resource keeps its config inside

    def _can_share(self, edge: Edge, made: set[ValueKind]) -> bool:
        if edge.link is Link.FOLLOWS:
            return True
        if edge.node and not self._crossings.can_edit(edge):
            return False
        if ValueKind.CONFIG in made and made <= {ValueKind.CONFIG, ValueKind.ENV_VAR}:
            return self._crossings.shares_config(edge)
        if edge.link in (
            Link.USES,
            Link.SHARES,
        ):  # the bridge gives a ported IO manager contexts of the ported classes
            return made <= _SERVED | {ValueKind.IO_MANAGER}
        if edge.link is Link.ANNOTATES:
            return made <= _SERVED
        return self._crossings.can_cross(edge, made)

    def _bound_to(self, unit: Unit, made: set[ValueKind]) -> Iterator[Unit]:
        """The users that would hold the unit back if they stayed."""
        for edge in unit.users:
            if not (edge.source.stays or edge.link is Link.HOLDS or self._can_share(edge, made)):
                yield edge.source

    def _leave_unwanted(self, partial: bool) -> None:
        """What only the code that stays has a use for is left as it is too, where that holds nothing back."""

        def is_root(unit: Unit) -> bool:
            kinds = {entry.kind for entry in unit.entries}
            is_shared = unit.assembles or ValueKind.EXECUTOR in unit.makes
            return not unit.stays and (is_shared or bool(kinds & {*_RUNS, ValueKind.CONDITION}))

        seen: set[Unit] = set()

        def unseen_holders(unit: Unit) -> list[Unit]:
            found = [one for one in _holders(unit) if one not in seen]
            seen.update(found)
            return found

        def wants(unit: Unit) -> Iterator[Unit]:
            yield from needed(unit) if unit.assembles else (edge.target for edge in unit.edges)
            if made := self._made_by(unit):
                yield from self._bound_to(unit, made)
            if any(entry.kind is ValueKind.ASSET for entry in unit.entries):
                for holder in closure(_holders(unit), unseen_holders):
                    yield from self._bound_to(holder, self._made_by(holder))

        gathering = closure((unit for unit in self._units if unit.assembles and not unit.stays), _holders)
        wanted = gathering | closure(filter(is_root, self._units), wants)
        changing = closure((unit for unit in self._units if unit.uses_dagster), containers)
        left = [unit for unit in self._units if unit.stays]
        used = closure(left, lambda unit: (edge.target for edge in unit.edges if edge.target not in wanted))
        for unit in self._units:
            is_whole = unit.uses_dagster or not any(edge.link is Link.HOLDS for edge in unit.edges)
            if (partial or unit in used) and unit in changing and unit not in wanted and is_whole:
                self._stay(unit, Obstacle(UNWANTED, unit.module.location(unit.node)))
                for edge in unit.users:
                    self.holds_back[edge.source].append(unit)
        self._spread()


def _holders(unit: Unit) -> list[Unit]:
    return [edge.source for edge in unit.users if edge.link is Link.HOLDS]
