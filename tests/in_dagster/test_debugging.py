"""What a failing or talkative step shows, and what it must not."""

import os
import subprocess
import sys

import dagster as dg
import pytest
import rivers as rs

from rivers_dagster import to_dagster
from rivers_dagster.launch.output_masking import masked_output
from rivers_dagster.launch.scrubbing import Scrubber
from tests.in_dagster.dev_server import wait_for
from tests.in_dagster.support import ROOT, materialize

WORD = "swordfish-marker"
LAUNCH = """
import sys
import dagster as dg
from rivers_dagster import to_dagster
from tests.in_dagster.support import materialize, reconstructable

target, executor = "tests/in_dagster/debugged.py", sys.argv[1]
with dg.DagsterInstance.get() as instance:
    run_config = {"execution": {"config": {executor: {}}}}
    dg.execute_job(reconstructable(target, "everything"), instance, run_config=run_config)
    defs = to_dagster(target)
    materialize(defs, "observed", instance=instance)
    context = dg.build_sensor_context(instance, definitions=defs)
    print(defs.resolve_sensor_def("watching").evaluate_tick(context).skip_message)
"""


@pytest.fixture(scope="module", params=["in_process", "multiprocess"])
def debugged(request, tmp_path_factory):
    """The folder, the terminal's output and the events of a run of every kind of definition."""
    folder = tmp_path_factory.mktemp("debugged")
    variables = {"DAGSTER_HOME": str(folder), "DEBUGGED_FOLDER": str(folder), "DEBUGGED_WORD": WORD}
    done = subprocess.run(
        [sys.executable, "-c", LAUNCH, request.param],
        cwd=ROOT,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    with dg.DagsterInstance.from_config(str(folder)) as instance:
        events = [event for run in instance.get_runs() for event in instance.all_logs(run.run_id)]
    if request.param == "multiprocess":
        assert (folder / "first.pid").read_text() != (folder / "second.pid").read_text()
    return folder, done.stdout, events


def test_a_secret_is_in_no_event_log_or_terminal_line(debugged):
    folder, terminal, _ = debugged
    stored = "".join(path.read_text("latin-1") for path in folder.rglob("*") if path.is_file())
    assert [line for line in (terminal + stored).splitlines() if WORD in line] == []
    for place in ("print from second", "child of second", "print from single", "setup", "hook", "skipped"):
        assert f"{place} with **********" in terminal
    assert "print from second with **********" in stored


def test_every_logger_reaches_the_event_log_once(debugged):
    lines = [event.user_message for event in debugged[2]]
    for place in ("single", "awaited", "multi", "observed", "alone", "first", "second"):
        for told in ("info from", "module logger in"):
            assert lines.count(f"{told} {place} with **********") == (2 if place == "second" else 1)


def test_a_failure_names_the_task_and_starts_at_the_users_frame(debugged):
    [event] = (each for each in debugged[2] if each.step_key == "graph" and is_failure(each))
    error = event.dagster_event.step_failure_data.error
    assert 'executing task "graph/second"' in error.message
    assert 'relation "analytics_orders" does not exist in analytics, as **********' in error.cause.message
    assert error.stack == []
    [frame] = error.cause.stack
    assert "debugged.py" in frame
    assert "raise LookupError" in frame
    assert "in query" in error.cause.cause.stack[-1]
    assert any(each.user_message.startswith("Attempt 1 of graph/second failed.") for each in debugged[2])


def is_failure(event):
    return event.dagster_event_type is dg.DagsterEventType.STEP_FAILURE


def test_a_failed_attempt_is_logged_while_the_step_still_runs(instance):
    attempts = []

    @rs.Asset(retry=rs.RetryPolicy(max_retries=1))
    def flaky():
        attempts.append(1)
        if len(attempts) == 1:
            raise TimeoutError("the first try")
        [run] = instance.get_runs()
        wait_for(
            lambda: any(
                "TimeoutError: the first try" in e.user_message for e in instance.all_logs(run.run_id)
            ),
            "the first attempt's error",
        )

    assert materialize(to_dagster(rs.CodeRepository([flaky])), instance=instance).success


def test_a_secret_that_is_written_in_two_parts_is_masked(capfd):
    with masked_output(Scrubber([{"password": WORD}])):
        os.write(1, f"before {WORD[:6]}".encode())
        seen = wait_for(lambda: capfd.readouterr().out, "the first part")
        os.write(1, f"{WORD[6:]} after s".encode())
    assert seen + capfd.readouterr().out == "before ********** after s"


@pytest.mark.parametrize(
    "settings",
    [
        {"database": "analytics", "host": "db-1.c9akciq32.eu-west-1.example.com"},
        {"credentials": {"user": "analytics", "password": "other"}},
        {"secret_name": "analytics", "auth_mode": "example"},
    ],
)
def test_ordinary_settings_stay_in_an_error(settings):
    text = 'relation "analytics_orders" does not exist at db-1.c9akciq32.eu-west-1.example.com'
    assert Scrubber(private=[settings]).error_text(text) == text


def test_a_backfill_in_one_run_loads_values_that_were_stored_by_partition(instance):
    days, seen = rs.PartitionsDefinition.static_(["1", "2"]), []

    @rs.Asset(partitions_def=days)
    def scaled(context):
        return int(context.partition_key) * 10

    @rs.Asset(partitions_def=days, backfill_strategy=rs.BackfillStrategy.single_run())
    def total(scaled):
        seen.append(scaled)

    defs = to_dagster(rs.CodeRepository([scaled, total]))
    for day in "12":
        materialize(defs, "scaled", instance=instance, partition_key=day)
    tags = {"dagster/asset_partition_range_start": "1", "dagster/asset_partition_range_end": "2"}
    materialize(defs, "total", instance=instance, tags=tags)
    assert seen == [10, 20]
    assert instance.get_materialized_partitions(dg.AssetKey("total")) == {"1", "2"}


def test_an_override_gets_past_a_resource_whose_setup_fails():
    class Database(rs.Resource):
        host: str

        def setup(self):
            assert self.host != "down"

    @rs.Asset
    def rows(db: Database):
        return db.host

    defs = to_dagster(rs.CodeRepository([rows], resources={"db": Database(host="down")}))
    assert not materialize(defs, raise_on_error=False).success
    result = materialize(defs, run_config={"resources": {"db": {"config": {"host": "up"}}}})
    assert result.output_for_node("rows") == "up"
