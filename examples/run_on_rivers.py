"""Run a port of the OmicIDX example on rivers: python run_on_rivers.py PORTED_FOLDER"""

import os
import sys
from pathlib import Path

os.environ.setdefault("RUST_LOG", "error")
sys.path.insert(0, str(Path(sys.argv[1], "src").resolve()))

import rivers as rs
from omicidx_example import archive
from omicidx_example.definitions import repo

PARTITIONS = {
    ("ebi_biosample_raw",): ["2026-01-01", "2026-01-02"],
    ("geo_gpl_raw", "geo_gse_raw", "geo_gsm_raw"): ["2026-01-01"],
    ("pubmed_raw",): archive.PUBMED_FILES,
    ("sra_raw",): list(archive.SRA_ENTITIES),
}


def main() -> None:
    repo.resolve(storage=rs.Storage.memory())
    repo.storage.add_dynamic_partitions("pubmed_files", archive.PUBMED_FILES)
    derived = [name for name in repo.assets if name.endswith(("_parquet", "_postgres", "_duckdb"))]

    repo.materialize(["bioproject_raw", "biosample_raw", "geo_rna_seq_counts", "sra_mirror_listing"])
    for names, keys in PARTITIONS.items():
        for key in keys:
            repo.materialize(list(names), partition_key=rs.PartitionKey.single(key))
    repo.materialize(derived)

    done = [name for name in repo.assets if repo.storage.get_latest_materialization(name)]
    print(f"rivers materialized {len(done)} assets into {os.environ['OMICIDX_DATA']}.")
    print(f"Dagster was imported: {'dagster' in sys.modules}")


if __name__ == "__main__":
    main()
