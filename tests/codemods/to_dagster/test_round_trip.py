import ast
from pathlib import Path
from textwrap import dedent

import pytest

from rivers_codemods import to_dagster, to_rivers
from rivers_codemods.migration import Options

PATH = Path("pipeline.py")
UNCHANGED_BY_A_ROUND_TRIP = [
    """
    @dg.op
    def fetch(context: dg.OpExecutionContext) -> int:
        return len(context.run_id)

    @dg.op(ins={"after": dg.In(dg.Nothing)})
    def store(rows: int): ...

    @dg.graph_asset(group_name="g")
    def rows():
        return store(fetch(), after=fetch())

    @dg.job
    def nightly():
        fetch()

    defs = dg.Definitions(assets=[rows], jobs=[nightly])
    """,
    """
    @dg.asset(compute_kind="sql", tags={"a": "b"}, description="Rows", deps=[dg.AssetKey(["x", "y"])])
    def rows(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
        return dg.MaterializeResult(metadata={"start": str(context.partition_time_window.start), "all": [1]})

    defs = dg.Definitions(assets=[rows])
    """,
    """
    class Store(dg.ConfigurableResource):
        token: str = dg.EnvVar("TOKEN")

    class Limits(dg.Config):
        rows: int

    @dg.asset(retry_policy=dg.RetryPolicy(2, 1, dg.Backoff.EXPONENTIAL), ins={"x": dg.AssetIn("raw")})
    def rows(config: Limits, store: Store, client: dg.ResourceParam[dict], x): ...

    defs = dg.Definitions(assets=[rows], resources={"store": Store(), "client": {}})
    """,
    """
    @dg.multi_asset(specs=[dg.AssetSpec("a", deps=["x"]), dg.AssetSpec("b")], can_subset=True)
    def both():
        yield dg.MaterializeResult(asset_key="a")

    job = dg.define_asset_job("job", dg.AssetSelection.groups("g").downstream())

    @dg.run_failure_sensor(request_job=job, monitored_jobs=[job])
    def retry(context: dg.RunStatusSensorContext):
        return dg.RunRequest()

    @dg.asset_sensor(job=job, minimum_interval_seconds=60, asset_key=dg.AssetKey("a"))
    def follow(context: dg.SensorEvaluationContext, event): ...

    @dg.sensor(jobs=[job])
    def choose(): ...

    defs = dg.Definitions(assets=[both], jobs=[job], sensors=[retry, follow, choose])
    """,
    """
    @dg.asset
    def rows(): ...

    @dg.asset_check(asset=rows)
    def has_rows():
        return dg.AssetCheckResult(passed=True)

    defs = dg.Definitions.merge(dg.Definitions(assets=[rows]), dg.Definitions(asset_checks=[has_rows]))
    """,
    """
    @dg.asset(check_specs=[dg.AssetCheckSpec("full", asset="rows")])
    def rows():
        verdict = dg.AssetCheckResult(passed=False, severity=dg.AssetCheckSeverity.WARN)
        return dg.MaterializeResult(check_results=[verdict])

    defs = dg.Definitions(assets=[rows], asset_checks=dg.load_asset_checks_from_current_module())
    """,
    """
    from dagster_duckdb import DuckDBResource

    @dg.asset(ins={"raw": dg.AssetIn(dagster_type=dg.Nothing)})
    def rows(warehouse: DuckDBResource): ...

    defs = dg.Definitions(assets=[rows], resources={"warehouse": DuckDBResource(database="a")})
    """,
    """
    days = dg.MonthlyPartitionsDefinition("2026-01-01")

    @dg.asset(partitions_def=days, freshness_policy=dg.FreshnessPolicy.cron("0 1 * * *", None))
    def rows():
        return isinstance(days, dg.MonthlyPartitionsDefinition), days.get_first_partition_key()

    defs = dg.Definitions(assets=[rows])
    """,
    """
    Rows = dg.DagsterType(lambda _, rows: dg.TypeCheck(bool(rows)), name="Rows")

    @dg.asset(dagster_type=Rows)
    def rows(): ...

    defs = dg.Definitions(assets=[rows])
    """,
    """
    @dg.asset
    def rows(): ...

    @dg.definitions
    def defs():
        return dg.Definitions(assets=dg.load_assets_from_current_module())
    """,
]


@pytest.mark.parametrize("source", UNCHANGED_BY_A_ROUND_TRIP)
def test_a_port_returns_to_the_code_that_it_came_from(source):
    original = f"import dagster as dg\n{dedent(source)}"
    there = to_rivers.port({PATH: original}, Options()).texts[PATH]
    assert "@rs.Asset" in there
    back = to_dagster.port({PATH: there}, Options()).texts[PATH]
    assert ast.unparse(ast.parse(back)) == ast.unparse(ast.parse(original))


@pytest.mark.parametrize("policy", ["P.eager(3)", "SHARED", "SHARED.with_rules(R.skip_on_run_in_progress())"])
def test_a_policy_returns_as_the_condition_that_it_was(policy):
    original = dedent(f"""
        import dagster as dg
        from dagster import AutoMaterializePolicy as P, AutoMaterializeRule as R

        SHARED = P.eager(None)

        @dg.asset(auto_materialize_policy={policy})
        def rows(): ...

        defs = dg.Definitions(assets=[rows])
    """)
    there = to_rivers.port({PATH: original}, Options()).texts[PATH]
    back = to_dagster.port({PATH: there}, Options()).texts[PATH]
    before, after = {}, {}
    exec(original, before)
    exec(back, after)
    conditions = [one["rows"].get_asset_spec().automation_condition for one in (before, after)]
    assert conditions[0] == conditions[1]


def test_a_package_that_passed_on_a_repository_does_so_again():
    source = "import dagster as dg\n@dg.asset\ndef a(): ...\n@dg.repository\ndef shop():\n    return [a]\n"
    entry = Path("entry.py")
    original = {PATH: source, entry: "from pipeline import shop\n"}
    there = to_rivers.port(original, Options()).texts
    assert "repo" in there[entry]
    assert to_dagster.port(there, Options()).texts[entry] == original[entry]
