import signal
import subprocess
import sys

import pytest

from rivers_codemods.files.change import Change
from rivers_codemods.files.discovery import discover
from rivers_codemods.files.git import require_committed
from rivers_codemods.files.tree import write_tree
from rivers_codemods.files.writing import undo, write_changes
from rivers_dagster.errors import RiversDagsterError
from tests.trees import commit_all, make_tree, read_tree

OLD = {"a.py": b"old a", "pkg/b.py": b"old b", "pkg/c.py": b"old c"}
NEW = {"a.py": b"new a", "pkg/new/d.py": b"new d", "pkg/b.py": b"new b", "pkg/c.py": b"new c" * 1000}

# Sends itself a signal just before the nth time that it opens or renames a file in the tree.
WRITER = f"""
import os, resource, signal, sys
from pathlib import Path
from rivers_codemods.files.change import Change
from rivers_codemods.files.writing import write_changes

root, number, countdown, limit = Path(sys.argv[1]), *map(int, sys.argv[2:])
def hook(event, arguments):
    global countdown
    if event in ("open", "os.rename", "os.remove") and "rivers-dagster" in Path(str(arguments[0])).name:
        countdown -= 1
        if countdown == 0:
            os.kill(os.getpid(), number)
for each in (signal.SIGTERM, signal.SIGHUP):  # the test process may pass on that it is ignored
    signal.signal(each, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
sys.addaudithook(hook)
write_changes(Change(root / name, {OLD}.get(name), new) for name, new in {NEW}.items())
"""


def changes(root):
    return [Change(root / name, OLD.get(name), content) for name, content in NEW.items()]


def write_in_a_process(root, number=0, step=0, size_limit=-1):
    command = [sys.executable, "-B", "-c", WRITER, root, *map(str, (int(number), step, size_limit))]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture
def root(tmp_path):
    return make_tree(tmp_path / "project", OLD)


def test_contents_change_and_modes_stay(root):
    (root / "a.py").chmod(0o775)
    (root / "pkg/b.py").chmod(0o600)
    write_changes(changes(root))
    assert read_tree(root) == NEW
    assert [(root / name).stat().st_mode & 0o777 for name in ("a.py", "pkg/b.py")] == [0o775, 0o600]


@pytest.mark.parametrize("name", ["pkg/c.py", "pkg"])
def test_one_read_only_place_stops_the_whole_write(root, name):
    (root / name).chmod(0o555)
    with pytest.raises(RiversDagsterError, match="read-only"):
        write_changes(changes(root))
    assert read_tree(root) == OLD


def test_a_file_that_was_edited_meanwhile_stops_the_whole_write(root):
    (root / "pkg/c.py").write_bytes(b"edited")
    with pytest.raises(RiversDagsterError, match="changed after it was read"):
        write_changes(changes(root))
    assert read_tree(root) == {**OLD, "pkg/c.py": b"edited"}


@pytest.mark.parametrize("size_limit", [10, 2000], ids=["at the journal", "at the last file"])
def test_running_out_of_room_changes_nothing(root, size_limit):
    assert "File too large" in write_in_a_process(root, size_limit=size_limit).stderr
    assert read_tree(root) == OLD
    assert not (root / "pkg/new").exists()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_polite_kill_waits_for_the_write(root, number):
    assert write_in_a_process(root, number, step=13).returncode == -number
    assert read_tree(root) == NEW


def test_a_hard_kill_at_any_step_leaves_whole_files_and_can_be_undone(root):
    half_done = 0
    for step in range(1, 50):
        if write_in_a_process(root, signal.SIGKILL, step).returncode == 0:
            break
        left = read_tree(root)
        assert all(left.get(name) in (OLD.get(name), NEW[name]) for name in NEW)
        half_done += left["a.py"] == NEW["a.py"] and left["pkg/c.py"] == OLD["pkg/c.py"]
        for journal in discover([root / "pkg"]).journals:
            undo(journal)
        assert read_tree(root) == OLD
    assert half_done and read_tree(root) == NEW


def test_undoing_keeps_what_was_edited_after_the_kill(root):
    write_in_a_process(root, signal.SIGKILL, step=14)
    assert (root / "a.py").read_bytes() == NEW["a.py"]
    (root / "a.py").write_bytes(b"edited")
    undo(*discover([root]).journals)
    assert read_tree(root) == {**OLD, "a.py": b"edited"}


def test_only_files_that_git_could_not_bring_back_are_refused(root):
    require_committed([root / "a.py"])
    commit_all(root)
    make_tree(root, {"a.py": "edited", "un tracked/é.py": ""})
    require_committed([root / "pkg/b.py", root / "absent.py"])
    for name in ("a.py", "un tracked/é.py"):
        with pytest.raises(RiversDagsterError, match=f"{name}\n.*--allow-dirty"):
            require_committed([root / "pkg/b.py", root / name])


@pytest.mark.parametrize("exists", [False, True])
def test_a_copy_holds_the_whole_tree_but_for_what_tools_made(root, tmp_path, exists):
    make_tree(root, {".gitignore": "data/", "data/x.bin": b"\0", ".venv/a.py": "", "__pycache__/a.pyc": ""})
    make_tree(tmp_path, {"shared.txt": "shared"})
    (root / "a.py").chmod(0o555)
    (root / "inner.py").symlink_to(root / "a.py")
    (root / "outer.txt").symlink_to("../shared.txt")
    before, out = read_tree(root), tmp_path / "deep" / "out"
    if exists:
        out.mkdir(parents=True)
    write_tree([root], changes(root), out)
    copied = {".gitignore": b"data/", "data/x.bin": b"\0", "inner.py": b"new a", "outer.txt": b"shared"}
    assert read_tree(out) == NEW | copied
    assert (out / "a.py").stat().st_mode & 0o777 == 0o555
    assert read_tree(root) == before
    assert list(out.parent.iterdir()) == [out]


def test_a_copy_of_some_paths_starts_at_their_common_folder(root, tmp_path):
    write_tree([root / "a.py", root / "pkg/b.py"], changes(root)[:1], tmp_path / "out")
    assert read_tree(tmp_path / "out") == {"a.py": b"new a", "pkg/b.py": b"old b"}


@pytest.mark.parametrize(
    ("out", "words"),
    [
        ("project", "inside the source"),
        ("project/pkg/out", "inside the source"),
        ("link/out", "inside the source"),
        (".", "already exists"),
        ("taken", "already exists"),
        ("taken/file", "already exists"),
    ],
)
def test_a_copy_is_refused_inside_the_source_or_onto_files(root, tmp_path, out, words):
    make_tree(tmp_path, {"taken/file": "mine"})
    (tmp_path / "link").symlink_to(root)
    before = read_tree(tmp_path)
    with pytest.raises(RiversDagsterError, match=words):
        write_tree([root], changes(root), tmp_path / out)
    assert read_tree(tmp_path) == before
