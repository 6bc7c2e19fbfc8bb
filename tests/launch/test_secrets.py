"""Marker secrets are planted in every position, and must turn up nowhere."""

import json
import os
import traceback
from pathlib import Path

import dagster as dg
import pytest
from click.testing import CliRunner
from dagster._core.remote_representation.external_data import RepositorySnap
from pydantic import Field, field_validator

from rivers_dagster import launch_to_run_config, run_config_to_launch, to_dagster
from rivers_dagster.cli.app import app
from rivers_dagster.launch import LaunchError
from rivers_dagster.launch.conversion import surface_of
from rivers_dagster.launch.dialog import Dialog
from rivers_dagster.launch.editing import schema, template
from rivers_dagster.launch.secrets import is_public
from tests.launch.launching import PLANTED, SECRETIVE, assert_clean, run


@pytest.fixture(autouse=True)
def _planted(monkeypatch):
    for name, value in PLANTED.items():
        monkeypatch.setenv(name, value)


def test_no_marker_is_in_the_snapshot():
    snapshot = dg.serialize_value(RepositorySnap.from_def(to_dagster(SECRETIVE).get_repository_def()))
    assert "Rows at most." in snapshot
    assert_clean(snapshot)


@pytest.mark.parametrize(
    ("asset", "told"),
    [
        ("defaults", "Using ********** and **********"),
        ("incomplete", "never_set"),
        ("mistyped", "valid integer"),
        ("talkative", "do not match"),
        ("raising", "ConnectionError"),
    ],
)
def test_no_marker_is_in_the_event_log_or_the_output(asset, told, capfd):
    run_config = {
        "resources": {"service": {"config": {"word": {"env": "PLANTED_BY_NAME"}}}},
        "loggers": {"console": {"config": {"log_level": "DEBUG"}}},
    }
    with dg.DagsterInstance.ephemeral() as instance:
        result = run(to_dagster(SECRETIVE), run_config, [asset], instance=instance, raise_on_error=False)
        stored = dg.serialize_value(
            [*instance.all_logs(result.run_id), instance.get_run_by_id(result.run_id)]
        )
    assert result.success == (asset == "defaults")
    assert told in stored
    assert_clean(stored, *capfd.readouterr())


def test_no_marker_is_in_a_refusal_or_a_failed_tick(capfd):
    defs = to_dagster(SECRETIVE)
    with pytest.raises(dg.DagsterInvalidConfigError, match="too many for") as refused:
        run(
            defs,
            {"resources": {"service": {"config": {"pool_size": 51, "word": {"env": "PLANTED_BY_NAME"}}}}},
        )
    with dg.DagsterInstance.ephemeral() as instance, pytest.raises(Exception, match="never_set") as failed:
        defs.resolve_sensor_def("watcher").evaluate_tick(dg.build_sensor_context(instance, definitions=defs))
    assert_clean(*traceback.format_exception(refused.value), *traceback.format_exception(failed.value))
    assert_clean(*capfd.readouterr())


TYPED = "MARKER-typed-into-the-document"
BAD = {
    "assets": {
        "defaults": {"config": {"rows": TYPED, "typed": [TYPED]}},
        "talkative": {"config": {"limit": 1, "planted_typed": TYPED}},
    },
    "resources": {"service": {"pool_size": 51}},
}


@pytest.mark.parametrize(
    ("arguments", "text", "told"),
    [
        (["template"], None, '"pool_size": 10'),
        (["template", "--format", "yaml"], None, "owner: data"),
        (["schema"], None, '"default": 10'),
        (["convert"], '{"resources": {"service": {"pool_size": 2}}}', '"pool_size": 2'),
        (["convert"], json.dumps(BAD), "too many for"),
        (["check"], json.dumps(BAD), "do not match"),
        (["check", "--format", "sarif"], "{}", "do not match"),
        (["check"], f"assets:\n  word: *{TYPED}\n", "undefined alias"),
        (["check"], f'assets: "{TYPED}\n', "Not valid YAML"),
    ],
)
def test_no_marker_is_in_a_commands_output(arguments, text, told, capfd):
    result = CliRunner().invoke(app, ["launch", arguments[0], SECRETIVE, *arguments[1:]], text)
    assert told in result.output
    assert_clean(result.output, *capfd.readouterr())


def dagster_definitions():
    class Config(dg.Config):
        rows: int = 10
        api_token: str = "MARKER-by-name"
        hidden: str = Field("MARKER-marked", json_schema_extra={"dagster__is_secret": True})
        bucket: str = os.environ["PLANTED_AT_IMPORT"]
        source: str = ""

        @field_validator("source")
        @classmethod
        def complain(cls, source):
            assert not source, f"{source} is unreachable"
            return source

    class Database(dg.ConfigurableResource):
        address: str
        password: str
        pool_size: int = 10

    masking = {"is_secret": True} if hasattr(dg.Field, "is_secret") else {}

    @dg.asset(
        config_schema={
            "word" if masking else "password": dg.Field(str, default_value="MARKER-field", **masking)
        }
    )
    def classic():
        pass

    @dg.asset
    def modern(config: Config, db: Database):
        pass

    db = Database(address="MARKER-plain-resource", password="MARKER-resource")
    return dg.Definitions([classic, modern], resources={"db": db})


def test_no_marker_of_dagster_definitions_reaches_rivers_dialog():
    defs = dagster_definitions()
    dialog, surface = Dialog(defs), surface_of(defs)
    shown = [template(surface), schema(surface)]
    shown += [dialog.config_class(name).model_json_schema() for name in ("classic", "modern")]
    shown += [(each.model_json_schema(), each.model_dump()) for each in dialog.resources().values()]
    assert shown[0]["resources"] == {"db": {"pool_size": 10}}
    assert_clean(json.dumps(shown))


def test_no_marker_of_dagster_definitions_is_copied_by_a_conversion():
    with pytest.raises(LaunchError, match=r"resources\.db\.password: .*\{env: NAME\}") as withheld:
        launch_to_run_config({"resources": {"db": {"pool_size": 2}}}, dagster_definitions())
    run_config = {"ops": {"modern": {"config": {"source": {"env": "PLANTED_PLAIN"}}}}}
    with pytest.raises(LaunchError, match="is unreachable") as refused:
        run_config_to_launch(run_config, dagster_definitions())
    assert_clean(*traceback.format_exception(withheld.value), *traceback.format_exception(refused.value))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("max_tokens", 4096),
        ("partition_key", "day"),
        ("author", "x"),
        ("delta/merge", "false"),
        ("password", ""),
        ("folder", Path.cwd() / "a"),
    ],
)
def test_ordinary_values_are_shown(name, value):
    assert is_public(name, value)
