"""The names of the two orchestrators."""

from enum import StrEnum


class Engine(StrEnum):
    DAGSTER = "dagster"
    RIVERS = "rivers"

    @property
    def other(self) -> "Engine":
        return Engine.RIVERS if self is Engine.DAGSTER else Engine.DAGSTER

    @property
    def display(self) -> str:
        """The name as its makers write it."""
        return "Dagster" if self is Engine.DAGSTER else "rivers"
