import sys
from types import ModuleType

import pytest


@pytest.fixture
def load(monkeypatch):
    def run(text):
        module = ModuleType("pipeline")
        monkeypatch.setitem(sys.modules, "pipeline", module)
        exec(text, vars(module))
        return module

    return run
