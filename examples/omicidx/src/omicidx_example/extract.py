"""Raw assets: one for each archive."""

from datetime import datetime

import dagster as dg

from omicidx_example import archive
from omicidx_example.resources import Storage

ebi_days = dg.DailyPartitionsDefinition(start_date="2021-01-01")
geo_months = dg.MonthlyPartitionsDefinition(start_date="2005-01-01")
sra_entities = dg.StaticPartitionsDefinition(list(archive.SRA_ENTITIES))
pubmed_files = dg.DynamicPartitionsDefinition(name="pubmed_files")

RETRY = dg.RetryPolicy(max_retries=2, delay=30)


def store(
    context: dg.AssetExecutionContext, storage: Storage, name: str, records: list[dict]
) -> dg.MaterializeResult:
    path = storage.write(name, records)
    context.log.info(f"Wrote {len(records)} records to {path}")
    return dg.MaterializeResult(
        metadata={
            "row_count": dg.MetadataValue.int(len(records)),
            "file": dg.MetadataValue.text(f"{name}.json"),
        }
    )


@dg.asset(group_name="biosample", kinds={"python"}, tags={"layer": "raw"}, retry_policy=RETRY)
def bioproject_raw(context: dg.AssetExecutionContext, storage: Storage) -> dg.MaterializeResult:
    """Every BioProject record."""
    return store(context, storage, "raw/bioproject", archive.fetch("PRJNA"))


@dg.asset(group_name="biosample", kinds={"python"}, tags={"layer": "raw"}, retry_policy=RETRY)
def biosample_raw(context: dg.AssetExecutionContext, storage: Storage) -> dg.MaterializeResult:
    """Every BioSample record."""
    return store(context, storage, "raw/biosample", archive.fetch("SAMN", count=5))


@dg.asset(
    group_name="ebi_biosample",
    partitions_def=ebi_days,
    # Yesterday's samples, once the day has closed.
    automation_condition=dg.AutomationCondition.on_cron("0 2 * * *"),
    retry_policy=RETRY,
)
def ebi_biosample_raw(context: dg.AssetExecutionContext, storage: Storage) -> dg.MaterializeResult:
    """The EBI samples that changed on one day."""
    day = context.partition_key
    return store(context, storage, f"raw/ebi_biosample/{day}", archive.fetch("SAMEA", day))


@dg.multi_asset(
    outs={
        "geo_gse_raw": dg.AssetOut(group_name="geo", description="GEO series"),
        "geo_gsm_raw": dg.AssetOut(group_name="geo", description="GEO samples"),
        "geo_gpl_raw": dg.AssetOut(group_name="geo", description="GEO platforms"),
    },
    partitions_def=geo_months,
    retry_policy=dg.RetryPolicy(max_retries=2, delay=60),
)
def geo_raw(context: dg.AssetExecutionContext, storage: Storage):
    """One month of GEO, which comes as a single download."""
    month = datetime.strptime(context.partition_key, "%Y-%m-%d").strftime("%Y-%m")
    for kind in ("gse", "gsm", "gpl"):
        records = archive.fetch(kind.upper(), month)
        storage.write(f"raw/geo/{kind}/{month}", records)
        yield dg.Output(None, output_name=f"geo_{kind}_raw", metadata={"row_count": len(records)})


@dg.asset(group_name="geo", retry_policy=RETRY)
def geo_rna_seq_counts(context: dg.AssetExecutionContext, storage: Storage) -> dg.MaterializeResult:
    """The GEO series that have RNA-seq counts."""
    return store(context, storage, "raw/geo/rna_seq", archive.fetch("GSE", count=2))


@dg.asset(group_name="pubmed", partitions_def=pubmed_files, retry_policy=RETRY)
def pubmed_raw(context: dg.AssetExecutionContext, storage: Storage) -> dg.MaterializeResult:
    """The articles in one PubMed file."""
    name = context.partition_key
    if not name.startswith("pubmed"):
        raise dg.Failure(f"{name} is not a PubMed file")
    return store(context, storage, f"raw/pubmed/{name}", archive.fetch("PMID", name))


@dg.asset(group_name="sra")
def sra_mirror_listing(context: dg.AssetExecutionContext, storage: Storage) -> dg.MaterializeResult:
    """What the SRA mirror offers today."""
    listing = [{"entity": entity, "prefix": prefix} for entity, prefix in archive.SRA_ENTITIES.items()]
    return store(context, storage, "raw/sra_listing", listing)


@dg.asset(
    group_name="sra",
    deps=[sra_mirror_listing],
    partitions_def=sra_entities,
    retry_policy=dg.RetryPolicy(max_retries=2, delay=60),
)
def sra_raw(context: dg.AssetExecutionContext, storage: Storage) -> dg.MaterializeResult:
    """The SRA records of one entity."""
    entity = context.partition_key
    (entry,) = [entry for entry in storage.read("raw/sra_listing") if entry["entity"] == entity]
    return store(context, storage, f"raw/sra/{entity}", archive.fetch(entry["prefix"]))


sra_accessions_external = dg.AssetSpec(
    key="sra_accessions_tab",
    group_name="consolidate",
    description="The table of accessions that NCBI publishes.",
    metadata={"format": "tsv"},
)
