"""Both routes in rivers' own UI, in a real browser. Screenshots go to the test's folder."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.commands import invoke
from tests.in_dagster.dev_server import PATIENCE, browser_page, free_port, wait_for

SETTINGS = 'import os\n\nWAREHOUSE = os.environ.get("WAREHOUSE", "dev")\n'
DEFINITIONS = """
import json
from pathlib import Path

import dagster as dg

from shop.settings import WAREHOUSE


class Limit(dg.Config):
    rows: int = 10
    region: str = "north"


class Till(dg.ConfigurableResource):
    currency: str = "EUR"
    lane: int = 1


@dg.asset(key_prefix="shop")
def orders(config: Limit, till: Till) -> int:
    Path("ran.json").write_text(json.dumps([config.rows, config.region, till.currency, till.lane, WAREHOUSE]))
    return config.rows


@dg.asset_check(asset=orders, description="Every order has a price.")
def priced(orders: int) -> dg.AssetCheckResult:
    raise ValueError("the price list is missing")


config = {"ops": {"shop__orders": {"config": {"rows": 500}}}, "resources": {"till": {"config": {"lane": 7}}}}
nightly = dg.define_asset_job("nightly", [orders], config=config)
defs = dg.Definitions([orders], asset_checks=[priced], jobs=[nightly], resources={"till": Till()})
"""
ADAPTER = """from shop.definitions import defs

from rivers_dagster import from_dagster

repo = from_dagster(defs)
"""


@contextmanager
def rivers_dev(folder, *arguments):
    port, log = free_port(), folder / "dev.log"
    ports = "--port", str(port), "--grpc-port", str(free_port())
    environment = {name: value for name, value in os.environ.items() if name != "DAGSTER_HOME"}
    with log.open("w") as output:
        process = subprocess.Popen(
            [shutil.which("rivers"), "dev", *arguments, *ports],
            cwd=folder,
            env=environment | {"PYTHONUNBUFFERED": "1"},
            stdout=output,
            stderr=output,
        )

    def is_up():
        assert process.poll() is None, log.read_text()
        return "is up" in log.read_text()

    try:
        wait_for(is_up, "the code location")
        yield f"http://127.0.0.1:{port}/locations/dev/default"
    finally:
        process.send_signal(signal.SIGTERM)
        process.wait(PATIENCE)


@pytest.fixture(scope="module")
def page():
    expect.set_options(timeout=PATIENCE * 1000)
    with browser_page() as opened:
        yield opened


def open_dialog(page, url):
    """A button does nothing until the page's script has loaded."""
    page.goto(url)

    def is_open():
        if not page.locator("textarea").count():
            page.get_by_role("button", name="Execute…").click()
        return page.locator("textarea").count() and "rows" in page.locator("textarea").input_value()

    wait_for(is_open, "the dialog")
    return page.locator("textarea")


@pytest.mark.parametrize("route", ["adapted", "ported"])
def test_a_job_with_config_and_a_check_that_raises(route, page, tmp_path):
    folder = tmp_path / "project"
    (folder / "shop").mkdir(parents=True)
    # The package reads its settings before anything of rivers-dagster is imported.
    sources = {"__init__": "from shop import settings\n", "settings": SETTINGS, "definitions": DEFINITIONS}
    for name, text in sources.items():
        (folder / "shop" / f"{name}.py").write_text(text)
    (folder / ".env").write_text("WAREHOUSE=prod\n")
    if route == "adapted":
        (folder / "adapted.py").write_text(ADAPTER)
    else:
        invoke("migrate", folder, "--write")
        assert "import dagster" not in (folder / "shop/definitions.py").read_text()

    with rivers_dev(folder, "adapted" if route == "adapted" else "shop.definitions") as url:
        dialog = open_dialog(page, f"{url}/jobs/nightly")
        page.screenshot(path=tmp_path / "dialog.png")
        shown = json.loads(dialog.input_value())
        config = shown["assets"]["shop__orders"]["config"]
        assert config == {"region": "north", "rows": "<set by nightly: 500; otherwise 10>"}
        assert shown["resources"]["till"] == {"currency": "EUR", "lane": "<set by nightly: 7; otherwise 1>"}
        assert "rivers_dagster" not in shown["resources"]
        dialog.fill(dialog.input_value().replace("north", "south").replace("EUR", "CHF"))
        page.get_by_role("button", name="Execute", exact=True).click()

        page.wait_for_url("**/runs/*")
        for text in ("shop__orders:priced", "the price list is missing", "Every order has a price."):
            expect(page.get_by_text(text).first).to_be_visible()
        expect(page.get_by_role("button", name="Re-execute").first).to_be_visible()
        page.screenshot(path=tmp_path / "run.png")
        assert json.loads((folder / "ran.json").read_text()) == [500, "south", "CHF", 7, "prod"]

        page.goto(f"{url}/assets/shop__orders")
        expect(page.get_by_text("up-to-date").first).to_be_visible()
        expect(page.get_by_role("button", name="Materialize").first).to_be_visible()
        assert not page.get_by_text("rivers dagster").count()
        page.screenshot(path=tmp_path / "asset.png")


def test_the_ported_example_starts_in_its_folder(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    invoke("migrate", Path(__file__).parents[2] / "examples/omicidx", "--out", tmp_path / "ported")
    with rivers_dev(tmp_path / "ported", "--no-daemon"):
        assert "omicidx_example.definitions is up" in (tmp_path / "ported/dev.log").read_text()
