"""Carrying a Dagster instance's state into rivers' storage."""

from rivers_dagster.in_rivers.carry.carrying import Carry

__all__ = ["Carry"]
