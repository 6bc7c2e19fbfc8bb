"""Which automation runs.

One rule holds on both routes: `start` and `stop` overrule the switches that `carry-state` stored, and those
overrule the default status in the definitions.
"""

from collections.abc import Collection, Iterable

import rivers as rs

from rivers_dagster.errors import RiversDagsterError, did_you_mean
from rivers_dagster.host.storage import key_values

DEFAULT_SENSOR = "default_automation_condition_sensor"
"""The sensor that Dagster adds for the conditions that no other one targets. It is stopped by default."""


class Switches:
    def __init__(self, start: Collection[str] = (), stop: Collection[str] = ()) -> None:
        self.start, self.stop = ({names} if isinstance(names, str) else set(names) for names in (start, stop))
        if both := sorted(self.start & self.stop):
            raise RiversDagsterError(f"{both[0]!r} is in both `start` and `stop`. Keep it in one.")

    def require_known(self, names: Iterable[str]) -> None:
        known = {*names, DEFAULT_SENSOR}
        if unknown := sorted((self.start | self.stop) - known):
            hint = did_you_mean(unknown[0], known)
            raise RiversDagsterError(f"There is no schedule, sensor or asset {unknown[0]!r} to switch.{hint}")

    def is_on(self, name: str, by_default: bool) -> bool:
        return name in self.start or (by_default and name not in self.stop)


def stored_switch(storage: rs.Storage, location: str, sensor: str) -> bool | None:
    is_on: bool | None = key_values.read(storage, f"switch/{location}/{sensor}")
    return is_on


def store_switch(storage: rs.Storage, location: str, sensor: str, is_on: bool | None) -> None:
    key_values.write(storage, f"switch/{location}/{sensor}", is_on)
