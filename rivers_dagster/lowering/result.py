"""What a lowering returns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from typing import NoReturn

from rivers_dagster.conditions import Condition, ConditionError
from rivers_dagster.errors import some
from rivers_dagster.findings import Finding, Location, Rule
from rivers_dagster.lowering.situations import NEEDS_SENSOR, UNSUPPORTED

_NAMES_SHOWN = 3


class Mode(StrEnum):
    EXACT = auto()
    """Keep the source engine's behaviour."""
    NATIVE = auto()
    """Write the target's own presets, with guards against the harmful differences."""

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise ConditionError(f"The mode for conditions must be 'exact' or 'native', not {value!r}.")


class Fidelity(StrEnum):
    EXACT = auto()
    EXACT_EXCEPT = auto()
    """The same requests on the same ticks, outside the situations that the translation names."""
    UNSUPPORTED = auto()


@dataclass(frozen=True, slots=True)
class Lowered:
    tree: Condition | None
    """In the target engine's meaning. None if a node is unsupported."""
    situations: tuple[Rule, ...] = ()
    errors: tuple[str, ...] = ()
    needs_sensor: bool = False
    """The tree has custom Dagster leaves."""
    asset: str | None = None
    location: Location | None = None

    @property
    def fidelity(self) -> Fidelity:
        if self.errors:
            return Fidelity.UNSUPPORTED
        return Fidelity.EXACT_EXCEPT if self.situations else Fidelity.EXACT

    @property
    def findings(self) -> list[Finding]:
        return [rule.finding(message, self.location, self.asset) for rule, message in self._messages()]

    def also(self, *rules: Rule) -> "Lowered":
        return replace(self, situations=tuple(dict.fromkeys((*self.situations, *rules))))

    def _messages(self) -> list[tuple[Rule, str]]:
        rules = (*self.situations, *[NEEDS_SENSOR] * self.needs_sensor)
        return [(UNSUPPORTED, error) for error in self.errors] + [(rule, rule.summary) for rule in rules]


def summarize(results: Mapping[str, Lowered]) -> list[Finding]:
    """One finding for each situation, at the first asset that has it. Each asset keeps its own errors."""
    affected: dict[tuple[Rule, str], list[Lowered]] = {}
    for result in results.values():
        for entry in result._messages():
            affected.setdefault(entry, []).append(result)
    findings = []
    for (rule, message), group in affected.items():
        if rule is UNSUPPORTED:
            findings += [rule.finding(message, each.location, each.asset) for each in group]
        else:
            findings.append(rule.finding(message + _others(group[1:]), group[0].location, group[0].asset))
    return findings


def _others(rest: list[Lowered]) -> str:
    return f" Also applies to {some([str(each.asset) for each in rest], _NAMES_SHOWN)}." if rest else ""
