import pytest

from rivers_dagster.rivers_internals.recorder import record_from_now_on
from tests.launch import launching

record_from_now_on()


@pytest.fixture(params=["rivers", "dagster"])
def launch(request):
    """Launch a rivers repository with a document, on each engine in turn."""
    return getattr(launching, f"on_{request.param}")
