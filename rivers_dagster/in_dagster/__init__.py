"""A rivers repository as Dagster definitions. Dagster decides what runs, and rivers runs it."""

from rivers_dagster.in_dagster.differences import DifferenceWarning
from rivers_dagster.in_dagster.translation import RiversAsset

__all__ = ["DifferenceWarning", "RiversAsset"]
