"""The ported OmicIDX example in the Dagster UI, in a real browser. Screenshots go to the test's folder."""

import subprocess
import sys

import dagster as dg
from playwright.sync_api import expect

from tests.in_dagster.dev_server import PATIENCE, browser_page, dev_server, wait_for
from tests.in_dagster.support import ROOT

HOME = ".rivers-dagster/omicidx_example.definitions"


def test_an_eager_child_follows_and_explains_itself(tmp_path):
    command = [
        sys.executable,
        "-m",
        "rivers_dagster",
        "migrate",
        ROOT / "examples/omicidx",
        "--out",
        "ported",
    ]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    with dev_server("ported", tmp_path) as server, browser_page() as page:
        instance = dg.DagsterInstance.from_config(str(tmp_path / "ported" / HOME))

        def evaluated():
            states = instance.all_instigator_state()
            return any(
                "conditions" in each.instigator_name and each.instigator_data.cursor for each in states
            )

        # eager() does not react to what happened before its first evaluation.
        wait_for(evaluated, "the first evaluation")
        page.goto(f"{server.url}/assets/bioproject_raw")
        page.get_by_text("Materialize", exact=True).first.click()

        child = wait_for(
            lambda: instance.get_latest_materialization_event(dg.AssetKey("bioproject_parquet")), "the child"
        )
        assert (
            instance.get_run_by_id(child.run_id).tags["dagster/sensor_name"].startswith("rivers_conditions")
        )
        assert list(tmp_path.glob("omicidx-data/clean/bioproject*"))

        page.goto(f"{server.url}/assets/bioproject_parquet?view=lineage")
        expect(page.get_by_text("Materialized", exact=True).nth(1)).to_be_visible(timeout=PATIENCE * 1000)
        page.screenshot(path=tmp_path / "lineage.png")

        page.get_by_role("tab", name="Automation").click()
        page.get_by_role("row").filter(has_text="1 run").get_by_role("button").first.click()
        for node in ("eager", "any_deps_updated"):
            row = page.get_by_role("dialog").get_by_role("row").filter(has_text=node).first
            expect(row).to_contain_text("True", timeout=PATIENCE * 1000)
        page.screenshot(path=tmp_path / "condition.png")
        instance.dispose()
