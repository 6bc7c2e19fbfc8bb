"""Running the command line from tests."""

import json

from click.testing import CliRunner

from rivers_dagster.cli.app import app


def invoke(*arguments, status=0, stdin=None):
    """`status=None` accepts a run with or without error findings."""
    result = CliRunner().invoke(app, list(map(str, arguments)), input=stdin, catch_exceptions=False)
    assert result.exit_code in ((0, 1) if status is None else (status,)), result.output
    return result


def migrate(*arguments, status=0):
    return json.loads(invoke("migrate", *arguments, "--format", "json", status=status).stdout)
