import os
import shutil

import pytest

from rivers_dagster.cadence.page import page

SCREENS = {"desktop": {"width": 1400, "height": 700}, "phone": {"width": 390, "height": 800}}


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def screen():
    """A test overrides this by a parameter of the same name."""
    return "desktop"


@pytest.fixture
def show(browser, screen, tmp_path):
    """Open an audit's page, or a file. The test fails on any script error, and on any other request."""
    permissions = ["clipboard-read", "clipboard-write"]
    context, trouble = (
        browser.new_context(viewport=SCREENS[screen], offline=True, permissions=permissions),
        [],
    )
    context.set_default_timeout(120_000)

    def opened(audit, title="example"):
        path = audit if isinstance(audit, os.PathLike) else tmp_path / "audit.html"
        if path is not audit:
            path.write_text(page(audit, title), "utf-8")
        tab = context.new_page()
        tab.on("pageerror", lambda error: trouble.append(error))
        tab.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        tab.on(
            "request",
            lambda request: request.url.split("#")[0] != path.as_uri() and trouble.append(request.url),
        )
        tab.goto(path.as_uri())
        return tab

    yield opened
    context.close()
    assert trouble == []
