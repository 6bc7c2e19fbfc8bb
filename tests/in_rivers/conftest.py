import pytest


@pytest.fixture(autouse=True)
def dagster_home(tmp_path, monkeypatch):
    """A Dagster home of the test's own, so that the default IO manager writes nowhere else."""
    home = tmp_path / "dagster-home"
    home.mkdir()
    (home / "dagster.yaml").write_text("telemetry:\n  enabled: false\n")
    monkeypatch.setenv("DAGSTER_HOME", str(home))
    return home
