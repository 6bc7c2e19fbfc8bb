import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rivers_codemods.files.change import Change, unified_diff
from rivers_codemods.files.source import MAX_BYTES, Source, UnreadableSource, read_source


def edit(raw, old, new):
    source = Source.decode(Path("x.py"), raw)
    assert "\r" not in source.text and source.text.endswith("\n")
    return source.encode(source.text.replace(old, new))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a = 1\r\nb = 2\r\n", b"a = 1\r\nc = 0\r\nd = 2\r\n"),
        (b"a = 1\rb = 2\r", b"a = 1\rc = 0\rd = 2\r"),
        (b"\xef\xbb\xbfa = 1\nb = 2\n", b"\xef\xbb\xbfa = 1\nc = 0\nd = 2\n"),
        (b"# coding: latin-1\na = '\xe9'\nb = 2\n", b"# coding: latin-1\na = '\xe9'\nc = 0\nd = 2\n"),
        (b"a = 1\nb = 2", b"a = 1\nc = 0\nd = 2"),
        (b"a = 1\r\nb = 2", b"a = 1\r\nc = 0\r\nd = 2"),
        ("a = '🌊\u2028\x0c'\nb = 2\n".encode(), "a = '🌊\u2028\x0c'\nc = 0\nd = 2\n".encode()),
        (b"x = 0\r\na = 1\nb = 2\r\ny = 3\nz = 4\r\n", b"x = 0\r\na = 1\nc = 0\r\nd = 2\r\ny = 3\nz = 4\r\n"),
    ],
    ids=[
        "crlf",
        "cr",
        "bom",
        "latin-1",
        "no final newline",
        "crlf and no final newline",
        "emoji",
        "mixed ends",
    ],
)
def test_an_edit_is_saved_the_way_the_file_was(before, after):
    assert edit(before, "b =", "c = 0\nd =") == after


@given(st.lists(st.sampled_from(["\n", "\r\n", "\r"]), min_size=1, max_size=12), st.booleans())
def test_every_kept_line_keeps_its_own_ending(endings, has_bom):
    body = "".join(f"x{number} = 1{ending}" for number, ending in enumerate(endings)).encode()
    bom = b"\xef\xbb\xbf" * has_bom
    source = Source.decode(Path("x.py"), bom + body)
    saved = source.encode("import rivers\n" + source.text)
    assert saved.startswith(bom + b"import rivers") and saved.endswith(body)


def test_a_character_that_the_encoding_lacks_is_escaped():
    assert edit(b"# coding: latin-1\na = ''\n", "''", "'\u0142'") == b"# coding: latin-1\na = '\\u0142'\n"


@pytest.mark.parametrize(
    ("raw", "words", "line"),
    [
        (b"a = 1\nb = 2\nc = '\xe9'\n", "not valid utf-8", 3),
        ("a = 1\n".encode("utf-16"), "Save it as UTF-8", 1),
        (b"# coding: klingon\n", "klingon", 1),
        (b"# coding: hex\n", "cannot be decoded", 1),
    ],
)
def test_bytes_that_python_would_refuse_are_refused(raw, words, line):
    with pytest.raises(UnreadableSource, match=words) as caught:
        Source.decode(Path("x.py"), raw)
    assert caught.value.line == line


def test_a_file_past_the_limit_is_refused_without_being_read(tmp_path):
    path = tmp_path / "huge.py"
    with path.open("wb") as file:
        file.truncate(MAX_BYTES * 100_000)
    with pytest.raises(UnreadableSource, match="larger than the limit"):
        read_source(path)


@pytest.mark.parametrize("name", ["a.py", "a b.py", 'é"\n.py'])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a\r\nb\r\n", b"a\r\nc\r\n"),
        (b"a\nb", b"a\nc"),
        (b"\xe9\x0c\nb\n", b"\xe9\x0c\nc\n"),
        (None, b"new\n"),
    ],
)
def test_git_applies_the_patch(tmp_path, name, before, after):
    if before is not None:
        (tmp_path / name).write_bytes(before)
    patch = unified_diff([Change(Path(name), before, after)])
    subprocess.run(["git", "apply", "--whitespace=nowarn", "-"], input=patch, cwd=tmp_path, check=True)
    assert (tmp_path / name).read_bytes() == after
