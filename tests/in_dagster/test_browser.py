"""The ported OmicIDX example in the Dagster UI, in a real browser. Screenshots go to the test's folder."""

import subprocess
import sys
import time
from functools import partial

import dagster as dg
import pytest
from dagster._core.scheduler.instigation import (
    InstigatorState,
    InstigatorStatus,
    InstigatorType,
    ScheduleInstigatorData,
)
from playwright.sync_api import expect

from tests.in_dagster.dev_server import PATIENCE, browser_page, dev_server, wait_for
from tests.in_dagster.support import ROOT

LOCATION = "omicidx_example.definitions"
HOME = f".rivers-dagster/{LOCATION}"


SENSOR = "automation_sensor"


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The server, a page and the instance."""
    folder = tmp_path_factory.mktemp("example")
    command = [
        sys.executable,
        "-m",
        "rivers_dagster",
        "migrate",
        ROOT / "examples/omicidx",
        "--out",
        "ported",
    ]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    with (
        dev_server("ported", folder) as server,
        browser_page() as page,
        dg.DagsterInstance.from_config(str(folder / "ported" / HOME)) as instance,
    ):
        yield server, page, instance


def test_an_eager_child_follows_and_explains_itself(example):
    server, page, instance = example
    tmp_path = server.log.parent

    def evaluated():
        states = instance.all_instigator_state()
        return any(each.instigator_name == SENSOR and each.instigator_data.cursor for each in states)

    # eager() does not react to what happened before its first evaluation.
    wait_for(evaluated, "the first evaluation")
    page.goto(f"{server.url}/assets/bioproject_raw")
    page.get_by_text("Materialize", exact=True).first.click()

    child = wait_for(
        lambda: instance.get_latest_materialization_event(dg.AssetKey("bioproject_parquet")), "the child"
    )
    assert instance.get_run_by_id(child.run_id).tags["dagster/sensor_name"] == SENSOR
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
    rows = page.get_by_role("dialog").get_by_role("row")
    expect(rows.filter(has_text="eager")).to_have_count(1)
    expect(rows.filter(has_text="translated from")).to_have_count(0)


def ticks(server, name):
    query = """query($selector: InstigationSelector!) {
        instigationStateOrError(instigationSelector: $selector) {
        ... on InstigationState { ticks { status error { message } } } } }"""
    selector = {"repositoryName": "__repository__", "repositoryLocationName": LOCATION, "name": name}
    found = server.query(query, selector=selector)["instigationStateOrError"].get("ticks", [])
    return [tick for tick in found if tick["status"] != "STARTED"]


def preview(server, page, path):
    page.goto(f"{server.url}/locations/{LOCATION}/{path}")
    page.get_by_role("button", name="Preview tick result").click()
    with page.expect_response(lambda reply: "DryRun" in (reply.request.post_data or "")) as reply:
        page.get_by_role("dialog").get_by_role("button", name="Continue").click()
    [tick] = reply.value.json()["data"].values()
    assert tick["evaluationResult"]["error"] is None
    page.screenshot(path=server.log.parent / f"{path.replace('/', '-')}.png")
    return tick["evaluationResult"]


def test_every_sensor_and_schedule_is_previewed_and_ticks(example):
    server, page, instance = example
    listed = server.query(
        """{ repositoriesOrError { ... on RepositoryConnection { nodes {
             schedules { name cronSchedule } sensors { name sensorType } } } } }"""
    )["repositoriesOrError"]["nodes"][0]
    sensors = {each["name"] for each in listed["sensors"] if each["sensorType"] == "STANDARD"}
    assert sensors == {"pubmed_sensor", "sra_accessions_tab_etag_sensor"}
    assert {each["name"] for each in listed["schedules"]} == {"daily_extract", "daily_geo"}

    for name in ("daily_extract", "daily_geo"):
        assert preview(server, page, f"schedules/{name}")["runRequests"]

    def reported():
        return instance.fetch_materializations(dg.AssetKey("sra_accessions_tab"), 10).records

    assert wait_for(lambda: ticks(server, "sra_accessions_tab_etag_sensor"), "a tick")[0]["error"] is None
    assert preview(server, page, "sensors/sra_accessions_tab_etag_sensor")["skipReason"] == "No change"
    assert len(reported()) == 1

    requests = preview(server, page, "sensors/pubmed_sensor")["runRequests"]
    assert (len(requests) > 0, instance.get_dynamic_partitions("pubmed_files")) == (True, [])
    page.goto(f"{server.url}/locations/{LOCATION}/sensors/pubmed_sensor")
    page.locator("label", has=page.get_by_role("checkbox")).first.click()
    assert wait_for(lambda: ticks(server, "pubmed_sensor"), "a tick")[0]["status"] == "SUCCESS"
    assert len(instance.get_dynamic_partitions("pubmed_files")) == len(requests)

    # A schedule that has been on for a month has a tick due at once.
    origin = instance.all_instigator_state()[0].origin.repository_origin
    for each in listed["schedules"]:
        data = ScheduleInstigatorData(each["cronSchedule"], time.time() - 32 * 86400)
        schedule = origin.get_instigator_origin(each["name"])
        instance.add_instigator_state(
            InstigatorState(schedule, InstigatorType.SCHEDULE, InstigatorStatus.RUNNING, data)
        )
    for each in listed["schedules"]:
        assert wait_for(partial(ticks, server, each["name"]), "a tick")[0]["status"] == "SUCCESS"
