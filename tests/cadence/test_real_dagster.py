"""What the audit says of the OmicIDX example, checked on Dagster's own evaluator."""

import json
import shutil
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from typer.testing import CliRunner

from rivers_dagster.cadence import examine
from rivers_dagster.cadence.survey import upstream_of
from rivers_dagster.cli.app import app
from rivers_dagster.engines.read import read_graph
from tests.cadence.support import START, found
from tests.parity.harness import play_dagster

EXAMPLE = Path(__file__).parents[2] / "examples" / "omicidx"
CASCADE = ("pubmed_parquet", "pubmed_postgres", "omicidx_duckdb")
