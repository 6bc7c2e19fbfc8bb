"""Launches through the real Dagster webserver, by GraphQL and in Chromium."""

import json
import re

import pytest

from rivers_dagster import launch_to_run_config
from tests.in_dagster.dev_server import PATIENCE, browser_page, dev_server, wait_for
from tests.launch.launching import PLANTED, SECRETIVE, assert_clean

RUNS = """
query($filter: RunsFilter) { runsOrError(filter: $filter) { ... on Runs { results {
  id status runConfigYaml
  eventConnection { events {
    ... on MessageEvent { message }
    ... on ErrorEvent { error { message stack errorChain { error { message stack } } } }
    ... on MaterializationEvent { metadataEntries {
      label ... on IntMetadataEntry { intValue } ... on TextMetadataEntry { text }
    } }
  } }
} } } }
"""
LAUNCH = """
mutation($params: ExecutionParams!) { launchRun(executionParams: $params) {
  ... on LaunchRunSuccess { run { id } }
  ... on RunConfigValidationInvalid { errors { message } }
  ... on PythonError { message stack errorChain { error { message stack } } }
} }
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with dev_server(SECRETIVE, tmp_path_factory.mktemp("launchpad"), env=PLANTED) as started:
        yield started


def runs(server, **wanted):
    return server.query(RUNS, filter=wanted)["runsOrError"]["results"]


def ended(server, count=1, **wanted):
    def finished():
        found = [run for run in runs(server, **wanted) if run["status"] in ("SUCCESS", "FAILURE")]
        return found if len(found) >= count else None

    return wait_for(finished, "the runs to end")


def rows(run):
    entries = (
        entry for event in run["eventConnection"]["events"] for entry in event.get("metadataEntries", ())
    )
    return [entry["intValue"] for entry in entries if entry["label"] == "rows"]


def repository(server):
    [found] = server.query(
        "{ repositoriesOrError { ... on RepositoryConnection { nodes { name location { name } } } } }"
    )["repositoriesOrError"]["nodes"]
    return {"repositoryName": found["name"], "repositoryLocationName": found["location"]["name"]}


def launch(server, run_config, *assets):
    selection = [{"path": [name]} for name in assets]
    selector = {**repository(server), "jobName": "__ASSET_JOB", "assetSelection": selection}
    return server.query(LAUNCH, params={"selector": selector, "runConfigData": run_config})["launchRun"]


def test_an_unknown_field_blocks_the_launch_and_an_edit_changes_the_run(server):
    from playwright.sync_api import expect

    replies = []
    with browser_page() as page:
        page.on("requestfinished", lambda request: request.url.count("graphql") and replies.append(request))
        page.goto(
            f"{server.url}/locations/{repository(server)['repositoryLocationName']}/jobs/nightly/playground"
        )
        button = page.get_by_role("button", name="Launch Run")

        def type_config(line):
            page.locator(".CodeMirror").click()
            page.keyboard.press("Control+A")
            page.keyboard.insert_text(f"ops:\n  defaults:\n    config:\n      config:\n        {line}")

        editor = page.locator(".CodeMirror")
        for line in ("rows: 10", "pool_size: 10", "region: south"):
            expect(editor).to_contain_text(line, timeout=PATIENCE * 1000)
        page.get_by_text("No errors").wait_for()
        page.screenshot(path=server.log.parent / "launchpad.png")

        type_config("typed: hunter2")
        page.get_by_text("a secret must come from the environment) }").first.wait_for()
        expect(button).to_be_disabled()

        type_config("rowz: 7")
        page.get_by_text('Received unexpected config entry "rowz"').first.wait_for()
        expect(button).to_be_disabled()
        assert runs(server, pipelineName="nightly") == []

        type_config("r")
        page.keyboard.press("Control+Space")
        page.locator(".CodeMirror-hint", has_text="Rows at most.").wait_for()
        page.keyboard.press("Escape")

        type_config("rows: 7")
        page.get_by_text("No errors").wait_for()
        shown = [page.content(), *(request.response().text() for request in list(replies))]
        button.click()
        [run] = ended(server, pipelineName="nightly")

    assert (run["status"], rows(run)) == ("SUCCESS", [7])
    assert any("Rows at most." in each for each in shown)
    assert_clean(*shown)


def test_a_failed_step_opens_on_the_users_frame_and_a_resource_on_its_values(server):
    from playwright.sync_api import expect

    [run] = ended(server, runIds=[launch(server, {}, "raising")["run"]["id"]])
    with browser_page() as page:
        page.goto(f"{server.url}/runs/{run['id']}?logs=type%3ASTEP_FAILURE")
        expect(page.locator("body")).to_contain_text("raise ConnectionError(", timeout=PATIENCE * 1000)
        page.screenshot(path=server.log.parent / "failure.png")
        frames = re.findall(r'File "(.*?)"', page.locator("body").inner_text())
        assert set(frames) == {SECRETIVE}

        page.goto(f"{server.url}/locations/{repository(server)['repositoryLocationName']}/resources/service")
        for text in ("Service", "The service that holds the rows.", "south", "Set, but not shown."):
            expect(page.locator("body")).to_contain_text(text, timeout=PATIENCE * 1000)
        page.screenshot(path=server.log.parent / "resource.png")
        assert_clean(page.content())


def test_a_broken_bound_gets_one_line(server):
    reply = launch(server, {"ops": {"defaults": {"config": {"config": {"rows": 0}}}}}, "defaults")
    message = "This launch's Defaults is refused. rows: Input should be greater than 0."
    assert reply == {"message": message, "stack": [], "errorChain": []}


def test_a_validator_refuses_before_a_run_exists(server):
    before = len(runs(server))
    reply = json.dumps(launch(server, {"resources": {"service": {"config": {"pool_size": 51}}}}, "defaults"))
    assert "pool_size: too many for" in reply
    assert len(runs(server)) == before
    assert_clean(reply)


def test_no_marker_is_in_a_reply_or_in_anything_that_dagster_stores(server):
    run_config = {"resources": {"service": {"config": {"word": {"env": "PLANTED_BY_NAME"}}}}}
    launched = launch(server, run_config, "defaults", "incomplete", "mistyped", "talkative", "raising")
    reply = json.dumps(ended(server, runIds=[launched["run"]["id"]]))
    assert all(told in reply for told in ("never_set", "valid integer", "do not match", "ConnectionError"))
    files = [path for path in server.log.parent.rglob("*") if path.is_file()]
    assert {".db", ".err"} <= {path.suffix for path in files}
    assert_clean(reply, *(path.read_text(encoding="latin-1") for path in files))


def test_backfills_and_re_execution_carry_the_document(server, monkeypatch):
    for name, value in PLANTED.items():
        monkeypatch.setenv(name, value)
    run_config = launch_to_run_config({"assets": {"sliced": {"config": {"rows": 3}}}}, SECRETIVE)
    backfill = server.query(
        """mutation($params: LaunchBackfillParams!) { launchPartitionBackfill(backfillParams: $params) {
             ... on LaunchBackfillSuccess { backfillId } } }""",
        params={
            "assetSelection": [{"path": ["sliced"]}],
            "partitionNames": ["x", "y"],
            "runConfigData": run_config,
        },
    )["launchPartitionBackfill"]
    children = ended(server, 2, tags=[{"key": "dagster/backfill", "value": backfill["backfillId"]}])
    again = server.query(
        """mutation($id: String!) {
           launchRunReexecution(reexecutionParams: {parentRunId: $id, strategy: ALL_STEPS}) {
             ... on LaunchRunSuccess { run { id } } } }""",
        id=children[0]["id"],
    )["launchRunReexecution"]
    assert [rows(run) for run in (*children, *ended(server, runIds=[again["run"]["id"]]))] == [[3], [3], [3]]
