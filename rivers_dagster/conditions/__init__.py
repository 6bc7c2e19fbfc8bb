"""The immutable condition tree that both engines are read into."""

from rivers_dagster.conditions.tree import Condition, Op

__all__ = ["Condition", "Op"]
