"""Dagster definitions in rivers' own launch dialog, in Chromium."""

import json
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from tests.in_dagster.dev_server import PATIENCE, browser_page, free_port, wait_for
from tests.launch.launching import assert_clean

PROJECT = """
from pathlib import Path

import dagster as dg
from pydantic import Field

from rivers_dagster import from_dagster

class Orders(dg.Config):
    rows: int = Field(3, gt=0)
    api_token: str = "MARKER-default"

class Database(dg.ConfigurableResource):
    password: str
    pool_size: int = 5

@dg.asset
def orders(config: Orders, db: Database):
    Path("seen.txt").write_text(f"{config.rows} {config.api_token} {db.pool_size} {db.password}")

repo = from_dagster(dg.Definitions([orders], resources={"db": Database(password="MARKER-resource")}))
"""


@pytest.fixture
def url(tmp_path):
    (tmp_path / "project.py").write_text(PROJECT)
    port, log = free_port(), tmp_path / "dev.log"
    ports = ["--host", "127.0.0.1", "--port", str(port), "--grpc-port", str(free_port())]
    with log.open("w") as output:
        command = [sys.executable, "-m", "rivers", "dev", "project", *ports]
        process = subprocess.Popen(
            command, cwd=tmp_path, stdout=output, stderr=output, start_new_session=True
        )
    try:
        wait_for(lambda: "is up" in log.read_text() or process.poll() is not None, "rivers dev")
        assert process.poll() is None, log.read_text()
        yield f"http://127.0.0.1:{port}"
    finally:
        if process.poll() is None:
            # The code location has a process group of its own.
            for each in (*psutil.Process(process.pid).children(recursive=True), process):
                with suppress(psutil.NoSuchProcess):
                    each.kill()
        process.wait(PATIENCE)


def test_the_dialog_is_prefilled_runs_validators_and_changes_the_run(url, tmp_path):
    with browser_page() as page:
        page.goto(f"{url}/locations/dev/default/assets/orders")
        editor, buttons = page.locator("textarea"), page.get_by_role("button", name="Materialize")
        # The page is served whole, and its buttons do nothing until its script has loaded.
        wait_for(lambda: editor.count() or buttons.first.dispatch_event("click"), "the dialog")
        prefilled = json.loads(
            wait_for(lambda: "pool_size" in editor.input_value() and editor.input_value(), "values")
        )
        assert prefilled["assets"] == {"orders": {"config": {"rows": 3}}}
        assert prefilled["resources"]["db"] == {"pool_size": 5}
        assert_clean(page.content())

        editor.fill('{"assets": {"orders": {"config": {"rows": 0}}}}')
        page.get_by_text("assets.orders.config.rows: Input should be greater than 0.").wait_for()
        assert buttons.last.is_disabled()

        editor.fill('{"assets": {"orders": {"config": {"rows": 4}}}, "resources": {"db": {"pool_size": 2}}}')
        buttons.last.click()
        seen = tmp_path / "seen.txt"
        assert (
            wait_for(lambda: seen.exists() and seen.read_text(), "the run")
            == "4 MARKER-default 2 MARKER-resource"
        )
