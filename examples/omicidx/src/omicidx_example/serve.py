"""The databases that people query."""

import dagster as dg

from omicidx_example.consolidate import RETRY, pubmed_parquet
from omicidx_example.resources import Database, Storage

# Table name, and the clean file that fills it.
TABLES = {
    "bioproject": "bioproject",
    "biosample": "biosample",
    "geo_platform": "geo_platforms",
    "geo_sample": "geo_samples",
    "geo_series": "geo_series",
    "sra_experiment": "sra_experiments",
    "sra_run": "sra_runs",
    "sra_sample": "sra_samples",
    "sra_study": "sra_studies",
}
INDEXED = [*TABLES.values(), "geo_rnaseq_counts", "pubmed", "sra_accessions"]


def postgres_table(table: str, source: str):
    @dg.asset(
        name=f"{table}_postgres",
        group_name="postgres",
        deps=[f"{source}_parquet"],
        kinds={"postgres"},
        automation_condition=dg.AutomationCondition.eager(),
        retry_policy=RETRY,
    )
    def _table(storage: Storage, postgres: Database) -> dg.MaterializeResult:
        count = postgres.replace(table, storage.read(f"clean/{source}"))
        return dg.MaterializeResult(metadata={"row_count": count, "table": table})

    return _table


tables = [postgres_table(table, source) for table, source in TABLES.items()]


@dg.asset(
    group_name="postgres",
    deps=[pubmed_parquet],
    kinds={"postgres"},
    # One hour after pubmed_parquet.
    automation_condition=(
        dg.AutomationCondition.on_cron("0 4 * * *") & dg.AutomationCondition.any_deps_updated()
    ),
    retry_policy=RETRY,
)
def pubmed_postgres(storage: Storage, postgres: Database) -> dg.MaterializeResult:
    count = postgres.replace("pubmed", storage.read("clean/pubmed"))
    return dg.MaterializeResult(metadata={"row_count": count, "table": "pubmed"})


@dg.asset(
    group_name="sql",
    deps=[f"{name}_parquet" for name in INDEXED],
    kinds={"duckdb"},
    # After the whole cascade has settled.
    automation_condition=(
        dg.AutomationCondition.on_cron("0 5 * * *") & dg.AutomationCondition.any_deps_updated()
    ),
    retry_policy=RETRY,
)
def omicidx_duckdb(storage: Storage, duckdb: Database) -> dg.MaterializeResult:
    """Every clean file, as one database."""
    counts = {name: duckdb.replace(name, storage.read(f"clean/{name}")) for name in INDEXED}
    return dg.MaterializeResult(metadata={"row_count": sum(counts.values()), "tables": counts})
