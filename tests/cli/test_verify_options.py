"""`--run`, accepted differences, workspaces, native conditions and the verdict."""

import json
from pathlib import Path

import pytest

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.verification.differences import Acceptances
from tests.commands import invoke, migrate
from tests.trees import make_tree
from tests.verification.forked import forked_sides

EXAMPLE = Path(__file__).parents[2] / "examples" / "omicidx"
TABLE = "[tool.rivers-dagster.verify.accept]\n"


@pytest.fixture(scope="module", autouse=True)
def _forked():
    with forked_sides():
        yield


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def findings(report, *rules):
    return {
        (each["rule"], each["asset"]): each["message"] for each in report["findings"] if each["rule"] in rules
    }


def test_the_example_gives_the_same_results_on_both_engines(tmp_path, monkeypatch):
    monkeypatch.setenv("OMICIDX_DATA", str(tmp_path / "data"))
    report = migrate(EXAMPLE, "--verify", "--run", "*")
    assert report["verified"][0]["executed"] == {"assets": 34, "schedules": 2, "sensors": 2}
    assert not findings(report, "result-differs", "result-unstable", "result-not-compared")


def test_by_default_none_of_the_projects_functions_runs(tmp_path):
    source = """
        from pathlib import Path

        import dagster as dg

        def ran(*_):
            Path(__file__).with_name("ran").touch()

        class Client(dg.ConfigurableResource):
            def setup_for_execution(self, context):
                ran()

        @dg.success_hook
        def hook(context):
            ran()

        @dg.asset(hooks={hook})
        def ported(client: Client):
            ran()

        @dg.asset
        def bridged(context, client: Client):
            ran(context.instance.get_handlers())

        @dg.asset_check(asset=ported)
        def check():
            ran()

        job = dg.define_asset_job("job", [ported])
        both = dg.define_asset_job("both")

        @dg.sensor(job=job)
        def sensor(client: Client):
            yield ran()

        @dg.sensor(job=both)
        def bridged_sensor(context, client: Client):
            ran(context.instance.get_handlers())

        schedule = dg.ScheduleDefinition(job=job, cron_schedule="@daily", run_config_fn=ran)
        defs = dg.Definitions(
            [ported, bridged], [schedule], [sensor, bridged_sensor], [job, both], {"client": Client()},
            asset_checks=[check],
        )
    """
    report = migrate(make_tree(tmp_path, {"pipeline.py": source}), "--verify")
    (verified,) = report["verified"]
    assert verified["imports_dagster"] and not (tmp_path / "ran").exists()
    assert (verified["rehearsed"]["jobs launched"], verified["rehearsed"]["ticks"]) == (2, 3)


SHOP = """
    import os
    import time

    import dagster as dg

    class Window(dg.Config):
        until: float = time.time()

    SHOPS = dg.StaticPartitionsDefinition(["a", "b"])

    @dg.asset(retry_policy=dg.RetryPolicy(max_retries=2), partitions_def=SHOPS)
    def orders(context, config: Window):
        return {"shop": context.partition_key, "header": "Bearer " + os.environ["SHOP_TOKEN"]}

    @dg.asset
    def broken():
        raise ValueError("No access for " + os.environ["SHOP_TOKEN"])

    defs = dg.Definitions([orders, broken])
"""


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHOP_TOKEN", "correct-horse")
    migrate(make_tree(tmp_path / "before", {"shop.py": SHOP}), "--out", "after")
    return tmp_path / "after" / "shop.py"


def test_an_accepted_difference_is_a_note(shop):
    edit(shop, "RetryPolicy(max_retries=2)", "RetryPolicy(max_retries=1)")
    text = invoke("verify", "before", "after", status=1).stdout
    assert "2 before, 1 afterwards" in text and "accept 'retries-differ:orders'" in text
    accepted = f'{TABLE}"retries-differ:orders" = "Fewer will do."\n"hooks-differ:orders" = "Gone."\n'
    shop.with_name("pyproject.toml").write_text(accepted)
    text = invoke("verify", "before", "after").stdout
    assert "Accepted: Fewer will do." in text and "No difference is named 'hooks-differ:orders'" in text
    assert "config defaults of the asset orders changes each time" in text
    assert text.splitlines()[-3:] == [
        "Nothing to compare: edges, jobs, schedules, sensors, requests of conditions.",
        "Not checked: what the functions compute. To compare that, select some with --run.",
        "Verified shop: 2 assets and 1 partition set are the same, but for 1 accepted difference.",
    ]


@pytest.mark.parametrize("key", ["files", "io_manager"])
def test_an_asset_may_require_its_own_io_manager(tmp_path, key):
    source = f"""import dagster as dg
@dg.asset(io_manager_key="{key}", required_resource_keys={{"{key}"}})
def orders(): return 1
defs = dg.Definitions([orders], resources={{"{key}": dg.FilesystemIOManager()}})
"""
    make_tree(tmp_path, {"definitions.py": source})
    assert migrate(tmp_path, "--verify")["verified"][0]["compared"]["assets"] == 1


def test_a_run_that_both_engines_refuse_is_no_difference(tmp_path):
    source = """import dagster as dg
class Api(dg.ConfigurableResource):
    token: str
@dg.asset
def orders(api: Api): ...
@dg.asset(deps=[orders])
def report(): ...
defs = dg.Definitions([orders, report], resources={"api": Api(token=dg.EnvVar("NOT_SET"))})
"""
    make_tree(tmp_path, {"definitions.py": source})
    report = migrate(tmp_path, "--verify", "--run", "*", status=1)
    found = findings(report, "result-differs", "result-not-compared", "nothing-ran")
    assert [rule for rule, _ in found].count("result-not-compared") == len(found) - 1 == 2
    said = found["result-not-compared", "report"]
    assert '"NOT_SET" which is not set' in said and "File " not in said


def test_a_run_is_announced_keeps_secrets_and_stores_nothing(shop):
    edit(shop, '"Bearer "', '"Basic "')
    result = invoke(
        "verify", "before", "after", "--run", "*", "--partition", "a", "--format", "json", status=1
    )
    assert "  asset orders [a]\n" in result.stderr and "correct-horse" not in result.output
    found = findings(json.loads(result.stdout), "result-differs", "result-not-compared")
    assert "value at ['header']" in found["result-differs", "orders"]
    assert "fails on both sides" in found["result-not-compared", "broken"]
    assert [each.name for side in ("before", "after") for each in Path(side).iterdir()] == ["shop.py"] * 2


def test_a_run_with_no_result_to_compare_does_not_verify(shop):
    assert "nothing-ran" in invoke("verify", "before", "after", "--run", "broken", status=1).stdout


def test_a_selection_that_names_nothing_is_refused(shop):
    assert "Did you mean 'orders'" in invoke("verify", "before", "after", "--run", "order", status=2).stderr
    assert (
        "--partition is for --run" in invoke("verify", "before", "after", "--partition", "a", status=2).stderr
    )
    assert "--run is for --verify" in invoke("migrate", "before", "--run", "*", status=2).stderr


@pytest.mark.parametrize("text", [f'{TABLE}"a:b" = ""', f'{TABLE}"a:b" = true', f"{TABLE}a:b = 'x'"])
def test_an_acceptance_needs_a_name_and_a_reason(tmp_path, text):
    with pytest.raises(RiversDagsterError, match=r"pyproject\.toml"):
        Acceptances.near([make_tree(tmp_path, {"pyproject.toml": text})])


def test_the_locations_of_a_workspace_are_verified_as_one(tmp_path):
    files = {
        "workspace.yaml": "load_from:\n- python_file: reports.py\n- python_file: sources.py\n",
        "sources.py": """
            import dagster as dg

            @dg.asset(automation_condition=dg.AutomationCondition.on_cron("0 2 * * *"))
            def courses():
                return 3

            defs = dg.Definitions([courses])
        """,
        "reports.py": """
            import dagster as dg

            @dg.asset(automation_condition=dg.AutomationCondition.eager(), compute_kind="sql")
            def counts(courses):
                return courses + 1

            defs = dg.Definitions([dg.AssetSpec("courses"), counts])
        """,
    }
    migrate(make_tree(tmp_path / "before", files), "--out", tmp_path / "after")
    edit(tmp_path / "after" / "sources.py", "0 2 * * *", "0 3 * * *")
    sides = tmp_path / "before", tmp_path / "after"
    report = json.loads(invoke("verify", *sides, "--run", "*", "--format", "json", status=1).stdout)
    (verified,) = report["verified"]
    assert (verified["target"], verified["executed"]) == ("sources + reports", {"assets": 2})
    assert not findings(report, "labels-differ")
    assert "counts differ too" in findings(report, "timeline-differs")["timeline-differs", "courses"]


def test_each_native_condition_is_said_to_keep_its_timeline_or_what_changes(tmp_path):
    source = """
        import dagster as dg

        AC = dg.AutomationCondition

        @dg.asset(automation_condition=AC.on_cron("0 2 * * *"))
        def raw(): ...

        @dg.asset(deps=[raw], automation_condition=AC.eager())
        def clean(): ...

        @dg.asset
        def feed(): ...

        @dg.asset(deps=[feed], automation_condition=AC.on_cron("0 4 * * *") & AC.any_deps_updated())
        def gated(): ...

        @dg.asset(deps=[feed], automation_condition=AC.on_cron("0 5 * * *") & AC.any_deps_updated())
        def later(): ...

        defs = dg.Definitions([raw, clean, feed, gated, later])
    """
    report = migrate(
        make_tree(tmp_path, {"pipeline.py": source}), "--conditions", "native", "--verify", status=None
    )
    found = findings(report, "timeline-kept", "timeline-differs")
    assert found.pop(("timeline-kept", "raw")).endswith("timelines: raw, clean.")
    assert {asset for _, asset in found} == {"gated", "later"}
    assert all("Before: " in message and "exact mode" in message for message in found.values())


def test_each_repository_of_a_module_is_ported_under_a_name_of_its_own(tmp_path):
    source = "import dagster as dg\n" + "".join(
        f"@dg.asset\ndef {asset}(): ...\n@dg.repository\ndef {name}():\n    return [{asset}]\n"
        for name, asset in [("shop", "orders"), ("mart", "totals")]
    )
    entries = (f"  - python_module: {{module_name: both, attribute: {name}}}\n" for name in ("shop", "mart"))
    make_tree(tmp_path, {"both.py": source, "workspace.yaml": f"load_from:\n{''.join(entries)}"})
    report = migrate(tmp_path, "--verify", "--write", "--allow-dirty")
    assert [each["compared"]["assets"] for each in report["verified"]] == [1, 1]
    commands = findings(report, "workspace")["workspace", None].splitlines()[1:]
    assert [line.split(" --repo-var ")[1] for line in commands] == ["shop_repo", "mart_repo"]
    assert migrate(tmp_path)["changed"] == []
