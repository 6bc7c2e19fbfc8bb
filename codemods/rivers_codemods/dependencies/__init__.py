"""Updating a project's declared dependencies to what its ported code imports."""

from rivers_codemods.dependencies.updating import update_dependencies

__all__ = ["update_dependencies"]
