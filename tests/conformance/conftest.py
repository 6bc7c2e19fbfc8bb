import os

import pytest

from tests.conformance.harness.suite import Suite

collect_ignore = ["cases"]
_CPU = pytest.StashKey()


@pytest.fixture(scope="session")
def shared_suite(request, tmp_path_factory):
    cache = None if os.environ.get("CI") else getattr(request.config, "cache", None)
    with Suite(tmp_path_factory.mktemp("conformance"), cache) as suite:
        request.config.stash[_CPU] = suite.cpu
        yield suite


def pytest_terminal_summary(terminalreporter, config):
    if cpu := config.stash.get(_CPU, None):
        most = ", ".join(f"{case} {route} {seconds:.1f}" for (case, route), seconds in cpu.most_common(6))
        terminalreporter.line(f"The conformance cases used {cpu.total():.0f} s of CPU. The most: {most}")


@pytest.fixture(scope="module")
def suite(request, shared_suite):
    """Starts on all of the file's selected tests, so that their waits overlap."""
    for item in request.session.items:
        if item.path == request.path and "route" in item.fixturenames:
            shared_suite.schedule(item.callspec.params["case"], item.callspec.params["route"])
    return shared_suite
