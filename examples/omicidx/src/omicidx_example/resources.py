"""Where the records are kept."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import dagster as dg


class Storage(dg.ConfigurableResource):
    """Records as JSON files in a folder."""

    root: str = dg.EnvVar("OMICIDX_DATA")

    def write(self, name: str, records: list[dict]) -> Path:
        path = Path(self.root, f"{name}.json")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(records, indent=1))
        return path

    def read(self, pattern: str) -> list[dict]:
        paths = sorted(Path(self.root).glob(f"{pattern}.json"))
        return [record for path in paths for record in json.loads(path.read_text())]


class Database(dg.ConfigurableResource):
    """Records as tables in an SQLite file."""

    root: str = dg.EnvVar("OMICIDX_DATA")
    name: str

    def replace(self, table: str, records: list[dict]) -> int:
        Path(self.root).mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(Path(self.root, f"{self.name}.sqlite"), timeout=60)) as db, db:
            db.execute(f"CREATE TABLE IF NOT EXISTS {table} (accession TEXT PRIMARY KEY, organism TEXT)")
            db.execute(f"DELETE FROM {table}")
            db.executemany(f"INSERT INTO {table} VALUES (:accession, :organism)", records)
            return db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
