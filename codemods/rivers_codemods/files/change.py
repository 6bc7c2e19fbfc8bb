"""A change to one file, and changes as a patch."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import diff_bytes
from difflib import unified_diff as diff_lines
from io import BytesIO
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Change:
    path: Path
    before: bytes | None
    """None for a file that does not exist yet."""
    after: bytes


def unified_diff(changes: Iterable[Change]) -> bytes:
    """A patch for `git apply` or `patch -p1`, in each file's own encoding and line endings."""
    return b"".join(line for change in changes for line in _patch(change))


def _patch(change: Change) -> Iterator[bytes]:
    name = os.fsencode(change.path.as_posix().lstrip("/"))
    old = b"/dev/null" if change.before is None else _header(b"a/" + name)
    before, after = BytesIO(change.before or b"").readlines(), BytesIO(change.after).readlines()
    for line in diff_bytes(diff_lines, before, after, old, _header(b"b/" + name)):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _header(name: bytes) -> bytes:
    """The name, quoted as git does if it holds anything but plain characters."""
    escaped = b"".join(
        b"%c" % byte if 32 <= byte < 127 and byte not in b'"\\' else b"\\%03o" % byte for byte in name
    )
    return name if escaped == name and b" " not in name else b'"' + escaped + b'"'
