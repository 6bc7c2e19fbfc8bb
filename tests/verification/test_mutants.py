"""A good port verifies, and each of many ways to break it is caught."""

import json
import shutil
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import pytest

from rivers_dagster import verification
from tests.commands import invoke, migrate
from tests.verification.forked import forked_sides

BAKERY = Path(__file__).with_name("bakery")
PORT, ORIGINAL = "bakery.py", "original"

# Each is the text to replace in the port, its replacement, and the name of the difference.
DEFINITIONS = {
    "dropped dep": ("deps=[rs.AssetDef.dep(revenue.name)], ", "", "edge-differs:label"),
    "dropped asset": (", stock, wipe_sandbox]", ", wipe_sandbox]", "asset-differs:stock"),
    "swapped inputs": (
        '{"menu": compat.In("prices")}',
        '{"menu": compat.In("orders"), "orders": compat.In("prices")}',
        "parameters-differ:revenue",
    ),
    "dropped resource parameter": (
        "config: Batch, db: DbContext",
        "config: Batch",
        "parameters-differ:orders",
    ),
    "positional-only parameter": (
        "db: DbContext) -> dict",
        "db: DbContext, /) -> dict",
        "rehearsal-fails:orders",
    ),
    "dropped required resource": ('resources={"mailer"}', "", "parameters-differ:stock"),
    "dropped config default": ("loaves: int = 12", "loaves: int", "config-differs:orders"),
    "changed config default": ('flour: str = "rye"', 'flour: str = "oat"', "config-differs:orders"),
    "dropped resource setting": ("DbContext(timeout=45)", "DbContext()", "resource-differs:db"),
    "changed resource default": ('"sqlite://"', '"duckdb://"', "resource-differs:db"),
    "dropped IO manager": ('io_handler=compat.io_manager("shelf"), ', "", "resource-differs:label"),
    "dropped tag": ('tags=["tier=gold"],', "", "labels-differ:orders"),
    "dropped group": (
        '@rs.Asset(group="kitchen")\ndef prices',
        "@rs.Asset\ndef prices",
        "labels-differ:prices",
    ),
    "dropped owner": (', owners=["team:bakers"]', "", "labels-differ:orders"),
    "changed metadata": ("orders_v2", "orders", "labels-differ:orders"),
    "dropped code version": ('code_version="3",', "", "labels-differ:orders"),
    "dropped retry": (
        "retry=rs.RetryPolicy(max_retries=3, backoff=rs.Backoff.constant(5)),",
        "",
        "retries-differ:orders",
    ),
    "dropped retry delay": (", backoff=rs.Backoff.constant(5)", "", "retries-differ:orders"),
    "dropped job retry": ("op_retry_policy=rs.RetryPolicy(max_retries=2),", "", "retries-differ:bake"),
    "dropped op retry": ("(retry_policy=rs.RetryPolicy(max_retries=4))", "", "retries-differ:sweep"),
    "dropped pool": ('pool="oven",', "", "limit-differs:orders"),
    "dropped run limit": ("max_concurrent_runs=2, ", "", "limit-differs:settings"),
    "dropped tag limit": ('[compat.TagLimit("oven", 1)]', "[]", "limit-differs:settings"),
    "dropped pool limit": ("default_pool_limit=3, ", "", "limit-differs:settings"),
    "dropped backfill policy": (
        ", backfill_strategy=rs.BackfillStrategy.single_run()",
        "",
        "limit-differs:sales",
    ),
    "dropped check": ("asset_checks=[is_positive],", "", "checks-differ:revenue"),
    "check that does not block": (", blocking=True", "", "checks-differ:revenue"),
    "dropped hook": ("hooks=[page_baker],", "", "hooks-differ:orders"),
    "hook on the other outcome": ("@rs.Hook.failure", "@rs.Hook.success", "hooks-differ:orders"),
    "dropped job hook": ("hooks={ring_bell},", "", "hooks-differ:bake"),
    "dropped job tag": ('tags={"oven": "main"},', "", "launch-differs:bake"),
    "dropped job config": (
        'config={"ops": {"orders": {"config": {"loaves": 40}}}},',
        "",
        "config-differs:bake",
    ),
    "smaller job": ("selection=[orders, prices, revenue]", "selection=[orders]", "job-differs:bake"),
    "dropped op": ("mop(sweep())", "sweep()", "ops-differ:clean_up"),
    "swapped job with the same assets": (
        "job_name=bake.name, min",
        "job_name=bake_again.name, min",
        "launch-differs:new_orders",
    ),
    "dropped schedule tag": (', tags={"shift": "early"}', "", "launch-differs:morning"),
    "changed schedule config": ('"spelt"', '"wheat"', "launch-differs:morning"),
    "dropped time zone": ('timezone="Europe/Paris",', "", "schedule-differs:morning"),
    "stopped schedule": ("default_status=rs.ScheduleStatus.Running,", "", "schedule-differs:morning"),
    "schedule with no function": (
        "compat.schedule_tick(should_execute=is_weekday, tags_fn=shift_tags),",
        "",
        "parameters-differ:evening",
    ),
    "dropped tags function": (", tags_fn=shift_tags", "", "parameters-differ:evening"),
    "schedule that asks for no partition": (
        'compat.partitioned_schedule(tally, name="closing", hour_of_day=22, '
        "partitions_def=sales.partitions_def)",
        'rs.Schedule(name="closing", job_name="tally", cron_schedule="0 22 * * *")',
        "launch-differs:closing",
    ),
    "sensor without its resource": (
        "def new_orders(db: DbContext)",
        "def new_orders(database: Mailer)",
        "rehearsal-fails:new_orders",
    ),
    "changed interval": ('"90s"', '"30s"', "sensor-differs:new_orders"),
    "sensor on another asset": ('AssetKey("prices")', 'AssetKey("orders")', "launch-differs:repriced"),
    "sensor on another status": ('"FAILURE"', '"SUCCESS"', "launch-differs:alert"),
    "sensor on every job": (", monitored_jobs=[tally]", "", "launch-differs:alert"),
    "dropped partition": ('["north", "south"]', '["north"]', "partition-keys-differ:stock"),
    "changed condition": (
        "DagsterCondition.eager()",
        'DagsterCondition.on_cron("0 3 * * *")',
        "timeline-differs:label",
    ),
}

# What release 0.1.0 got wrong, put back.
_BEFORE_REPOSITORY = "repo = compat.repository("
DEFINITIONS |= {
    "runtime that gives rivers a schedule with no function": (
        _BEFORE_REPOSITORY,
        "from rivers_dagster.host.repository import Automation\n"
        "assemble = Automation._schedule\n"
        "Automation._schedule = lambda self, each: each if each is plain else assemble(self, each)\n"
        + _BEFORE_REPOSITORY,
        "rehearsal-fails:plain",
    ),
    "runtime that takes a resource named Context for the context": (
        _BEFORE_REPOSITORY,
        "from rivers_dagster.host.triggers import ticks\n"
        'ticks._CONTEXT_OR_EVENT = ticks.re.compile("Context$|Event$")\n' + _BEFORE_REPOSITORY,
        "parameters-differ:new_orders",
    ),
    "the other job of the same name": (
        "bake_again = rs.Job(",
        'bake = compat.asset_job("bake", selection=[wipe_sandbox])\nbake_again = rs.Job(',
        "job-differs:bake",
    ),
}

# With the selection for --run, and the words that show where the difference is.
BODIES = {
    "nested value": (
        "config.loaves}",
        "config.loaves + 1}",
        "kitchen",
        "orders",
        "value at ['lines'][0]['loaves']",
    ),
    "value beside an unstable one": ('"rye": 4', '"rye": 5', "kitchen", "prices", "value at ['rye']"),
    "metadata": ('"EUR"', '"USD"', "kitchen", "revenue", "metadata at ['currency']"),
    "check result": ("revenue > 0", "revenue < 0", "kitchen", "revenue", "['is_positive']['passed']"),
    "failure": ('return "fresh"', "return 1 / 0", "label", "label", "fails with ZeroDivisionError"),
    "IO manager": ("obj.upper()", "obj.title()", "label", "label", "stored value"),
    "partition": ("{context.partition_key}", "today", "sales", "sales", "'sold on today'"),
    "run key": ("order-{", "order_{", "new_orders", "new_orders", "['run key']"),
    "cursor": ('cursor="41"', 'cursor="42"', "new_orders", "new_orders", "cursor"),
    "schedule's tags": ("mailer.sender}", '"nobody"}', "nightly", "nightly", "['tags']['from']"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With the original and its port. The original is loaded once for all mutants."""
    folder = tmp_path_factory.mktemp("bakery")
    shutil.copytree(BAKERY, folder / ORIGINAL)
    migrate(folder / ORIGINAL, "--out", folder / "port")
    take, verifier, loaded = verification.take_snapshot, verification.Verifier, {}

    def take_snapshot(side, now):
        if side.reference.root.name != ORIGINAL:
            return take(side, now)
        return loaded.get(now) or loaded.setdefault(now, take(side, now))

    with forked_sides(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(verification, "take_snapshot", take_snapshot)
        patch.setattr("rivers_dagster.cli.verifying.Verifier", partial(verifier, now=datetime.now(UTC)))
        yield folder


def verify(folder, tmp_path, old, new, *options):
    """The errors by name, and the whole report."""
    port = shutil.copytree(folder / "port", tmp_path / "mutant")
    source = (port / PORT).read_text()
    assert old in source
    (port / PORT).write_text(source.replace(old, new, 1))
    report = json.loads(
        invoke("verify", folder / ORIGINAL, port, "--format", "json", *options, status=None).stdout
    )
    return {
        each["name"]: each["message"] for each in report["findings"] if each["severity"] == "error"
    }, report


def test_the_unbroken_port_verifies_and_runs_alike(folder, tmp_path):
    errors, report = verify(folder, tmp_path, "", "", "--run", "*")
    (verified,) = report["verified"]
    assert errors == {} and verified["same"]
    assert verified["rehearsed"] == {"jobs launched": 5, "ticks": 8, "functions bound": 11}
    assert verified["executed"] == {"assets": 7, "schedules": 5, "sensors": 3}
    (note,) = [each for each in report["findings"] if each["rule"] != "open-window-listed"]
    assert (note["rule"], note["asset"]) == ("result-unstable", "prices") and "['read_at']" in note["message"]


@pytest.mark.parametrize("mutant", DEFINITIONS)
def test_a_broken_definition_is_caught_without_running_anything(folder, tmp_path, mutant):
    old, new, name = DEFINITIONS[mutant]
    errors, _ = verify(folder, tmp_path, old, new)
    assert name in errors


@pytest.mark.parametrize("mutant", BODIES)
def test_a_changed_body_is_caught_by_running_it(folder, tmp_path, mutant):
    old, new, selection, subject, words = BODIES[mutant]
    errors, _ = verify(folder, tmp_path, old, new, "--run", selection)
    assert list(errors) == [f"result-differs:{subject}"]
    assert words in errors[f"result-differs:{subject}"]
