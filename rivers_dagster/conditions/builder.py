"""What the two engines' condition classes share: the operators, and the leaves that have one name."""

from collections.abc import Iterable
from typing import Self

from rivers_dagster.conditions.tree import Condition, ConditionError, Op


class Builder:
    """A `Condition` behind one engine's method names. It imports no engine."""

    __slots__ = ("tree",)

    def __init__(self, tree: Condition) -> None:
        self.tree = tree

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.tree == other.tree

    def __hash__(self) -> int:
        return hash(self.tree)

    def __and__(self, other: Self) -> Self:
        return self._over(self.tree & self._tree_of(other))

    def __or__(self, other: Self) -> Self:
        return self._over(self.tree | self._tree_of(other))

    def __invert__(self) -> Self:
        return self._over(~self.tree)

    def since(self, reset_condition: Self) -> Self:
        return self._over(self.tree.since(self._tree_of(reset_condition)))

    def newly_true(self) -> Self:
        return self._over(self.tree.newly_true())

    def with_label(self, label: str | None) -> Self:
        return type(self)(self.tree.with_label(label))

    @property
    def label(self) -> str | None:
        return self.tree.label

    @property
    def children(self) -> list[Self]:
        return [type(self)(child) for child in self.tree.children]

    @classmethod
    def _over(cls, operator: Condition) -> Self:
        """Wrap a new operator node."""
        return cls(operator)

    @classmethod
    def _tree_of(cls, other: object) -> Condition:
        if not isinstance(other, cls):
            raise ConditionError(
                f"A {cls.__name__} combines only with another, not with {type(other).__name__}: "
                f"the engines give the same names other meanings. Write both sides with {cls.__name__}."
            )
        return other.tree

    @classmethod
    def _tags(cls, op: Op, keys: Iterable[str] | None, values: Iterable[tuple[str, str]] | None) -> Self:
        return cls(tag_leaf(op, keys, values))

    @classmethod
    def any_deps_match(cls, condition: Self) -> Self:
        return cls._over(Condition(Op.ANY_DEPS, (cls._tree_of(condition),)))

    @classmethod
    def all_deps_match(cls, condition: Self) -> Self:
        return cls._over(Condition(Op.ALL_DEPS, (cls._tree_of(condition),)))

    @classmethod
    def any_deps_missing(cls) -> Self:
        return cls.any_deps_match(cls.missing() & ~cls.will_be_requested()).with_label("any_deps_missing")

    @classmethod
    def missing(cls) -> Self:
        return cls(Condition(Op.MISSING))

    @classmethod
    def backfill_in_progress(cls) -> Self:
        return cls(Condition(Op.BACKFILL_IN_PROGRESS))

    @classmethod
    def execution_failed(cls) -> Self:
        return cls(Condition(Op.EXECUTION_FAILED))

    @classmethod
    def newly_updated(cls) -> Self:
        return cls(Condition(Op.NEWLY_UPDATED))

    @classmethod
    def newly_requested(cls) -> Self:
        return cls(Condition(Op.NEWLY_REQUESTED))

    @classmethod
    def will_be_requested(cls) -> Self:
        return cls(Condition(Op.WILL_BE_REQUESTED))

    @classmethod
    def code_version_changed(cls) -> Self:
        return cls(Condition(Op.CODE_VERSION_CHANGED))

    @classmethod
    def data_version_changed(cls) -> Self:
        return cls(Condition(Op.DATA_VERSION_CHANGED))

    @classmethod
    def initial_evaluation(cls) -> Self:
        return cls(Condition(Op.INITIAL_EVALUATION))


def tag_leaf(op: Op, keys: Iterable[str] | None, values: Iterable[tuple[str, str]] | None) -> Condition:
    pairs = sorted((key, value) for key, value in values or ())
    return Condition(op, tag_keys=tuple(sorted(keys or ())), tag_values=tuple(pairs))
