import dagster as dg
import pytest


@pytest.fixture
def instance(tmp_path):
    """An instance on disk, which other processes can open."""
    home = tmp_path / "dagster"
    home.mkdir()
    with dg.instance_for_test({"telemetry": {"enabled": False}}, temp_dir=str(home)) as opened:
        yield opened
