"""The audit of the OmicIDX example through the command line, checked on Dagster's own evaluator."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from rivers_dagster.cli.app import app
from rivers_dagster.engines.targets import load
from tests.parity.harness import play_dagster

EXAMPLE = Path(__file__).parents[2] / "examples" / "omicidx"
CASCADE = ("pubmed_parquet", "pubmed_postgres", "omicidx_duckdb")


@pytest.fixture
def example(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLE, tmp_path / "omicidx", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.chdir(tmp_path / "omicidx")


def run(command, *options):
    arguments = [command, ".", "--scenario", "scenario.toml", *options]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def on_real_dagster():
    """Two nights, with a PubMed file at half past each hour, and two evaluations after each half hour."""
    steps = ["t@00:00:10"]
    for day in ("2026-01-05", "2026-01-06"):
        for hour in ("02", "03", "04", "05"):
            file = f"pubmed{day[-1]}{hour}"
            steps += [f"t@{day}T{hour}:00:10", f"t@{hour}:00:40"]
            steps += [f"@{hour}:30:00", f"add pubmed_files {file}", f"m pubmed_raw #{file}"]
            steps += [f"t@{hour}:30:10", f"t@{hour}:30:40"]
    played = play_dagster(load(".").value, ";".join(steps), auto=True, start="2026-01-05T00:00:00")
    return {key: [f"{each:%Y-%m-%dT%H:%M:%S}Z" for each in played.times(key)] for key in CASCADE}


def first_two_nights(report):
    requests = report["requests"]["dagster"]
    return {key: [each for each in requests[key] if each < "2026-01-07"] for key in CASCADE}


def clocks(requests):
    return [[each[11:16] for each in requests[key]] for key in CASCADE]


def test_the_collapse_is_reported_and_is_what_dagster_does(example):
    result = run("audit", "--format", "json")

    report = json.loads(result.stdout)
    findings = {each["asset"]: each for each in report["findings"]}
    assert result.exit_code == 1
    assert [findings[key]["rule"] for key in CASCADE[1:]] == ["stagger-collapsed", "slowest-parent"]
    source = Path(findings["pubmed_postgres"]["file"]).read_text().split("\n")
    assert source[findings["pubmed_postgres"]["line"] - 1] == "@dg.asset("
    real = on_real_dagster()
    assert first_two_nights(report) == real
    assert clocks(real) == [["03:30", "03:30"], ["03:30"], []]


def test_after_the_fix_dagster_keeps_all_three_slots(example):
    result = run("audit", "--fix", "--format", "json")

    assert result.exit_code == 0
    real = on_real_dagster()
    assert clocks(real) == [["03:00", "03:00"], ["04:00", "04:00"], ["05:00", "05:00"]]
    assert first_two_nights(json.loads(result.stdout)) == real
    assert json.loads(run("audit", "--fix", "--format", "json").stdout)["fixed"] == []


def test_the_terminal_shows_slots_against_runs(example):
    lines = run("audit", "--engine", "both", "--select", "pubmed_*", "--html", "audit.html").stdout.split(
        "\n"
    )

    first = next(number for number, line in enumerate(lines) if "pubmed_postgres" in line)
    assert [line.split() for line in lines[first : first + 2]] == [
        ["!", "pubmed_postgres", "Dagster", "04:00", "UTC", "03:30", "UTC", "6", ".......o|".ljust(48, ".")],
        ["rivers", "04:00", "UTC", "04:00", "UTC", "7", "........@".ljust(48, ".")],
    ]
    assert (
        "  pubmed_parquet: It runs 30 minutes after its slot, as it waits for pubmed_raw to update." in lines
    )
    assert "Assumed:" in lines and any(line.startswith("Not shown: 32 assets") for line in lines)
    assert Path("audit.html").read_text().startswith("<!doctype html>")


def test_explain_names_the_parent_that_blocks(example):
    text = run("explain", "pubmed_postgres", "--at", "4:00").stdout

    assert text.startswith("At 04:00:10 UTC on 6 Jan 2026, on Dagster, pubmed_postgres is not requested.")
    assert 'true       cron_tick_passed("0 4 * * *").since_last_handled()\n' in text
    assert "Blocked by: pubmed_parquet\n" in text
    assert (
        "pubmed_parquet last updated at 03:31:10 UTC on 6 Jan 2026, and next runs at 03:30:10 UTC on 7"
        in text
    )


@pytest.mark.parametrize(
    ("asset", "at", "requested", "blocked_by"),
    [
        ("pubmed_postgres", "2026-01-06T04:30+01:00", True, []),
        ("pubmed_parquet", "2026-01-06 03:10", False, ["pubmed_raw"]),
    ],
)
def test_explain_as_json(example, asset, at, requested, blocked_by):
    told = json.loads(run("explain", asset, "--at", at, "--format", "json").stdout)

    assert (told["requested"], told["tree"]["value"], told["blocked_by"]) == (
        requested,
        requested,
        blocked_by,
    )


def test_explain_picks_out_the_monthly_parents(example):
    told = json.loads(run("explain", "omicidx_duckdb", "--at", "2026-01-07T04:00", "--format", "json").stdout)

    assert told["blocked_by"] == ["geo_platforms_parquet", "geo_samples_parquet", "geo_series_parquet"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["explain", "pubmed_postgre", "--at", "04:00"], "Did you mean 'pubmed_postgres'"),
        (["explain", "pubmed_postgres", "--at", "teatime"], "Write it as 04:00"),
        (["explain", "pubmed_postgres", "--at", "25:00"], "Write it as 04:00"),
        (["explain", "pubmed_postgres", "--at", "2020-01-01"], "from the scenario's start"),
        (
            ["explain", "sra_raw", "--at", "04:00"],
            "no automation condition to explain. It is scheduled at 02:00",
        ),
        (["audit", "--select", "nothing*"], "No asset matches"),
        (["audit", "--fix", "--diff"], "Give one of them"),
        (["audit", "--html", "scenario.toml"], "not an HTML file"),
        (["audit", "--html", "nowhere/audit.html"], "a folder that exists"),
        (["audit", "--history", "nowhere"], "is not a folder"),
    ],
)
def test_bad_input_gets_a_message(example, arguments, message):
    result = run(*arguments)

    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_the_ported_example_has_the_same_findings_and_the_same_fix(example):
    def findings(result):
        return [(each["rule"], each["asset"]) for each in json.loads(result.stdout)["findings"]]

    original = findings(run("audit", "--format", "json"))
    assert CliRunner().invoke(app, ["migrate", ".", "--write"]).exit_code == 0

    assert findings(run("audit", "--format", "json")) == original
    requests = json.loads(run("audit", "--fix", "--format", "json").stdout)["requests"]["dagster"]
    assert [set(each) for each in clocks(requests)] == [{"03:00"}, {"04:00"}, {"05:00"}]
