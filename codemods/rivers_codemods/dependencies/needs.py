"""Which packages a port adds to a project, and which it makes needless."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from rivers_dagster.engine import Engine

RIVERS, TOOL, DAGSTER = "rivers", "rivers-dagster", "dagster"

_IMPORT = re.compile(r"^[ \t]*(?:from|import)[ \t]+(\w[\w.]*)(?:[ \t]+import[ \t]+(\w+))?", re.MULTILINE)
_OF_DAGSTER = {
    **{name: name for name in ("click", "filelock", "jinja2", "pytz", "requests", "rich", "sqlalchemy")},
    **{name: name for name in ("cloudpickle", "croniter", "packaging", "structlog", "tabulate", "tqdm")},
    "dotenv": "python-dotenv",
    "upath": "universal-pathlib",
    "yaml": "pyyaml",
}
_PANDAS = {"pandas": "pandas", "numpy": "numpy"}
_POSTGRES = {"psycopg2": "psycopg2-binary", "sqlalchemy": "psycopg2-binary"}
_GOOGLE = {f"google.cloud.{name}": f"google-cloud-{name}" for name in ("bigquery", "storage")}
_SNOWFLAKE = {"snowflake": "snowflake-connector-python"}
_BRINGS: dict[str, dict[str, str]] = {
    DAGSTER: _OF_DAGSTER,
    TOOL: _OF_DAGSTER,
    **{
        name: {} for name in ("dagit", "dagster-webserver", "dagster-graphql", "dagster-dg-cli", "dagster-dg")
    },
    **{name: {} for name in ("dagster-cloud", "dagster-cloud-cli", "dagster-shell", "dagster-airbyte")},
    **{name: {} for name in ("dagster-pipes", "dagster-shared", "dagster-dg-core")},
    "dagster-aws": {"boto3": "boto3", "botocore": "boto3"},
    "dagster-dbt": {"dbt": "dbt-core", "sqlglot": "sqlglot", "networkx": "networkx", "orjson": "orjson"},
    "dagster-deltalake": {"deltalake": "deltalake", "pyarrow": "pyarrow"},
    "dagster-deltalake-pandas": {"deltalake": "deltalake", "pyarrow": "pyarrow", **_PANDAS},
    "dagster-deltalake-polars": {"deltalake": "deltalake", "pyarrow": "pyarrow", "polars": "polars"},
    "dagster-dlt": {"dlt": "dlt"},
    "dagster-docker": {"docker": "docker"},
    "dagster-duckdb": {"duckdb": "duckdb"},
    "dagster-duckdb-pandas": {"duckdb": "duckdb", **_PANDAS},
    "dagster-duckdb-polars": {"duckdb": "duckdb", "polars": "polars", "pyarrow": "pyarrow"},
    "dagster-embedded-elt": {"dlt": "dlt", "sling": "sling"},
    "dagster-gcp": {**_GOOGLE, **_PANDAS, "googleapiclient": "google-api-python-client"},
    "dagster-k8s": {"kubernetes": "kubernetes"},
    "dagster-mysql": {"mysql": "mysql-connector-python"},
    "dagster-pandas": _PANDAS,
    "dagster-polars": {"polars": "polars", "pyarrow": "pyarrow", "fsspec": "fsspec"},
    "dagster-postgres": _POSTGRES,
    "dagster-pyspark": {"pyspark": "pyspark"},
    "dagster-slack": {"slack_sdk": "slack-sdk"},
    "dagster-sling": {"sling": "sling"},
    "dagster-snowflake": _SNOWFLAKE,
    "dagster-snowflake-pandas": {**_SNOWFLAKE, **_PANDAS},
    "dagster-ssh": {"paramiko": "paramiko", "sshtunnel": "sshtunnel"},
}
"""The packages that can be removed, each with the modules that a project may import only thanks to it."""


def imports_of(texts: Iterable[str]) -> set[str]:
    """Each imported module, with the packages above it."""
    found: set[str] = set()
    for module, member in {match for text in texts for match in _IMPORT.findall(text)}:
        parts = [*module.split("."), member]
        found.update(".".join(parts[:end]) for end in range(1, len(parts) + bool(member)))
    return found


@dataclass(frozen=True)
class Needs:
    """What the ported code of one project imports."""

    to: Engine
    imports: Collection[str]
    requirements: Collection[str]
    """Those that the rules asked for, such as an integration's SDK."""
    needs_source_engine: bool

    def removable(self, listed: Collection[str]) -> set[str]:
        unused = {name for name in listed if name.replace("-", "_") not in self.imports}
        if self.needs_source_engine:
            return set()
        return unused & (_BRINGS.keys() if self.to is Engine.RIVERS else {RIVERS, TOOL})

    def wanted(self, removed: Collection[str]) -> list[str]:
        uses_tool = "rivers_dagster" in self.imports
        wanted = [self.to.value, *[TOOL] * uses_tool, *sorted(self.requirements)]
        if self.to is Engine.DAGSTER:
            modules = (name for name in self.imports if "." not in name)
            return wanted + sorted({name.replace("_", "-") for name in modules} & _BRINGS.keys() - {*wanted})
        gone = (name for name in removed if not (uses_tool and name == DAGSTER))
        brought = (each for name in gone for module, each in _BRINGS[name].items() if module in self.imports)
        return wanted + sorted(brought)
