"""Writing a changed copy of a tree somewhere else."""

import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from rivers_codemods.files.change import Change
from rivers_codemods.files.discovery import is_tool_folder
from rivers_dagster.engines.references import resolve
from rivers_dagster.errors import RiversDagsterError


def top_folder(paths: Sequence[Path]) -> Path:
    """The folder that a copy stands in for: the path itself, or the nearest one that holds them all."""
    return Path(os.path.commonpath([(path if path.is_dir() else path.parent).resolve() for path in paths]))


def require_free(out: Path, paths: Sequence[Path]) -> None:
    for path in paths:
        if out.resolve().is_relative_to(path.resolve()):
            raise RiversDagsterError(f"--out {out} is inside the source, {path}. Choose a place outside it.")
    if os.path.lexists(out) and (not out.is_dir() or any(out.iterdir())):
        raise RiversDagsterError(f"--out {out} already exists and is not an empty folder. Choose a new one.")


def write_tree(paths: Sequence[Path], changes: Iterable[Change], out: Path) -> None:
    """Copy `paths` to `out`, with the changes. The copy gets its name only when it is complete."""
    require_free(out, paths)
    top, out = top_folder(paths), out.resolve()
    places = {path.resolve() if path.is_dir() else path.parent.resolve() / path.name for path in paths}
    existed = out.exists()
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".rivers-dagster-", dir=out if existed else out.parent) as scratch:
        copy = Path(scratch) / "tree"
        copy.mkdir()
        for place in places:
            if not any(parent in places for parent in place.parents):
                _copy(place, copy / place.relative_to(top), places)
        for change in changes:
            _apply(change, copy / (change.path.parent.resolve() / change.path.name).relative_to(top))
        if existed:
            for child in list(copy.iterdir()):
                child.rename(out / child.name)
        else:
            copy.rename(out)


def _copy(source: Path, destination: Path, places: set[Path]) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    if source.is_symlink() and source not in places:
        # A link within the tree must lead to the copy, and any other to where it led before.
        target = Path(os.path.realpath(source))
        is_inside = any(target.is_relative_to(place) for place in places)
        destination.symlink_to(os.path.relpath(target, source.parent) if is_inside else target)
    elif source.is_dir():
        destination.mkdir(exist_ok=True)
        destination.chmod(source.stat().st_mode | 0o700)
        for child in source.iterdir():
            if child.name != ".git" and not (child.is_dir() and is_tool_folder(child)):
                _copy(child, destination / child.name, places)
    elif source.is_file():
        shutil.copy2(source, destination)


def _apply(change: Change, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    destination.unlink(missing_ok=True)
    destination.write_bytes(change.after)
    if change.before is not None:
        shutil.copymode(change.path, destination)


def link_source_package(project: Path) -> None:
    """Let `rivers dev` find a copy's package in `src`. It would find none, or the installed original."""
    with suppress(RiversDagsterError, OSError):
        reference = resolve(project)
        package = reference.module.partition(".")[0]
        if reference.root == project.resolve() / "src" and (reference.root / package).is_dir():
            (project / package).symlink_to(Path("src", package), target_is_directory=True)
