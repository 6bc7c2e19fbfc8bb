"""Dagster's `AutoMaterializePolicy` and its rules, as they are written in source."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any, Self

from rivers_dagster.conditions import legacy
from rivers_dagster.conditions.dagster_builder import DagsterCondition
from rivers_dagster.conditions.tree import Condition, Op


def _rule(name: str, *arguments: Any, **options: Any) -> Condition:
    return replace(legacy.RULES[name](*arguments, **options), name=name, label=name)


class _Rules:
    def __getattr__(self, name: str) -> Callable[..., Condition]:
        if name not in legacy.RULES:
            raise AttributeError(name)
        return partial(_rule, name)


PolicyRule = _Rules()


class Policy(DagsterCondition):
    """The nearest condition to a policy with these rules."""

    def __init__(self, rules: Iterable[Condition], max_materializations_per_minute: int | None = 1) -> None:
        nodes = sorted(rules, key=lambda rule: (rule.name or "", repr(rule)))
        wanted, skipped = (
            Condition(Op.OR, tuple(rule for rule in nodes if (rule.name or "").startswith(kind)))
            for kind in ("materialize", "skip")
        )
        limit = legacy.policy((), max_materializations_per_minute).children[2:]
        super().__init__(Condition(Op.AND, (wanted, ~skipped, *limit)))

    @classmethod
    def eager(cls, max_materializations_per_minute: int | None = 1) -> Self:
        return cls(map(legacy.rule, legacy.EAGER_RULES), max_materializations_per_minute)

    @classmethod
    def lazy(cls, max_materializations_per_minute: int | None = 1) -> Self:
        return cls(map(legacy.rule, legacy.LAZY_RULES), max_materializations_per_minute)

    def with_rules(self, *rules: Condition) -> Self:
        """Each takes the place of any rule of its kind."""
        names = {rule.name for rule in rules}
        return self._with([*rules, *(rule for rule in self._rules if rule.name not in names)])

    def without_rules(self, *rules: Condition) -> Self:
        return self._with(rule for rule in self._rules if rule not in rules)

    @property
    def _rules(self) -> tuple[Condition, ...]:
        wanted, unskipped, *_ = self.tree.children
        return *wanted.children, *unskipped.children[0].children

    def _with(self, rules: Iterable[Condition]) -> Self:
        """All limits have the same nearest tree."""
        return type(self)(rules, len(self.tree.children[2:]))
