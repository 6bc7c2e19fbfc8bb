import shutil
from pathlib import Path

from tests.commands import migrate


def test_the_port_of_every_keyword_is_the_same(tmp_path):
    (tmp_path / "project").mkdir()
    shutil.copy(Path(__file__).with_name("every_keyword.py"), tmp_path / "project" / "definitions.py")
    report = migrate(tmp_path / "project", "--verify")
    assert {each["status"] for each in report["definitions"]} == {"compat"}
    assert [each["message"] for each in report["findings"] if each["severity"] == "error"] == []
    assert report["verified"][0]["compared"]["assets"] == 13
