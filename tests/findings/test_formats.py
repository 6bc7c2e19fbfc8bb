import json
from datetime import UTC, datetime

import pytest

from rivers_dagster.findings import Definition, Location, Report, Rule, Severity, Status
from rivers_dagster.findings.formats import Format, render

LATE = Rule("late", Severity.ERROR, "Runs late.")
NOTE = Rule("note", Severity.INFO, "Worth knowing.")
HOSTILE = 'a"<b>\x1b[2J\n::error::[x](1) {0} 100% é'


def test_text_gives_place_severity_rule_and_message():
    report = Report([LATE.finding("b runs late.\nMove it.", Location("x.py", 3), "b"), NOTE.finding("Fine.")])
    assert (
        render(report, Format.TEXT)
        == "x.py:3  error  late\n  b runs late.\n  Move it.\n\ninfo  note\n  Fine.\n"
    )


def test_json_has_the_documented_shape():
    report = Report(
        [LATE.finding("m", Location("x.py", 3), "b")],
        [Definition("b", "asset", "x.py", 3, Status.NATIVE)],
        {"dagster": {"b": [datetime(2026, 1, 5, 3, 30, 10, tzinfo=UTC)]}},
    )
    assert json.loads(render(report, Format.JSON)) == {
        "findings": [
            {"rule": "late", "severity": "error", "message": "m", "asset": "b", "file": "x.py", "line": 3}
        ],
        "definitions": [{"name": "b", "kind": "asset", "file": "x.py", "line": 3, "status": "native"}],
        "requests": {"dagster": {"b": ["2026-01-05T03:30:10Z"]}},
    }


def test_only_an_error_fails_a_report():
    assert Report([NOTE.finding("m"), LATE.finding("m")]).has_errors
    assert not Report([NOTE.finding("m")]).has_errors


def test_text_spells_out_control_characters():
    text = render(Report([LATE.finding(HOSTILE, asset="a\nb")]), Format.TEXT)
    assert text == 'a\\nb  error  late\n  a"<b>\\x1b[2J\n  ::error::[x](1) {0} 100% é\n'


def test_an_annotation_stays_one_command():
    text = render(Report([NOTE.finding(HOSTILE, Location("a,b:c.py", 2))]), Format.GITHUB)
    assert text == (
        '::notice file=a%2Cb%3Ac.py,line=2,title=note::a"<b>\\x1b[2J%0A::error::[x](1) {0} 100%25 é\n'
    )


def test_sarif_escapes_links_and_paths():
    document = json.loads(
        render(Report([LATE.finding("[x](1) {0}", Location("my dir/x.py", 2))]), Format.SARIF)
    )
    (run,) = document["runs"]
    (result,) = run["results"]
    assert run["tool"]["driver"]["rules"] == [{"id": "late"}]
    assert result["message"]["text"] == "\\[x\\](1) {{0}}"
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20dir/x.py"},
        "region": {"startLine": 2, "startColumn": 1},
    }


@pytest.mark.parametrize(("output", "shown"), [("text", b"\\udcff.py"), ("sarif", b"%FF.py")])
def test_a_file_name_that_is_not_utf8_can_be_printed(output, shown):
    assert shown in render(Report([LATE.finding("m", Location("\udcff.py", 1))]), Format(output)).encode()
