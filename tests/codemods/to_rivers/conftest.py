from functools import partial

import pytest

from tests.codemods.to_rivers.engines import Pair


@pytest.fixture
def pair(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DAGSTER_HOME", raising=False)
    return partial(Pair, tmp_path)


@pytest.fixture
def same(pair, monkeypatch):
    """Ports all of a module, compares these runs on both engines, and gives the last one's records."""
    monkeypatch.setenv("TOKEN", "tok")
    monkeypatch.setenv("PORT", "12")

    def compare(source, *runs):
        project = pair(source.replace("SERIAL", "executor=dg.in_process_executor"))
        assert project.bridged == set()
        return project.assert_same(*runs)[1]

    return compare
