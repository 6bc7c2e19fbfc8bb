"""What run config may hold under `to_dagster`, and what the Launchpad opens with."""

import enum
import json

import dagster as dg
import pytest
import rivers as rs
from pydantic import BaseModel, Field, Secret, SecretStr, field_validator
from pydantic_settings import BaseSettings

from rivers_dagster import launch_to_run_config, to_dagster
from rivers_dagster.launch import LaunchError
from rivers_dagster.launch.conversion import surface_of
from rivers_dagster.launch.editing import review
from rivers_dagster.launch.parsing import MAX_VALUES, Text, Unreadable
from tests.launch.launching import repository, run, with_config


class Mode(enum.Enum):
    FAST = "fast"
    SAFE = "safe"


class Login(BaseModel):
    word: SecretStr | None = None


class Config(BaseModel):
    mode: Mode = Mode.SAFE
    word: SecretStr | None = None
    pin: Secret[int] | None = None
    api_key: str = ""
    url: str = ""
    logins: list[Login] = []
    headers: dict[str, str] = {}
    options: dict = {}
    secret_name: str = ""


def typed(values):
    return {"ops": {"a": {"config": {"config": values}}}}


PLACES = {
    "word": lambda value: value,
    "api_key": lambda value: value,
    "logins": lambda value: [{"word": value}],
    "headers": lambda value: {"Authorization": value},
    "options": lambda value: {"db": {"password": value}},
}


@pytest.mark.parametrize(
    "values",
    [{name: place("hunter2")} for name, place in PLACES.items()]
    + [{"url": "postgres://me:hunter2@db/main"}, {"pin": 1234}],
)
def test_a_literal_secret_is_refused_before_a_run_is_stored(values):
    repo = repository(with_config("a", Config, []))
    with dg.DagsterInstance.ephemeral() as instance:
        with pytest.raises(dg.DagsterInvalidConfigError, match=r"\{ ?env: NAME") as refused:
            run(to_dagster(repo), typed(values), instance=instance)
        assert instance.get_runs() == []
    assert "hunter2" not in str(refused.value)
    with pytest.raises(LaunchError, match="stored with the run"):
        launch_to_run_config({"assets": {"a": {"config": values}}}, repo)


def test_a_secret_is_read_from_the_environment(monkeypatch):
    values = {name: place({"env": "A_WORD"}) for name, place in PLACES.items()}
    values |= {"pin": {"env": "A_PIN"}, "url": {"env": "A_WORD"}, "secret_name": "prod/db"}
    seen = []
    repo = repository(with_config("a", Config, seen))
    assert review(surface_of(repo), typed(values)) == []
    with pytest.raises(dg.DagsterInvalidConfigError, match=r"word: The environment variable .* is not set"):
        run(to_dagster(repo), typed(values))
    monkeypatch.setenv("A_WORD", "hunter2")
    monkeypatch.setenv("A_PIN", "1234")
    run(to_dagster(repo), typed(values))
    literal = {name: place("hunter2") for name, place in PLACES.items()}
    assert seen == [Config(**literal, pin=1234, url="hunter2", secret_name="prod/db")]


def test_a_wrong_choice_names_the_enum_and_its_choices():
    with pytest.raises(dg.DagsterInvalidConfigError, match=r"enum type Mode \(fast, safe\)"):
        run(to_dagster(repository(with_config("a", Config, []))), typed({"mode": "quick"}))


def test_launching_the_prefilled_values_changes_nothing(monkeypatch):
    class Settings(BaseSettings, validate_default=False):
        batch: int = 1
        limit: int = Field(0, ge=1)
        hours: int = 2

        @field_validator("hours")
        @classmethod
        def doubled(cls, hours):
            return hours * 2

    class Database(rs.Resource):
        host: str

    seen, db = [], Database(host="main")

    @rs.Asset
    def b(db: Database):
        seen.append(db)

    defs = to_dagster(repository(with_config("a", Settings, seen), b, resources={"db": db}))
    monkeypatch.setenv("BATCH", "7")
    run(defs, typed({"limit": 0, "hours": 2}), ["a"])
    run(defs, {"resources": {"db": {"config": {"host": "main"}}}}, ["b"])
    assert seen[0].model_dump() == {"batch": 7, "limit": 0, "hours": 2}
    assert seen[1] is db


@pytest.mark.parametrize("name", ["launch.json", "launch.yaml"])
def test_too_many_values_are_refused(name):
    with pytest.raises(Unreadable, match="more than 1,000,000 values"):
        Text(name, json.dumps([0] * MAX_VALUES)).parse()


@pytest.mark.parametrize("number", ["1:30.5", "-1:30", "!!float 1:30"])
def test_a_number_in_base_sixty_is_refused(number):
    with pytest.raises(Unreadable, match="1:30 as 90"):
        Text("launch.yaml", f"limit: {number}").parse()
