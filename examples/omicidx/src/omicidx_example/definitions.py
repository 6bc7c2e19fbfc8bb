"""The whole pipeline."""

import os

import dagster as dg

from omicidx_example import consolidate, extract, serve, triggers
from omicidx_example.resources import Database, Storage

os.environ.setdefault("OMICIDX_DATA", "omicidx-data")

defs = dg.Definitions(
    assets=[
        # Raw
        extract.bioproject_raw,
        extract.biosample_raw,
        extract.ebi_biosample_raw,
        extract.geo_raw,
        extract.geo_rna_seq_counts,
        extract.pubmed_raw,
        extract.sra_accessions_external,
        extract.sra_mirror_listing,
        extract.sra_raw,
        # Clean
        *consolidate.merged,
        consolidate.pubmed_parquet,
        consolidate.sra_accessions_parquet,
        # Served
        *serve.tables,
        serve.pubmed_postgres,
        serve.omicidx_duckdb,
    ],
    schedules=[triggers.daily_extract, triggers.geo_schedule],
    sensors=[triggers.pubmed_sensor, triggers.accessions_sensor, triggers.automation_sensor],
    resources={
        "storage": Storage(),
        "postgres": Database(name="postgres"),
        "duckdb": Database(name="duckdb"),
    },
)
