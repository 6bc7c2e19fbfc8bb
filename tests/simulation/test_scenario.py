from datetime import UTC, datetime, timedelta

import pytest

from rivers_dagster import RiversDagsterError
from rivers_dagster.simulation import AssetScenario, Scenario, read_scenario

TEXT = """\
start = 2026-01-05T01:00:10+01:00
days = 7
tick = "30s"
history = "warm"
takes = "1m"

[assets."pubmed/raw"]
arrives = "30 * * * *"
[assets.pubmed_parquet]
takes = "1h 30m"
fails = [2026-01-06T00:00:00Z, "0 0 * * SUN"]
"""
EXPECTED = Scenario(
    start=datetime(2026, 1, 5, 0, 0, 10, tzinfo=UTC),
    tick=timedelta(seconds=30),
    assets={
        "pubmed/raw": AssetScenario(arrives=["30 * * * *"]),
        "pubmed_parquet": AssetScenario(takes="90m", fails=["2026-01-06", "0 0 * * SUN"]),
    },
)


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "scenario.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_scenario(path)

    return read


@pytest.mark.parametrize("text", [TEXT, "\ufeff" + TEXT, TEXT.replace("\n", "\r\n"), TEXT.rstrip()])
def test_a_file_as_people_save_it(read, text):
    assert read(text) == EXPECTED


def test_every_key_is_optional_and_what_was_given_is_known(read):
    assert read("") == read_scenario(None) == Scenario()
    assert read("days = 7").model_fields_set == {"days"}


@pytest.mark.parametrize(
    ("text", "seconds"), [("45s", 45), ("1.5h", 5400), ("2 days", 172800), ("40 Min", 2400), ("0s", 0)]
)
def test_lengths_of_time(text, seconds):
    assert read_scenario({"takes": text}).takes.total_seconds() == seconds


@pytest.mark.parametrize("never", [[], "never"])
def test_no_arrivals_is_not_unknown_arrivals(never):
    assert (AssetScenario(arrives=never).arrives, AssetScenario().arrives) == ((), None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("dayz = 3", "dayz: no such key. Did you mean 'days'?"),
        ('[assets.a]\narrive = "@daily"', "assets.a.arrive: no such key. Did you mean 'arrives'?"),
        ("[assets.a]\ndays = 3", "assets.a.days: no such key. It belongs above the first table."),
        ('arrives = "@daily"', "It belongs in [assets.name]."),
        ('[assets.a.b]\ntakes = "1m"', 'write [assets."a/b"]'),
        ("[assets.a/b]", "is not valid TOML"),
        ("tick = 30s", "line 1"),
        ("days = 1\ntick =\xa0'1m'\n", "in \"tick =\\xa0'1m'\". Use plain spaces"),
        ("tick = 30", 'tick: 30 is not a length of time. Give it with a unit, as in "30s"'),
        ('tick = "0.1s"', "at least one second"),
        ('takes = "-1m"', "not a length of time"),
        (f'takes = "{"9" * 400}d"', "between 0 and 366 days"),
        ("days = 367", "at most 366"),
        ("days = nan", "more than 0"),
        ('days = "7d"', "without quotes or a unit"),
        ('history = "hot"', 'neither "warm" nor "cold"'),
        ('start = "05/01/2026"', "Write one like 2026-01-05T00:00:10Z"),
        ("start = 03:00:00", "not a date and time"),
        ("start = 0001-01-01", "the year must be"),
        ('[assets.a]\narrives = "03:30"', 'write the cron "30 3 * * *"'),
        ('[assets.a]\narrives = "61 * * * *"', "assets.a.arrives: "),
        ('[assets.a]\ntimezone = "Europe/Berln"', "Europe/Berln"),
        ('[assets]\na = "@daily"', "assets.a: must be a table"),
        ('[[assets]]\nname = "a"', "assets: must be a table"),
        ("days = 7".encode("utf-16"), "is not UTF-8"),
        ("a = " + "[" * 5000, "nested too deeply"),
        (b"#" * 5_000_001, "larger than 5 MB"),
    ],
    ids=lambda each: repr(each[:30]),
)
def test_a_mistake_is_named(read, content, message):
    with pytest.raises(RiversDagsterError) as caught:
        read(content)
    assert message in str(caught.value)
    assert "scenario.toml" in str(caught.value)


def test_a_missing_file(tmp_path):
    with pytest.raises(RiversDagsterError, match="cannot be read: No such file"):
        read_scenario(tmp_path / "none.toml")
