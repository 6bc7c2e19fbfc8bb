"""Source files as people really save and write them, through the whole command."""

import ast
import os
import subprocess
import sys

import pytest

from tests.commands import migrate
from tests.trees import make_tree

CLEAN = '''\
"""Caf\xe9 sales."""

import dagster as dg


@dg.asset(
    group_name="sales",  # shown in the caf\xe9
    description="Cups",
)
def cups(context) -> dg.MaterializeResult:
    if context:
        return dg.MaterializeResult(metadata={"cups": [1, 2]})


defs = dg.Definitions(assets=[cups])
'''


@pytest.fixture
def port(tmp_path):
    def run(source, status=0):
        path = make_tree(tmp_path, {"pipeline.py": source}) / "pipeline.py"
        run.report = migrate(path, "--write", status=status)
        assert migrate(path, status=None)["changed"] == []
        return path.read_bytes() if isinstance(source, bytes) else path.read_text()

    return run


def imports(text):
    nodes = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Import | ast.ImportFrom)]
    return {(getattr(node, "module", None) or node.names[0].name).partition(".")[0] for node in nodes}


SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "latin-1": lambda text: f"# -*- coding: latin-1 -*-\n{text}".encode("latin-1"),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "emoji": lambda text: (
        text.replace('"sales"', '"sales" or "\U0001f30a"').replace("Caf\xe9", "\U0001f30a").encode()
    ),
    "windows": lambda text: text.rstrip("\n").replace("\n", "\r\n").encode("utf-8-sig"),
}


@pytest.mark.parametrize("save", SAVINGS.values(), ids=SAVINGS)
def test_a_file_is_ported_like_a_clean_one_and_saved_as_it_was(port, save):
    ported = port(CLEAN)
    assert "dagster" not in imports(ported)
    assert port(save(CLEAN)) == save(ported)


def test_comments_at_the_import_and_among_arguments_survive(port):
    comments = ["# above", "# beside", "# first", "# by the dropped one", "# in the list", "# last"]
    ported = port(f"""
        {comments[0]}
        from dagster import asset  {comments[1]}

        @asset(
            {comments[2]}
            description="Cups",  {comments[3]}
            deps=[
                "raw",  {comments[4]}
            ],
            {comments[5]}
        )
        def cups(): ...
        """)
    assert "dagster" not in imports(ported)
    assert [ported.count(comment) for comment in comments] == [1] * len(comments)


def test_names_are_resolved_by_their_bindings(port):
    ported = port("""
        import dagster as dg
        from dagster import asset as a

        try:
            from dagster import RetryPolicy
        except ImportError:
            RetryPolicy = None

        @a(retry_policy=RetryPolicy(max_retries=2))
        def first(): ...

        @dg.asset
        def second(): ...

        def factory():
            from dagster import asset

            @asset
            def third(): ...

            return third
        """)
    assert "dagster" not in imports(ported)
    assert ported.count("@rs.Asset") == 3


def test_a_free_alias_is_chosen_and_a_loop_is_left_alone(port):
    loop = "def names(assets):\n    return [asset.name for asset in assets]\n"
    ported = port(
        f"from dagster import asset\n\nrs = [1]\n\n@asset\ndef total():\n    return sum(rs)\n\n{loop}"
    )
    assert "import rivers\n" in ported and "@rivers.Asset" in ported
    assert "return sum(rs)" in ported and loop in ported


def test_postponed_annotations_stay_first_and_config_and_sensors_work(port, tmp_path):
    ported = port("""
        from __future__ import annotations

        import dagster as dg

        @dg.asset(config_schema={"cups": int})
        def poured(context):
            print("poured", context.op_config["cups"])

        @dg.sensor(asset_selection=[poured])
        def thirst(context: dg.SensorEvaluationContext):
            return dg.SkipReason(f"cursor {context.cursor}")

        defs = dg.Definitions(assets=[poured], sensors=[thirst])
        """)
    assert ported.startswith("from __future__ import annotations\n") and "dagster" not in imports(ported)
    script = (
        "from pipeline import repo\n"
        "repo.materialize(config={'assets': {'poured': {'config': {'cups': 3}}}})\n"
        "print(repo.evaluate_sensor('thirst', cursor='7').skip_reason.message)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert {"poured 3", "cursor 7"} <= set(done.stdout.splitlines()), done.stderr


def test_an_annotated_condition_and_spread_arguments_are_translated_or_reported(port, tmp_path):
    ported = port("""
        from dagster import AutomationCondition, Definitions, asset

        cond: AutomationCondition = AutomationCondition.on_cron("0 3 * * *")
        common = {"group_name": "sales", "automation_condition": cond}

        @asset(**common, owners=["team:cups"])
        def cups() -> None: ...

        defs = Definitions(assets=[cups])
        """)
    assert "team:cups" in ported
    script = "from pipeline import repo\na = repo.assets['cups']\n"
    script += "print(a.group, 'automation_condition' in a.metadata)"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split()[-2:] == ["sales", "True"], done.stderr


def test_a_file_that_does_not_parse_is_reported_and_the_others_are_done(tmp_path):
    files = {
        "good.py": CLEAN,
        "bad.py": b"import dagster\n\ndef (:\n",
        "nul.py": b"\0",
        "utf16.py": CLEAN.encode("utf-16"),
    }
    report = migrate(make_tree(tmp_path, files), "--write", status=1)
    errors = [
        (each["file"].rpartition(os.sep)[2], each["line"])
        for each in report["findings"]
        if each["severity"] == "error"
    ]
    assert errors == [("bad.py", 3), ("nul.py", 1), ("utf16.py", 1)]
    assert report["changed"] == [str(tmp_path / "good.py")]
    assert (tmp_path / "bad.py").read_bytes() == files["bad.py"]


def test_a_file_that_never_mentions_dagster_is_not_touched(tmp_path):
    make_tree(tmp_path, {"pipeline.py": CLEAN, "util.py": b"def asset(x):\r\n\treturn x"})
    os.utime(tmp_path / "util.py", (1, 1))
    before = (tmp_path / "util.py").stat()
    migrate(tmp_path, "--write")
    after = (tmp_path / "util.py").stat()
    assert (after.st_mtime_ns, after.st_ino) == (before.st_mtime_ns, before.st_ino)
