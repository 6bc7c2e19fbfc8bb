"""The run settings of `dagster.yaml`, as the adapter reads them and as `migrate` writes them."""

import runpy

import pytest

from rivers_dagster import RiversDagsterError, compat
from rivers_dagster.engines.dagster.hosted.limits import run_settings
from rivers_dagster.engines.rivers.assembled import host_of
from rivers_dagster.engines.rivers.repository import describe
from tests.commands import invoke

PROJECT = "import dagster as dg\n\n@dg.asset\ndef a() -> None: ...\n\ndefs = dg.Definitions(assets=[a])\n"
EVERYTHING = """\
concurrency:
  pools: {default_limit: 2, granularity: run}
  runs:
    max_concurrent_runs: {env: MOST}
    tag_concurrency_limits:
      - {key: 'a "key"', value: "café", limit: 1}
      - {key: tenant, value: {applyLimitPerUniqueValue: true}, limit: 4}
run_retries: {enabled: true, max_retries: 3, retry_on_asset_or_op_failure: false}
run_monitoring: {enabled: true, max_runtime_seconds: 60}
"""
LIMITS = [compat.TagLimit('a "key"', 1, "café"), compat.TagLimit("tenant", 4, per_unique_value=True)]
EXPECTED = compat.RunSettings(
    max_concurrent_runs=5,
    tag_concurrency_limits=LIMITS,
    default_pool_limit=2,
    pool_granularity="run",
    max_retries=3,
    retry_on_asset_or_op_failure=False,
    max_runtime_seconds=60,
)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (EVERYTHING.encode(), EXPECTED),
        (EVERYTHING.replace("\n", "\r\n").encode("utf-8-sig"), EXPECTED),
        (EVERYTHING.encode("utf-16"), EXPECTED),
        (b"", compat.RunSettings()),
        (b"run_retries: {max_retries: 3}", compat.RunSettings(max_retries=3, run_retries=False)),
        (b"run_coordinator: {class: DefaultRunCoordinator}", compat.RunSettings(max_concurrent_runs=-1)),
    ],
    ids=range(6),
)
def test_both_routes_have_the_files_settings(content, expected, tmp_path, monkeypatch):
    monkeypatch.setenv("MOST", "5")
    (tmp_path / "dagster.yaml").write_bytes(content)
    assert run_settings() == expected
    (tmp_path / "definitions.py").write_text(PROJECT)
    invoke("migrate", tmp_path, "--write")
    assert host_of(describe(runpy.run_path("definitions.py")["repo"])).settings == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("concurrency: [", "not valid YAML"),
        ("concurrency: {pools: {granularity: Run}}", "is 'op' or 'run', not 'Run'"),
        ("concurrency: 3", "`concurrency` must be a mapping"),
        ("run_queue: {max_concurrent_runs: many}", "not a whole number"),
        ("run_queue: {tag_concurrency_limits: [{key: a}]}", "needs a `key` and a `limit`"),
    ],
)
def test_a_mistake_is_named(text, message, tmp_path):
    (tmp_path / "dagster.yaml").write_text(text)
    with pytest.raises(RiversDagsterError, match=message):
        run_settings()
    (tmp_path / "definitions.py").write_text(PROJECT)
    assert "run-settings-unsure" in invoke("migrate", tmp_path, "--format", "json").stdout
