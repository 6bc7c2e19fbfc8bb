"""An op is named after its asset's translated key, so that a translation can end a clash of names."""

from collections.abc import Mapping
from dataclasses import replace

from rivers_dagster.engines.rivers.model import Repository
from rivers_dagster.launch.launchpad import Launchpad
from rivers_dagster.launch.names import dagster_names
from rivers_dagster.launch.rivers_surface import Op, RiversSurface


class TranslatedLaunchpad(Launchpad):
    def __init__(self, repository: Repository, keys: Mapping[str, str]) -> None:
        """`keys` holds the new key of each node that has one."""
        super().__init__(repository)
        self._keys = keys

    def _surface(self, action: str | None = None) -> RiversSurface:
        is_new = action not in self._surfaces
        surface = super()._surface(action)
        if is_new and self._keys:
            surface.ops = self._renamed(surface.ops, action)
        return surface

    def _renamed(self, ops: Mapping[str, Op], action: str | None) -> dict[str, Op]:
        firsts = {op.name: next(iter(op.places)) for op in ops.values() if op.path[0] == "ops"}
        suffix = f" {action}" if action else ""
        titles = {name: self._keys[first] + suffix for name, first in firsts.items() if first in self._keys}
        names = dagster_names(titles.values(), taken=firsts.keys() - titles.keys())
        renamed = {old: names[title] for old, title in titles.items()}
        return {
            entry: replace(op, name=renamed[op.name], path=("ops", renamed[op.name], "config"))
            if op.name in renamed
            else op
            for entry, op in ops.items()
        }
