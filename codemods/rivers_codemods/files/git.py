"""What git knows about the files that are about to be written over."""

import os
import subprocess
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from rivers_dagster.errors import RiversDagsterError

_SHOWN = 5


def repository_of(path: Path) -> Path | None:
    return next((folder for folder in (path, *path.parents) if (folder / ".git").exists()), None)


def require_committed(paths: Iterable[Path]) -> None:
    """Refuse files whose present content git could not bring back. Files outside any repository pass."""
    by_repository: dict[Path, list[Path]] = defaultdict(list)
    for path in paths:
        if path.exists() and (repository := repository_of(path.resolve())):
            by_repository[repository].append(path)
    dirty: list[Path] = []
    for repository, files in by_repository.items():
        uncommitted = _uncommitted(repository)
        dirty += [path for path in files if path.resolve() in uncommitted]
    if dirty:
        more = [f"and {len(dirty) - _SHOWN} more"] if len(dirty) > _SHOWN else []
        listed = "".join(f"  {name}\n" for name in (*dirty[:_SHOWN], *more))
        raise RiversDagsterError(
            f"No file was written, because these have uncommitted changes:\n{listed}"
            "Commit them, or pass --allow-dirty."
        )


def _uncommitted(repository: Path) -> set[Path]:
    options = ["--porcelain", "-z", "--no-renames", "--untracked-files=all"]
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "status", *options]
    try:
        status = subprocess.run(command, cwd=repository, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError) as error:
        reason = os.fsdecode(getattr(error, "stderr", b"")).strip() or error
        raise RiversDagsterError(
            f"git cannot tell whether {repository} has uncommitted changes: {reason}\n"
            "Pass --allow-dirty to write anyway."
        ) from None
    return {repository / os.fsdecode(entry[3:]) for entry in status.split(b"\0") if entry}
