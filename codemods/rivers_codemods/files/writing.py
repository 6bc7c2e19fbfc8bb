"""Writing changes in place: all of them or none.

Each file is replaced in one rename, so none is ever half written. A journal holds the originals until the
last rename is done, so that a write which was killed between two files can be undone.
"""

import json
import os
import shutil
import signal
import stat
import sys
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from rivers_codemods.files.change import Change
from rivers_dagster.errors import RiversDagsterError

JOURNAL = ".rivers-dagster-journal"
_JOURNAL_VERSION = 1


def write_changes(changes: Iterable[Change]) -> None:
    pending = [
        Change(each.path.resolve(), each.before, each.after) for each in changes if each.before != each.after
    ]
    if not pending:
        return
    for change in pending:
        _require_writable(change)
    home = Path(os.path.commonpath([change.path.parent for change in pending]))
    journal = _nearest_folder(home) / JOURNAL
    with _signals_deferred():
        try:
            _begin(journal, pending)
        except FileExistsError:
            raise RiversDagsterError(interrupted(journal)) from None
        try:
            for change in pending:
                _stage(change.path, change.after)
            for change in pending:
                _staged(change.path).replace(change.path)
        except OSError as error:
            undo(journal)
            raise RiversDagsterError(f"Writing failed, and no file was changed: {error}") from None
        journal.unlink()


def interrupted(journal: Path) -> str:
    return (
        f"A write in {journal.parent} was cut short, so only some files may have been changed. "
        "Run `rivers-dagster migrate --write` there: it first puts the originals back."
    )


def undo(journal: Path) -> None:
    """Put back each file that holds what the journal's write put there. One edited since is left alone."""
    try:
        document = json.loads(journal.read_bytes())
    except ValueError:
        # The journal itself was cut short, which is before any file is touched.
        document = {"version": _JOURNAL_VERSION, "files": [], "folders": []}
    if document.get("version") != _JOURNAL_VERSION:
        raise RiversDagsterError(f"{journal} was written by a later rivers-dagster. Use that one to undo it.")
    for entry in document["files"]:
        path = _inside(journal.parent, entry["path"])
        with suppress(FileNotFoundError, NotADirectoryError):
            _staged(path).unlink()
        if not path.is_file() or sha256(path.read_bytes()).hexdigest() != entry["after"]:
            continue
        if entry["before"] is None:
            path.unlink()
        else:
            _stage(path, b64decode(entry["before"]))
            _staged(path).replace(path)
    for name in sorted(document["folders"], reverse=True):
        with suppress(OSError):
            _inside(journal.parent, name).rmdir()
    journal.unlink()


def _inside(folder: Path, name: str) -> Path:
    path = (folder / name).resolve()
    if not path.is_relative_to(folder.resolve()):
        raise RiversDagsterError(f"{folder / JOURNAL} names a file outside its folder. Delete it.")
    return path


def _nearest_folder(path: Path) -> Path:
    return next(folder for folder in (path, *path.parents) if folder.is_dir())


def _require_writable(change: Change) -> None:
    path = change.path
    if (path.read_bytes() if path.exists() else None) != change.before:
        raise RiversDagsterError(f"{path} changed after it was read, so no file was written. Run this again.")
    for place in (path, _nearest_folder(path)):
        # The mode is asked too, because the superuser may write anywhere.
        if place.exists() and not (place.stat().st_mode & 0o222 and os.access(place, os.W_OK)):
            raise RiversDagsterError(f"{place} is read-only, so no file was written. Make it writable.")


def _begin(journal: Path, changes: Sequence[Change]) -> None:
    home = journal.parent
    files = [
        {
            "path": change.path.relative_to(home).as_posix(),
            "before": None if change.before is None else b64encode(change.before).decode(),
            "after": sha256(change.after).hexdigest(),
        }
        for change in changes
    ]
    created = {folder for change in changes if change.before is None for folder in change.path.parents}
    folders = [folder.relative_to(home).as_posix() for folder in created if not folder.exists()]
    document = {"version": _JOURNAL_VERSION, "files": files, "folders": folders}
    _create(journal, json.dumps(document).encode(), 0o600)


def _staged(path: Path) -> Path:
    return path.with_name(f".{path.name}.rivers-dagster")


def _stage(path: Path, content: bytes) -> None:
    staged = _staged(path)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        _create(staged, content, 0o666)
        return
    status = path.stat()
    _create(staged, content, stat.S_IMODE(status.st_mode))
    if sys.platform != "win32":
        with suppress(PermissionError):
            os.chown(staged, status.st_uid, status.st_gid)
    shutil.copymode(path, staged)


def _create(path: Path, content: bytes, mode: int) -> None:
    file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
    try:
        with file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        path.unlink()
        raise


@contextmanager
def _signals_deferred() -> Iterator[None]:
    """Ctrl-C, `kill` and a closed terminal take effect once the block is done."""
    if sys.platform == "win32":
        yield
        return
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)
