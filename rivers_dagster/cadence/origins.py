"""Source locations of the expressions that give each asset its condition."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rivers_dagster.conditions import Condition, Op
from rivers_dagster.conditions.edit import unlabelled


class Site(NamedTuple):
    """An expression in a file."""

    path: Path
    line: int
    column: int
    end_line: int
    end_column: int


@dataclass
class Origins:
    routes: dict[str, tuple[Site, ...]] = field(default_factory=dict)
    """For each asset, the expressions whose value was its whole condition, from where it was built onward."""
    values: dict[Site, set[Condition]] = field(default_factory=dict)
    classes: dict[Site, str] = field(default_factory=dict)
    """The dotted name of the class whose methods build such a value."""
    class_names: set[Site] = field(default_factory=set)
    """Expressions whose value was such a class, as `dg.AutomationCondition` or an alias of it is."""
    combined: set[Site] = field(default_factory=set)
    """Expressions whose value also went into another condition."""
    imported: set[Path] = field(default_factory=set)


class SourceEdit(NamedTuple):
    """Whole lines of a file, as `--fix` would write them."""

    path: Path
    first_line: int
    last_line: int
    code: str
    imports: str
    """The import statements that the file needs besides."""
    assets: int = 1
    """How many assets get their condition from these lines."""


@dataclass
class SourceEdits:
    conditions: dict[str, SourceEdit] = field(default_factory=dict)
    """By asset."""
    schedules: dict[str, SourceEdit] = field(default_factory=dict)


def terms(tree: Condition, op: Op) -> frozenset[object]:
    """What `op` joins in `tree`, in a form that is blind to labels, order and brackets."""
    if tree.op is op:
        return frozenset(term for child in tree.children for term in terms(child, op))
    if tree.op in (Op.AND, Op.OR):
        return frozenset([(tree.op, terms(tree, tree.op))])
    below = tuple(terms(child, Op.AND) for child in tree.children)
    return frozenset([(unlabelled(tree).with_children(()), below)])
