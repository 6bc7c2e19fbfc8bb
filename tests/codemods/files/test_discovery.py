import os
import subprocess

import pytest

from rivers_codemods.files.discovery import discover
from rivers_dagster.errors import RiversDagsterError
from tests.trees import commit_all, make_tree


def names(root, *paths):
    return sorted(path.relative_to(root).as_posix() for path in discover(paths or [root]).ending(".py"))


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_the_files_found_are_those_that_git_keeps(tmp_path, newline):
    files = [
        "a.py",
        "gen_a.py",
        "build/b.py",
        "src/build.py",
        "src/gen_b.py",
        "src/gen_keep.py",
        "src/top.py",
    ]
    files += ["top.py", "src/deep/local.py", "local.py", "logs/keep.py", "logs/other.py", "build/keep.py"]
    make_tree(tmp_path, dict.fromkeys(files, ""))
    patterns = [b"build/", b"gen_*.py", b"/top.py", b"logs/*", b"!keep.py", b"!", b"trailing\\", b"# \xe9"]
    make_tree(tmp_path, {".gitignore": newline.join(patterns), "src/.gitignore": "!gen_keep.py\nlocal.py\n"})
    commit_all(tmp_path)
    kept = subprocess.run(
        ["git", "ls-files", "*.py"], cwd=tmp_path, capture_output=True, text=True
    ).stdout.split()
    assert names(tmp_path) == sorted(kept)
    assert names(tmp_path, tmp_path / "src") == sorted(name for name in kept if name.startswith("src/"))


def test_a_path_that_is_named_is_taken_although_ignored(tmp_path):
    make_tree(tmp_path, {".gitignore": "build/\nx.py\n", "build/a.py": "", "x.py": ""})
    commit_all(tmp_path)
    assert names(tmp_path, tmp_path / "build", tmp_path / "x.py") == ["build/a.py", "x.py"]


def test_a_package_is_read_although_an_environment_was_made_in_it(tmp_path):
    files = ["shop/pyvenv.cfg", "shop/__init__.py", "shop/lib/python3.11/site-packages/a.py"]
    assert names(make_tree(tmp_path, dict.fromkeys(files, ""))) == ["shop/__init__.py"]


def test_environments_are_left_out_whatever_they_are_called(tmp_path):
    files = [
        "tools/pyvenv.cfg",
        "tools/bin/a.py",
        "c/conda-meta/history",
        "c/a.py",
        "node_modules/a.py",
        "env/a.py",
    ]
    assert names(make_tree(tmp_path, dict.fromkeys(files, ""))) == ["env/a.py"]


def test_links_are_not_followed_and_those_that_leave_are_reported(tmp_path):
    make_tree(tmp_path, {"project/a.py": "", "outside/b.py": ""})
    project = tmp_path / "project"
    links = {"out.py": "../outside/b.py", "out": "../outside", "same.py": "a.py", "loop": ".", "self": "self"}
    for name, target in links.items():
        (project / name).symlink_to(target)
    os.mkfifo(project / "pipe.py")
    found = discover([project])
    assert found.files == [project / "a.py"]
    assert [(each.rule, each.file) for each in found.findings] == [
        ("link-not-followed", str(project / "out")),
        ("link-not-followed", str(project / "out.py")),
    ]


def test_overlapping_paths_give_each_file_once(tmp_path):
    make_tree(tmp_path, {"a/b.py": ""})
    assert names(tmp_path, tmp_path, tmp_path / "a", tmp_path / "a/b.py") == ["a/b.py"]


@pytest.mark.parametrize(
    ("name", "words"), [("absent", "does not exist"), ("notes.txt", "not a Python file")]
)
def test_a_path_that_holds_no_source_is_refused(tmp_path, name, words):
    make_tree(tmp_path, {"notes.txt": ""})
    with pytest.raises(RiversDagsterError, match=words):
        discover([tmp_path / name])
