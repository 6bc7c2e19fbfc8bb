"""`audit --fix` on source files. The command itself reloads each edit and compares it with the simulation."""

import json
import subprocess
from textwrap import dedent

import pytest
from click.testing import CliRunner

from rivers_dagster.cli.app import app

SCENARIO = 'start = 2026-01-05T00:00:10Z\n[assets.source]\narrives = "30 * * * *"\n'


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(pipeline, scenario=SCENARIO, **others):
        for name, text in {"pipeline": pipeline, **others}.items():
            (tmp_path / f"{name}.py").write_bytes(
                text if isinstance(text, bytes) else dedent(text).lstrip().encode()
            )
        (tmp_path / "scenario.toml").write_text(scenario)
        return tmp_path / "pipeline.py"

    return make


def audit(*options):
    return CliRunner().invoke(
        app, ["audit", "pipeline.py", "--scenario", "scenario.toml", *options], catch_exceptions=False
    )


def fix(*options):
    result = audit("--fix", "--format", "json", *options)
    assert result.exit_code in (0, 1), result.stderr
    report = json.loads(result.stdout)
    (requests,) = report["requests"].values()
    return report, {key: sorted({each[11:16] for each in times}) for key, times in requests.items()}


INLINE = """
    import dagster as dg

    SLOT = "0 4 * * *"
    GUARD = ~dg.AutomationCondition.any_deps_missing()


    @dg.asset
    def source(): ...


    @dg.asset(deps=[source], automation_condition=dg.AutomationCondition.on_cron("0 3 * * *"))
    def a(): ...


    @dg.asset(
        deps=[a],
        automation_condition=(
            dg.AutomationCondition.on_cron(cron_schedule=SLOT)  # after a \u2713
            & dg.AutomationCondition.any_deps_updated()
            & GUARD
        ).with_label("nightly"),
    )
    def b(): ...


    defs = dg.Definitions(assets=[source, a, b])
"""


def test_inline_conditions_keep_their_constants_guards_labels_and_comments(project):
    path = project(INLINE)

    report, times = fix()

    assert (report["findings"], times) == ([], {"a": ["03:00"], "b": ["04:00"]})
    assert """
    automation_condition=(
        # after a \u2713
        dg.AutomationCondition.cron_tick_passed(cron_schedule=SLOT)
        & dg.AutomationCondition.any_deps_updated().since_last_handled()
        & ~dg.AutomationCondition.in_progress()
        & GUARD
    ).with_label("nightly"),
""" in path.read_text()
    once = path.read_bytes()
    assert (fix()[0]["fixed"], path.read_bytes()) == ([], once)


def test_a_files_bytes_are_kept_outside_the_edit(project):
    text = dedent(INLINE).strip().replace("    ", "\t").replace("\n", "\r\n")
    path = project(b"\xef\xbb\xbf" + text.encode())

    assert fix()[0]["findings"] == []

    written = path.read_bytes()
    assert written.startswith(b"\xef\xbb\xbfimport dagster as dg\r\n") and written.endswith(b"a, b])")
    assert written.count(b"\n") == written.count(b"\r\n") and b"  &" not in written


def test_diff_prints_a_patch_and_writes_nothing(project):
    path = project(INLINE)
    before = path.read_bytes()

    result = audit("--diff")

    assert (result.exit_code, path.read_bytes()) == (1, before)
    subprocess.run(["git", "apply"], input=result.stdout_bytes, check=True)
    assert audit().exit_code == 0


def test_a_helper_in_another_module_is_fixed_once(project):
    path = project(
        """
        from dagster import Definitions, asset
        from gates import nightly

        def stage(name, dep, hour):
            return asset(name=name, deps=[dep], automation_condition=nightly(f"0 {hour} * * *"))(lambda: None)

        stages = [stage(*each) for each in [("a", "source", 3), ("b", "a", 4), ("c", "b", 5)]]
        defs = Definitions(assets=[asset(name="source")(lambda: None), *stages])
        """,
        gates="""
        from dagster import AutomationCondition as When

        def nightly(slot):
            return When.on_cron(slot) & When.any_deps_updated()
        """,
    )
    before = path.read_bytes()

    assert fix()[1] == {"a": ["03:00"], "b": ["04:00"], "c": ["05:00"]}
    assert path.read_bytes() == before
    assert path.with_name("gates.py").read_text() == dedent("""\
        from dagster import AutomationCondition as When

        def nightly(slot):
            return (
                When.cron_tick_passed(slot)
                & When.any_deps_updated().since_last_handled()
                & ~When.in_progress()
            )
        """)


SHARED = """
    import dagster as dg

    AT_FOUR = dg.AutomationCondition.on_cron("0 4 * * *")

    def make(name, deps, condition):
        return dg.asset(name=name, deps=deps, automation_condition=condition)(lambda: None)

    defs = dg.Definitions(
        assets=[
            make("a", [], dg.AutomationCondition.on_cron("0 2 * * *")),
            make("b", ["a"], AT_FOUR),
            OTHERS
        ]
    )
"""
DEFINITION = 'AT_FOUR = dg.AutomationCondition.on_cron("0 4 * * *")'


def test_a_variable_is_edited_where_all_its_users_need_it(project):
    path = project(SHARED.replace("OTHERS", 'make("c", ["a"], AT_FOUR),'), "")

    assert fix()[1] == {"a": ["02:00"], "b": ["04:00"], "c": ["04:00"]}
    assert 'make("b", ["a"], AT_FOUR)' in path.read_text() and DEFINITION not in path.read_text()


@pytest.mark.parametrize(
    ("others", "files"),
    [
        ('make("c", [], AT_FOUR),', {}),
        ('make("c", [], AT_FOUR & ~dg.AutomationCondition.in_progress()),', {}),
        ("", {"other_location": "from pipeline import AT_FOUR\n"}),
    ],
    ids=["a healthy asset", "another condition", "a file that is not loaded"],
)
def test_a_variable_is_left_alone_if_anything_else_uses_it(project, others, files):
    path = project(SHARED.replace("OTHERS", others), "", **files)

    report, times = fix()

    assert (report["findings"], report["fixed"], times["b"]) == ([], ["b"], ["04:00"])
    assert DEFINITION in path.read_text()


def test_one_expression_that_serves_a_healthy_asset_too_is_left_with_the_reason(project):
    path = project(
        """
        import dagster as dg
        from dagster import AutomationCondition as C

        rows = [("a", [], 2), ("b", ["a"], 4)]
        defs = dg.Definitions(assets=[
            dg.asset(name=name, deps=deps, automation_condition=C.on_cron(f"0 {hour} * * *"))(lambda: None)
            for name, deps, hour in rows
        ])
        """,
        "",
    )
    before = path.read_bytes()

    result = audit("--fix")

    assert (result.exit_code, path.read_bytes()) == (1, before)
    assert (
        "b was not edited: the expression at pipeline.py:6 gives both its condition and that of a"
        in result.stderr
    )


def test_the_outputs_of_a_multi_asset_and_a_table_of_options(project):
    project(
        """
        import dagster
        from dagster import AssetSpec

        on_cron = dagster.AutomationCondition.on_cron
        common = {"automation_condition": dagster.AutomationCondition.on_cron("0 5 * * *")}

        @dagster.multi_asset(
            specs=[
                AssetSpec("a", automation_condition=dagster.AutomationCondition.on_cron("0 2 * * *")),
                AssetSpec("b", deps=["a"], automation_condition=on_cron("0 4 * * *")),
            ],
            can_subset=True,
        )
        def both(): ...

        @dagster.asset(deps=["b", "silent"], **common)
        def c(): ...

        defs = dagster.Definitions(assets=[both, c])
        """,
        "",
    )

    report, times = fix()

    assert (report["findings"], times) == ([], {"a": ["02:00"], "b": ["04:00"], "c": ["05:00"]})


def test_a_name_that_the_fix_needs_is_imported(project):
    path = project(
        """
        from dagster import AutomationCondition, Definitions, asset

        @asset(deps=[["raw", "feed"]], automation_condition=AutomationCondition.on_cron("0 3 * * *"))
        def a(): ...

        defs = Definitions(assets=[a])
        """,
        '[assets."raw/feed"]\narrives = "never"',
    )

    assert fix()[1] == {"a": ["03:00"]}
    assert "from dagster import AssetSelection" in path.read_text()
    assert '.ignore(AssetSelection.assets("raw/feed"))' in path.read_text()


def test_a_schedule_is_moved(project):
    path = project(
        """
        import dagster as dg

        @dg.asset
        def a(): ...

        @dg.asset(deps=[a])
        def b(): ...

        first = dg.ScheduleDefinition(name="first", target=[a], cron_schedule="0 2 * * *")
        second = dg.ScheduleDefinition(name="second", target=[b], cron_schedule="0 2 * * *")
        defs = dg.Definitions(assets=[a, b], schedules=[first, second])
        """,
        'takes = "20m"',
    )

    assert fix()[0]["findings"] == []
    assert 'target=[a], cron_schedule="0 2 * * *"' in path.read_text()
    assert 'target=[b], cron_schedule="30 2 * * *"' in path.read_text()


def test_rivers_source_is_fixed(project):
    path = project(
        """
        from datetime import datetime

        import rivers as rs

        def at(slot):
            return rs.AutomationCondition.on_cron(slot)

        days = rs.PartitionsDefinition.daily(start=datetime(2025, 1, 1))

        @rs.Asset(partitions_def=days, automation_condition=at("0 1 * * *"))
        def history(): ...

        @rs.Asset(automation_condition=at("0 6 * * *"))
        def a(): ...

        @rs.Asset(automation_condition=at("0 5 * * *"))
        def b(a): ...

        repo = rs.CodeRepository(assets=[history, a, b])
        """,
        "",
    )

    report, times = fix()

    assert (report["findings"], times) == ([], {"history": ["01:00"], "a": ["06:00"], "b": ["06:15"]})
    assert '@rs.Asset(automation_condition=at("15 6 * * *"))' in path.read_text()
    assert 'at("0 1 * * *")\n    & rs.AutomationCondition.in_latest_time_window()' in path.read_text()


def test_a_comment_suppresses_a_finding_and_its_fix(project):
    path = project(INLINE.replace("deps=[a],", "deps=[a],  # rivers-dagster: ignore[stagger-collapsed]"))
    before = path.read_bytes()

    result = audit("--fix")

    assert (result.exit_code, path.read_bytes()) == (0, before)
    assert "No findings in 3 assets (1 suppressed)." in result.stdout


def test_uncommitted_work_is_not_written_over(project):
    path = project(INLINE)
    before = path.read_bytes()
    subprocess.run(["git", "init", "-q"], check=True)

    result = audit("--fix")

    assert (result.exit_code, path.read_bytes()) == (2, before)
    assert fix("--allow-dirty")[0]["fixed"] == ["b", "a"]


def test_an_edit_that_does_not_give_what_was_simulated_is_not_written(project):
    # The schedule's cron is also read back, to make another asset's slot.
    path = project(
        """
        import dagster as dg

        a = dg.asset(name="a", automation_condition=dg.AutomationCondition.on_cron("0 3 * * *"))(lambda: None)
        b = dg.asset(name="b", deps=["a"])(lambda: None)
        nightly = dg.ScheduleDefinition(name="nightly", target=[b], cron_schedule="0 2 * * *")
        with_it = dg.AutomationCondition.on_cron(nightly.cron_schedule)
        c = dg.asset(name="c", automation_condition=with_it)(lambda: None)
        defs = dg.Definitions(assets=[a, b, c], schedules=[nightly])
        """,
        "",
    )
    before = path.read_bytes()

    result = audit("--fix")

    assert (result.exit_code, path.read_bytes()) == (2, before)
    assert "would not give c what was simulated" in result.stderr


def test_every_other_kind_of_fix_can_be_written(project):
    path = project(
        """
        import dagster as dg

        C = dg.AutomationCondition

        def make(name, deps=(), condition=None):
            return dg.asset(name=name, deps=deps, automation_condition=condition)(lambda: None)

        defs = dg.Definitions(
            assets=[
                make("source"),
                make("stormy", ["source"], C.eager()),
                make("reader", ["stormy"], C.on_cron("0 2 * * *")),
                make("twice"),
                make("loses", ["twice"], C.eager()),
                make("cold", ["twice"], C.on_missing()),
                make("overlaps", [], C.on_cron("@hourly") | C.code_version_changed()),
                make("dead", [], C.on_cron("0 3 * * *") & C.any_deps_updated()),
            ]
        )
        """,
        SCENARIO
        + """
        [assets.twice]
        arrives = "0,10 3 * * *"
        [assets.loses]
        takes = "20m"
        [assets.cold]
        history = "cold"
        [assets.overlaps]
        takes = "90m"
        """,
    )

    report, _ = fix()

    assert (report["findings"], sorted(report["fixed"])) == (
        [],
        ["cold", "dead", "loses", "overlaps", "stormy"],
    )
    assert 'make("dead", [], C.on_cron("0 3 * * *")),' in path.read_text()
