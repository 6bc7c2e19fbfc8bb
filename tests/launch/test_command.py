import json

import pytest
import yaml
from click.testing import CliRunner

from rivers_dagster.cli.app import app
from rivers_dagster.launch.parsing import Text, Unreadable

PIPELINE = """
from typing import Literal

import rivers as rs
from pydantic import BaseModel, Field
from pydantic_settings import BaseSettings

print("Loading the pipeline")

class Orders(BaseModel):
    table: str
    limit: int = Field(10, gt=0)
    mode: Literal["append", "overwrite"] = "append"

class Api(BaseSettings):
    launch_test_url: str
    launch_test_batch: int = 100

@rs.Asset(metadata={"team": "shop"})
def orders(context: rs.AssetExecutionContext[Orders]): ...

@rs.Asset
def api(context: rs.AssetExecutionContext[Api]): ...

repo = rs.CodeRepository([orders, api], jobs=[rs.Job("fetch", [api])])
"""
DOCUMENT = {"assets": {"orders": {"config": {"table": "día", "limit": 5}}}}
RUN_CONFIG = {"ops": {"orders": {"config": DOCUMENT["assets"]["orders"]}}}


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    path = tmp_path_factory.mktemp("launch") / "launch_pipeline.py"
    path.write_text(PIPELINE)
    return str(path)


@pytest.fixture
def launch(pipeline, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(command, *arguments, text=None, status=0):
        result = CliRunner().invoke(
            app, ["launch", command, pipeline, *arguments], text, catch_exceptions=False
        )
        assert result.exit_code == status, result.output
        return result

    return invoke


def test_convert_goes_either_way_and_keeps_the_syntax(launch, tmp_path):
    (tmp_path / "launch.yaml").write_text(yaml.safe_dump(DOCUMENT))
    converted = launch("convert", "launch.yaml").stdout
    assert converted.startswith("ops:")
    assert yaml.safe_load(converted) == RUN_CONFIG
    assert json.loads(launch("convert", text=json.dumps(RUN_CONFIG)).stdout) == DOCUMENT
    assert json.loads(launch("convert", "-", "--format", "json", text=converted).stdout) == DOCUMENT


def test_convert_prints_nothing_but_the_reasons_if_it_cannot(launch):
    result = launch("convert", "--to", "dagster", text=json.dumps(RUN_CONFIG), status=1)
    assert result.stdout == ""
    assert "<stdin>:1:2  error  launch-unknown-name" in result.stderr


@pytest.mark.parametrize(
    "raw",
    [
        b"\xef\xbb\xbf" + json.dumps(DOCUMENT).encode(),
        json.dumps(DOCUMENT, indent="\t", ensure_ascii=False).replace("\n", "\r\n").encode("utf-16"),
        "# A comment\r\n---\r\nassets: {orders: {config: {<<: {limit: 5}, table: día}}}".encode("utf-8-sig"),
    ],
)
def test_a_file_as_editors_save_it(launch, raw):
    assert yaml.safe_load(launch("convert", text=raw).stdout) == RUN_CONFIG


def places(result):
    return [(each["rule"], each["line"], each["column"]) for each in json.loads(result.stdout)["findings"]]


@pytest.mark.parametrize(
    ("name", "text", "found"),
    [
        (
            "a.yaml",
            "assets:\n  orders:\n    config:\n      table: t\n      limit: 0\n",
            [("invalid-value", 5, 14)],
        ),
        (
            "a.yaml",
            "assets:\n  orders:\n    config:\n      limt: 1\n",
            [("missing-field", 3, 5), ("unknown-name", 4, 7)],
        ),
        ("a.yaml", "ops:\n  orders:\n    config:\n      config: {table: 1}\n", [("invalid-value", 4, 23)]),
        (
            "a.json",
            '{\n\t"assets": {"\\u00e9": {}, "orders": "\\ud83d\\ude00"}}',
            [("unknown-name", 2, 13), ("invalid-value", 2, 37)],
        ),
        ("a.json", '{"assets": {},\n]', [("syntax", 2, 1)]),
        ("a.json", '{"assets": {},\n "assets": {}}', [("syntax", 2, 2)]),
        ("a.yaml", "assets: {}\nassets: {}", [("syntax", 2, 1)]),
        ("a.yaml", "assets:\n\torders: {}", [("syntax", 2, 1)]),
        ("a.yaml", "assets: !!python/object/apply:os.getcwd []", [("syntax", 1, 9)]),
        pytest.param("a.yaml", "- " * 100_000, [("syntax", 1, 129)], id="deep yaml"),
        pytest.param("a.json", "[" * 100_000, [("syntax", 1, 1)], id="deep json"),
        ("a.yaml", "a: &a [*a]", [("syntax", 1, 1)]),
    ],
)
def test_check_gives_line_and_column(launch, tmp_path, name, text, found):
    (tmp_path / name).write_text(text)
    errors = [
        each
        for each in places(launch("check", name, "--format", "json", status=1))
        if "elsewhere" not in each[0]
    ]
    assert errors == [(f"launch-{rule}", line, column) for rule, line, column in found]


def test_check_requires_the_fields_of_what_is_launched(launch):
    only_api = '{"assets": {"api": {"config": {"launch_test_batch": 1}}}}'
    assert "warning  launch-missing-elsewhere" in launch("check", text=only_api).stdout
    assert launch("check", "--job", "fetch", text=only_api).stdout == ""
    assert (
        "assets.orders.config.table: Required"
        in launch("check", "-s", "orders", text=only_api, status=1).stdout
    )
    assert "assets.orders.config.table: Required" in launch("check", text="", status=1).stdout


def test_template_is_prefilled_and_lists_what_is_not(launch):
    result = launch("template")
    assert json.loads(result.stdout)["assets"] == {
        "api": {"config": {"launch_test_batch": 100}},
        "orders": {"config": {"limit": 10, "mode": "append"}, "metadata": {"team": "shop"}},
    }
    assert result.stderr.partition("Required, not set:\n")[2].splitlines() == [
        "  assets.orders.config.table",
        "  assets.api.config.launch_test_url  (unless the run gets it from its environment)",
    ]


def test_an_untouched_template_does_not_override_the_environment(launch, monkeypatch):
    prefilled = launch("template", "--job", "fetch", "--format", "yaml").stdout
    assert launch("convert", "--changed-only", text=prefilled).stdout == "{}\n"
    monkeypatch.setenv("LAUNCH_TEST_BATCH", "7")
    assert "launch_test_batch" not in launch("template").stdout


def test_schema_describes_the_selection(launch):
    assets = json.loads(launch("schema", "--select", "orders").stdout)["properties"]["assets"]
    assert list(assets["properties"]) == ["orders"]
    config = assets["properties"]["orders"]["properties"]["config"]
    assert config["required"] == ["table"]
    assert config["properties"]["limit"] == {"type": "integer", "exclusiveMinimum": 0, "default": 10}


@pytest.mark.parametrize(
    ("arguments", "text", "message"),
    [
        (["check", "absent.json"], None, "absent.json"),
        (["check"], b"assets: {d\xeda: 1}", "is not UTF-8"),
        (["template", "--select", "order"], None, "Did you mean 'orders'?"),
        (["schema", "--job", "fetc"], None, "Did you mean 'fetch'?"),
        (["schema", "--action", "compact"], None, "No asset has the action 'compact'"),
    ],
)
def test_what_cannot_be_run(launch, arguments, text, message):
    assert message in launch(*arguments, text=text, status=2).stderr


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.json", '{"assets": {},\n}', "no comma after the last"),
        ("a.json", '{\n  // mine\n  "assets": {}}', "no comments"),
        ("a.yaml", "assets:\xa0\n  orders: {}\n", "Line 1 has a no-break space"),
        ("a.yaml", "assets: {orders: {config: {limit: 010}}}", "reads 010 as 8"),
        ("a.yaml", "limit: 1:30", "1:30 as 90"),
    ],
)
def test_a_slip_of_typing_is_refused_with_its_cause(name, text, words):
    with pytest.raises(Unreadable, match=words):
        Text(name, text).parse()
