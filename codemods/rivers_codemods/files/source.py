"""A source file as rules want to see it, and the way back to the bytes that it was saved as."""

import re
import tokenize
from collections import Counter
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

from rivers_codemods.files.change import Change
from rivers_dagster.errors import RiversDagsterError

MAX_BYTES = 5_000_000
"""About 120,000 lines. Python's parser takes over 100 bytes of memory for each byte of source."""

_LINE_END = re.compile(r"\r\n|\r|\n")


class UnreadableSource(RiversDagsterError):
    def __init__(self, path: Path, reason: str, line: int = 1) -> None:
        super().__init__(f"{path}:{line} {reason}")
        self.reason = reason
        self.line = line


@dataclass(frozen=True, slots=True)
class Source:
    path: Path
    raw: bytes
    encoding: str
    text: str
    """Without a BOM, and with `\\n` at the end of every line, the last one too."""

    @classmethod
    def decode(cls, path: Path, raw: bytes, encoding: str | None = None) -> "Source":
        """Without `encoding`, the file is Python and names its own."""
        if len(raw) > MAX_BYTES:
            raise UnreadableSource(path, f"is larger than the limit of {MAX_BYTES:,} bytes. Split it.")
        advice = "Save it as UTF-8, or name its encoding in a coding line."
        try:
            encoding = encoding or tokenize.detect_encoding(iter(raw.splitlines(True)).__next__)[0]
            text = raw.decode(encoding)
        except UnicodeDecodeError as error:
            line = raw.count(b"\n", 0, error.start) + 1
            raise UnreadableSource(path, f"is not valid {error.encoding}. {advice}", line) from None
        except (SyntaxError, LookupError) as error:
            raise UnreadableSource(path, f"cannot be decoded: {error}. {advice}") from None
        if "\r" in text:
            text = _LINE_END.sub("\n", text)
        return cls(path, raw, encoding, text if text.endswith("\n") or not text else f"{text}\n")

    def encode(self, text: str) -> bytes:
        """`text`, saved the way this file was."""
        if text == self.text:
            return self.raw
        saved = self.raw.decode(self.encoding)
        if saved and not saved.endswith(("\n", "\r")):
            text = text.removesuffix("\n")
        if "\r" in saved:
            text = _with_line_ends(text, like=saved)
        return text.encode(self.encoding, "backslashreplace")

    def change(self, text: str) -> Change:
        return Change(self.path, self.raw, self.encode(text))


def read_source(path: Path, encoding: str | None = None) -> Source:
    try:
        with path.open("rb") as file:
            # Asking for the whole limit would allocate it for every small file.
            raw = file.read(min(path.stat().st_size, MAX_BYTES) + 1)
    except OSError as error:
        raise UnreadableSource(path, f"cannot be read: {error.strerror}.") from None
    return Source.decode(path, raw, encoding)


def _with_line_ends(text: str, like: str) -> str:
    """A line that was kept gets its own ending back, and a new line the file's commonest."""
    endings = _LINE_END.findall(like)
    counts = Counter(endings)
    usual = counts.most_common(1)[0][0]
    if len(counts) == 1:
        return text.replace("\n", usual)
    *lines, last = text.split("\n")
    chosen = [usual] * len(lines)
    matcher = SequenceMatcher(None, _LINE_END.split(like)[:-1], lines, autojunk=False)
    for old, new, size in matcher.get_matching_blocks():
        chosen[new : new + size] = endings[old : old + size]
    return "".join(map(str.__add__, lines, chosen)) + last
