"""The steps of a run that the daemon launches execute in workers of that run."""

import importlib
import json
import os
import subprocess
import sys
from contextlib import ExitStack
from uuid import uuid4

import psutil
import pytest

from rivers_dagster.host.runtime import RESOURCE
from rivers_dagster.host.steps.records import step_failures
from rivers_dagster.host.workers.pool import terminate_run
from rivers_dagster.rivers_internals.recorder import records
from tests.in_rivers.support import daemon, events, resolved, wait_for

BODIES = """
import json, os, signal, subprocess, sys, time
from pathlib import Path

SEEN = []
NOTES = Path(__file__).with_suffix(".notes")

class Declined(Exception):
    pass

def note(*values):
    with NOTES.open("a") as file:
        file.write(json.dumps(values) + "\\n")

def counts(context):
    SEEN.append(1)
    print("printed by", "the step")
    context.log.warning("logged by the step")
    note(os.getpid(), len(SEEN), os.environ.get("SHOP"))

def beside(context):
    counts(context)

def after(context):
    counts(context)

def exits(context):
    os._exit(137)

def crashes(context):
    os.kill(os.getpid(), signal.SIGKILL)

def crashes_once(context):
    note(context.retry_number)
    if not context.retry_number:
        os._exit(1)
    yield from RESULT

def configured(context):
    note(context.op_execution_context.op_config)

def raises(context):
    raise Declined("card declined")

def sleeps(context):
    deaf = "from signal import *; signal(SIGINT, SIG_IGN); print(flush=True); import time; time.sleep(200)"
    child = subprocess.Popen([sys.executable, "-c", deaf], stdout=subprocess.PIPE)
    child.stdout.readline()
    try:
        note(os.getpid(), child.pid)
        time.sleep(600)
    finally:
        note("cleaned up")

DEPS = {counts: [], beside: [], after: ["counts"], exits: [], crashes: [], raises: [], sleeps: []}
"""
ROUTES = {
    "adapted": """
import dagster as dg
from rivers_dagster import from_dagster
RESULT = [dg.MaterializeResult()]
retried = dg.asset(crashes_once, retry_policy=dg.RetryPolicy(max_retries=1))
assets = [dg.asset(each, deps=deps) for each, deps in DEPS.items()]
nested = dg.asset(configured, config_schema={"db": {"port": int}})
repo = from_dagster(dg.Definitions([retried, nested, *assets]))
""",
    "ported": """
import rivers as rs
from rivers_dagster import compat
RESULT = [rs.Materialization()]
nested = compat.step(config_schema={"db": {"port": int}})(configured)
assets = [rs.Asset(nested)] + [rs.Asset(deps=compat.deps(deps))(each) for each, deps in DEPS.items()]
repo = compat.repository(assets=[rs.Asset(retry=compat.retry_policy(1))(crashes_once), *assets])
""",
    "lending": """
import dagster as dg
import rivers as rs
from rivers_dagster import compat
from rivers_dagster.in_rivers import bridge

CHILD = '''
import os, sys, time
os.setsid()  # as with a remote process, only the client can stop it
try:
    print("[1]", file=open(sys.argv[1], "a"), flush=True)
    time.sleep(60)
except KeyboardInterrupt:
    print("[2]", file=open(sys.argv[1], "a"), flush=True)
'''

@rs.Asset
def pipes(context):
    command = [sys.executable, "-c", CHILD, str(NOTES)]
    dg.PipesSubprocessClient().run(command=command, context=bridge.lent_context(context))

repo = compat.repository(assets=[pipes])
""",
}


class Project:
    def __init__(self, folder, route):
        self.module = f"shop_{uuid4().hex}"
        self.file = folder / f"{self.module}.py"
        self.file.write_text(BODIES + ROUTES[route])

    def notes(self):
        path = self.file.with_suffix(".notes")
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    def submit(self, *assets, config=None):
        self.file.with_suffix(".notes").unlink(missing_ok=True)
        return self.repo._submit_run(list(assets), config=config).run_id

    def status(self, run_id):
        ended = ("Success", "Failure", "Canceled")
        return wait_for(lambda: (status := self.repo.storage.get_run(run_id).status) in ended and status)

    def errors(self, run_id):
        return {e.asset_key: dict(e.metadata)["error"] for e in events(self.repo, run_id, "StepFailure")}


@pytest.fixture(scope="module", params=["adapted-served", "ported-served", "ported-embedded"])
def project(request, tmp_path_factory):
    """Served as by `rivers dev`, or with a daemon that the program starts itself."""
    route, how = request.param.split("-")
    folder = tmp_path_factory.mktemp("workers")
    project = Project(folder, route)
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        patch.syspath_prepend(folder)
        if how == "served":
            patch.setenv("RIVERS_MODULE", project.module)
        patch.setenv("RIVERS_DAGSTER_STORAGE", str(folder / "values"))
        project.repo = resolved(importlib.import_module(project.module).repo)
        project.host = records[id(project.repo)].arguments["resources"][RESOURCE].host
        stack.enter_context(daemon(project.repo))
        yield project


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_each_run_has_a_fresh_import_and_the_present_environment(project, monkeypatch):
    pids = set()
    for shop in ("north", "south"):
        monkeypatch.setenv("SHOP", shop)
        assert project.status(project.submit("counts", "after")) == "Success"
        (first, *state), (second, *later) = project.notes()
        assert (first, state, later) == (second, [1, shop], [2, shop])
        pids.add(first)
    assert len(pids - {os.getpid()}) == 2
    wait_for(lambda: all(map(is_gone, pids)))


def test_steps_side_by_side_are_fresh_too(project):
    for _ in range(2):
        run_id = project.submit("counts", "beside")
        assert project.status(run_id) == "Success"
        assert min(count for _, count, _ in project.notes()) == 1


def test_a_call_from_python_stays_in_process_except_in_a_server(project):
    project.file.with_suffix(".notes").unlink(missing_ok=True)
    project.repo.materialize(["counts"])
    ((pid, *_),) = project.notes()
    assert (pid == os.getpid()) is ("RIVERS_MODULE" not in os.environ)


def test_a_step_that_dies_fails_only_itself(project):
    run_id = project.submit("exits", "crashes", "counts", "after")
    assert project.status(run_id) == "Failure"
    errors = project.errors(run_id)
    assert errors.keys() == {"exits", "crashes"}
    assert "exited with code 137" in errors["exits"] and "signal 9" in errors["crashes"]
    assert {event.asset_key for event in events(project.repo, run_id)} == {"counts", "after"}


def test_a_launch_sets_nested_config(project):
    config = {"assets": {"configured": {"config": {"db": {"port": 5}}}}}
    assert project.status(project.submit("configured", config=config)) == "Success"
    assert project.notes() == [[{"db": {"port": 5}}]]


def test_a_retry_policy_covers_a_death(project):
    assert project.status(project.submit("crashes_once")) == "Success"
    assert project.notes() == [[0], [1]]


def test_an_error_keeps_its_class_and_its_frames(project):
    run_id = project.submit("raises")
    assert project.status(run_id) == "Failure"
    (failure,) = step_failures(project.host, run_id)
    assert (failure.step_key, failure.error_class, failure.message) == ("raises", "Declined", "card declined")
    assert 'raise Declined("card declined")' in failure.traceback
    assert "Declined: card declined" in project.errors(run_id)["raises"]


@pytest.mark.parametrize("how", ["terminated", "cancelled"])
def test_a_run_that_is_ended_interrupts_its_step(project, how):
    run_id = project.submit("sleeps")
    (pids,) = wait_for(project.notes)
    if how == "terminated":
        terminate_run(run_id, "It took too long.")
        assert project.status(run_id) == "Failure"
        assert "It took too long." in project.errors(run_id)["sleeps"]
    else:
        project.repo.storage.request_cancellation(run_id)
        assert project.status(run_id) == "Canceled"
    assert project.notes()[1] == ["cleaned up"]
    wait_for(lambda: all(map(is_gone, pids)))


@pytest.mark.parametrize("project", ["lending-served"], indirect=True)
def test_a_pipes_client_with_a_lent_context_stops_its_process_when_the_run_is_cancelled(project):
    run_id = project.submit("pipes")
    wait_for(project.notes)
    project.repo.storage.request_cancellation(run_id)
    assert project.status(run_id) == "Canceled"
    assert project.notes() == [[1], [2]]


def test_a_project_that_no_longer_imports_fails_the_run_with_its_error(project):
    source = project.file.read_text()
    project.file.write_text(source + "raise KeyError('half-deployed')\n")
    try:
        run_id = project.submit("counts")
        assert project.status(run_id) == "Failure"
    finally:
        project.file.write_text(source)
    assert "half-deployed" in project.errors(run_id)["counts"]


LOGS = """
from {module} import repo
rows = repo.storage.get_run_logs(repo.materialize(["counts", "beside"]).run_id)
print(repr("".join(f"{{row.stdout}}{{row.stderr}}{{row.logs}}" for row in rows if row.step_key == "beside")))
"""


@pytest.mark.parametrize("before", ["", "import logging; logging.basicConfig()"])
def test_what_a_worker_prints_and_logs_is_kept_with_its_step(before, tmp_path):
    """In a process of its own, as pytest takes the streams and the root logger away from rivers."""
    project = Project(tmp_path, "ported")
    command = [sys.executable, "-c", before + LOGS.format(module=project.module)]
    environment = os.environ | {"RIVERS_MODULE": project.module}
    kept = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).splitlines()[-1]
    assert kept.count("printed by the step") == kept.count("logged by the step") == 1


LOGGED_ERROR = """
import rivers as rs
from rivers_dagster import compat

@rs.Asset
@compat.step
def orders(context: compat.AssetContext) -> None:
    try:
        {}["rows"]
    except KeyError:
        context.log.exception("no %s", "orders")

repo = compat.repository(assets=[orders], default_executor=rs.Executor.in_process())
run = repo.materialize()
print(*(repr(row.logs) for row in repo.storage.get_run_logs(run.run_id)))
"""


def test_an_error_that_is_logged_in_the_process_itself_keeps_its_traceback():
    command = [sys.executable, "-c", LOGGED_ERROR]
    kept = subprocess.check_output(command, text=True).splitlines()[-1]
    assert kept.count("no orders") == kept.count("KeyError") == 1


DAEMON = """
import time, rivers as rs
from rivers._core import AutomationDaemon
from {module} import repo
repo.resolve(rs.Storage.memory())
running = AutomationDaemon(repo, repo.storage)
running.start()
repo._submit_run(["sleeps"])
time.sleep(600)
"""


def test_no_worker_outlives_a_killed_daemon(tmp_path):
    project = Project(tmp_path, "ported")
    process = subprocess.Popen([sys.executable, "-c", DAEMON.format(module=project.module)], cwd=tmp_path)
    try:
        (pids,) = wait_for(project.notes)
        server = psutil.Process(pids[0]).ppid()
    finally:
        process.kill()
        process.wait()
    wait_for(lambda: all(map(is_gone, [*pids, server])))
    assert len(project.notes()) == 1


def test_a_library_that_starts_a_thread_is_not_preloaded(tmp_path):
    """A forked worker would lack the thread."""
    start = "import threading; threading.Thread(target=threading.Event().wait, daemon=True).start()"
    for name, source in {"calm": "", "busy": start, "nosy": "import shop", "shop": "", "last": ""}.items():
        (tmp_path / f"{name}.py").write_text(source)
    script = """
import sys
from rivers_dagster.host.workers.fork_server import preload
names = ["calm", "busy", "nosy", "last"]
preload({name: [name] for name in names}, ["shop"])
print(*(name for name in [*names, "shop"] if name in sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "calm last\n"
