from functools import partial

import pytest

from tests.codemods.to_rivers.engines import Pair


@pytest.fixture
def pair(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DAGSTER_HOME", raising=False)
    return partial(Pair, tmp_path)
