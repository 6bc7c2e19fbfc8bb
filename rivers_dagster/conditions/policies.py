"""Dagster's `AutoMaterializePolicy` and its rules, as they are written in source."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from rivers_dagster.conditions import legacy
from rivers_dagster.conditions.dagster_builder import DagsterCondition
from rivers_dagster.conditions.tree import Condition, Op


@dataclass(frozen=True)
class WrittenRule:
    name: str
    arguments: tuple[tuple[str, Any], ...]


def _rule(name: str, *arguments: Any, **options: Any) -> WrittenRule:
    bound = inspect.signature(legacy.RULES[name]).bind(*arguments, **options)
    bound.apply_defaults()
    return WrittenRule(name, tuple(bound.arguments.items()))


class _Rules:
    def __getattr__(self, name: str) -> Callable[..., WrittenRule]:
        if name not in legacy.RULES:
            raise AttributeError(name)
        return partial(_rule, name)


PolicyRule = _Rules()


class Policy(DagsterCondition):
    """A policy with these rules."""

    def __init__(self, rules: Iterable[WrittenRule], max_materializations_per_minute: int | None = 1) -> None:
        self.rules, self.limit = frozenset(rules), max_materializations_per_minute
        trees = (legacy.rule(rule.name, **dict(rule.arguments)) for rule in self.rules)
        nodes = sorted(trees, key=lambda rule: (rule.name or "", repr(rule)))
        wanted, skipped = (
            Condition(Op.OR, tuple(rule for rule in nodes if (rule.name or "").startswith(kind)))
            for kind in ("materialize", "skip")
        )
        limit = legacy.policy((), max_materializations_per_minute).children[2:]
        super().__init__(Condition(Op.AND, (wanted, ~skipped, *limit)))

    @classmethod
    def eager(cls, max_materializations_per_minute: int | None = 1) -> Self:
        return cls(map(_rule, legacy.EAGER_RULES), max_materializations_per_minute)

    @classmethod
    def lazy(cls, max_materializations_per_minute: int | None = 1) -> Self:
        return cls(map(_rule, legacy.LAZY_RULES), max_materializations_per_minute)

    def with_rules(self, *rules: WrittenRule) -> Self:
        """Each takes the place of any rule of its kind."""
        names = {rule.name for rule in rules}
        return type(self)([*rules, *(rule for rule in self.rules if rule.name not in names)], self.limit)

    def without_rules(self, *rules: WrittenRule) -> Self:
        return type(self)(self.rules.difference(rules), self.limit)
