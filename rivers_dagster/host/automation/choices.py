"""A repository's options for its conditions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import rivers as rs

from rivers_dagster.conditions import Condition, ConditionError
from rivers_dagster.conditions.names import dagster_name
from rivers_dagster.conditions.spelling import preset_of
from rivers_dagster.engine import Engine
from rivers_dagster.errors import did_you_mean
from rivers_dagster.host.automation.switches import Switches
from rivers_dagster.lowering import Mode, lower
from rivers_dagster.rivers_internals.conditions import read

Modes = str | Mapping[str, str]
"""`exact` or `native`, for all assets or by asset key. An asset that is not named is exact."""
Replacements = Mapping[str, rs.AutomationCondition] | None


@dataclass(frozen=True)
class Choices:
    modes: Modes = Mode.EXACT
    replacements: Replacements = None
    """From the label or name of a node to the rivers condition to put in its place."""
    switches: Switches = field(default_factory=Switches)
    stop_unsupported: bool = False
    """A condition that cannot be evaluated is left off with a warning, and is no error."""

    def native(self, keys: Iterable[str]) -> set[str]:
        """Those of the repository's assets that are to have rivers' own conditions."""
        known = set(keys)
        modes = dict.fromkeys(known, self.modes) if isinstance(self.modes, str) else self.modes
        for mode in [self.modes] if isinstance(self.modes, str) else modes.values():
            if mode not in tuple(Mode):
                raise ConditionError(f"The mode {mode!r} in `conditions` is neither 'exact' nor 'native'.")
        for key in sorted(modes.keys() - known):
            raise ConditionError(f"`conditions` names {key!r}, which is no asset.{did_you_mean(key, known)}")
        return {key for key, mode in modes.items() if mode == Mode.NATIVE}

    @cached_property
    def replacement_trees(self) -> dict[str, Condition]:
        given = self.replacements or {}
        if wrong := [name for name, each in given.items() if not isinstance(each, rs.AutomationCondition)]:
            raise ConditionError(f"The replacement for {wrong[0]!r} must be a rivers AutomationCondition.")
        return {name: read(each) for name, each in given.items()}

    def replaced(self, node: Condition) -> Condition:
        """For exact mode, where a replacement becomes Dagster's nodes of the same names."""
        if not self.replacements:
            return node
        name, preset = dagster_name(node), preset_of(node, Engine.DAGSTER)
        for each in (node.label, node.name, name, name.partition("(")[0].lower(), preset and preset.name):
            if each and each in self.replacement_trees:
                lowered = lower(self.replacement_trees[each], Engine.RIVERS, mode=Mode.NATIVE)
                if lowered.tree is None:
                    raise ConditionError(f"The replacement for {each!r} has no equivalent in Dagster.")
                return lowered.tree
        return node.with_children(map(self.replaced, node.children))
