import pytest


@pytest.fixture(autouse=True)
def _host_in_utc(monkeypatch):
    """A translation follows the clock of the machine that lowers it, and the harness runs rivers in UTC."""
    monkeypatch.setenv("TZ", "UTC")
