"""One clean file for each kind of record."""

import csv

import dagster as dg

from omicidx_example import archive, extract
from omicidx_example.resources import Storage

RETRY = dg.RetryPolicy(max_retries=1, delay=60)
EAGER = dg.AutomationCondition.eager()
EACH_MORNING = dg.AutomationCondition.on_cron("0 6 * * *") & dg.AutomationCondition.any_deps_updated()


def merge(context: dg.AssetExecutionContext, storage: Storage, name: str, records: list[dict]):
    """Keep the last record of each accession."""
    latest = {record["accession"]: record for record in records}
    return extract.store(context, storage, f"clean/{name}", [latest[key] for key in sorted(latest)])


def consolidated(name: str, pattern: str, upstream, condition: dg.AutomationCondition, group="consolidate"):
    @dg.asset(
        name=f"{name}_parquet",
        group_name=group,
        deps=[upstream],
        kinds={"parquet"},
        automation_condition=condition,
        retry_policy=RETRY,
    )
    def _consolidated(context: dg.AssetExecutionContext, storage: Storage) -> dg.MaterializeResult:
        return merge(context, storage, name, storage.read(f"raw/{pattern}"))

    return _consolidated


merged = [
    consolidated("bioproject", "bioproject", extract.bioproject_raw, EAGER, group="biosample"),
    consolidated("biosample", "biosample", extract.biosample_raw, EAGER),
    consolidated("ebi_biosample", "ebi_biosample/*", "ebi_biosample_raw", EACH_MORNING, "ebi_biosample"),
    consolidated("geo_platforms", "geo/gpl/*", extract.geo_raw, EACH_MORNING),
    consolidated("geo_samples", "geo/gsm/*", extract.geo_raw, EACH_MORNING),
    consolidated("geo_series", "geo/gse/*", extract.geo_raw, EACH_MORNING),
    consolidated("geo_rnaseq_counts", "geo/rna_seq", extract.geo_rna_seq_counts, EACH_MORNING),
    consolidated("sra_studies", "sra/study", extract.sra_raw, EAGER),
    consolidated("sra_samples", "sra/sample", extract.sra_raw, EAGER),
    consolidated("sra_experiments", "sra/experiment", extract.sra_raw, EAGER),
    consolidated("sra_runs", "sra/run", extract.sra_raw, EAGER),
]


@dg.asset(
    group_name="consolidate",
    deps=[extract.sra_accessions_external],
    kinds={"parquet"},
    automation_condition=dg.AutomationCondition.eager(),
    retry_policy=RETRY,
)
def sra_accessions_parquet(context: dg.AssetExecutionContext, storage: Storage) -> dg.MaterializeResult:
    rows = csv.DictReader(archive.accessions_table().splitlines(), delimiter="\t")
    return merge(context, storage, "sra_accessions", list(rows))


@dg.asset(
    group_name="consolidate",
    deps=[extract.pubmed_raw],
    kinds={"parquet"},
    # PubMed lands every hour. Rebuild once a day, at 03:00.
    automation_condition=(
        dg.AutomationCondition.on_cron("0 3 * * *") & dg.AutomationCondition.any_deps_updated()
    ),
    retry_policy=RETRY,
)
def pubmed_parquet(context: dg.AssetExecutionContext, storage: Storage) -> dg.MaterializeResult:
    return merge(context, storage, "pubmed", storage.read("raw/pubmed/*"))
