"""Which automation runs. rivers keeps no switch for it, so this is settled when the repository is built."""

from collections.abc import Collection, Iterable

from rivers_dagster.errors import RiversDagsterError, did_you_mean


class Switches:
    def __init__(self, start: Collection[str], stop: Collection[str]) -> None:
        self.start, self.stop = ({names} if isinstance(names, str) else set(names) for names in (start, stop))
        if both := sorted(self.start & self.stop):
            raise RiversDagsterError(f"{both[0]!r} is in both `start` and `stop`. Keep it in one.")

    def require_known(self, names: Iterable[str]) -> None:
        known = {
            *names,
            "default_automation_condition_sensor",
        }  # which Dagster makes only if it has conditions
        if unknown := sorted((self.start | self.stop) - known):
            hint = did_you_mean(unknown[0], known)
            raise RiversDagsterError(f"There is no schedule, sensor or asset {unknown[0]!r} to switch.{hint}")

    def is_on(self, name: str, by_default: bool) -> bool:
        return name in self.start or (by_default and name not in self.stop)
