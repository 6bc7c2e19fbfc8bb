"""Keeping Dagster's loader of a `defs` folder away from the components that are ported."""

from collections.abc import Iterable
from pathlib import Path

from dagster.components.core import decl
from dagster.components.core.context import ComponentDeclLoadContext

_read_yaml_file = decl.build_component_decl_from_yaml_file_backcompat
_skipped: set[Path] = set()


def skip_component_folders(folders: Iterable[Path]) -> None:
    """Dagster has no setting for this, and would refuse a ported class or define its assets a second time."""
    _skipped.update(folder.resolve() for folder in folders)
    vars(decl)[_read_yaml_file.__name__] = _read_unless_skipped


def _read_unless_skipped(context: ComponentDeclLoadContext) -> object:
    return None if context.path.resolve() in _skipped else _read_yaml_file(context)
