"""Porting a Dagster project's source to rivers."""

from rivers_codemods.to_rivers.porting import port

__all__ = ["port"]
