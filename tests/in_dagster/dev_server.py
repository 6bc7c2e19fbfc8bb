"""`rivers-dagster dev` as a user starts it, and a browser to look at it with."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
import requests

PATIENCE = 240


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.5)
    return found


@dataclass
class Server:
    process: subprocess.Popen
    port: int
    log: Path

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def query(self, text, **variables):
        with requests.Session() as session:
            session.trust_env = False
            body = {"query": text, "variables": variables}
            answer = session.post(f"{self.url}/graphql", json=body, timeout=PATIENCE).json()
        assert "errors" not in answer, answer
        return answer["data"]

    def is_up(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(requests.ConnectionError):
            return bool(self.query("{ assetNodes { id } }")["assetNodes"])
        return False

    def press_ctrl_c(self):
        """A terminal signals the whole process group."""
        os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(PATIENCE)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def dev_server(target, folder, *options, env=None):
    """Run from `folder`, which then holds the history."""
    port, log = free_port(), Path(folder, "dev.log")
    command = [sys.executable, "-m", "rivers_dagster", "dev", str(target), "--port", str(port), *options]
    environment = {name: value for name, value in os.environ.items() if name != "DAGSTER_HOME"} | (env or {})
    with log.open("w") as output:
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=output, start_new_session=True
        )
    server = Server(process, port, log)
    try:
        wait_for(server.is_up, "the webserver")
        yield server
    finally:
        try:
            if process.poll() is None:
                server.press_ctrl_c()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def browser_page():
    """A page of the Chromium on PATH, which can reach nothing but this machine."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not installed.")
    with sync_playwright() as playwright:
        offline = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=chromium, args=offline)
        page = browser.new_page(viewport={"width": 1400, "height": 800})
        page.set_default_timeout(PATIENCE * 1000)
        yield page
        browser.close()
