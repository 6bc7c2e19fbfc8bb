import socket
import sys
from types import SimpleNamespace

import pytest

from tests.compat.integrations.twins import Calls, Twins


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    """No SDK finds real credentials, or reaches beyond this machine."""
    monkeypatch.chdir(tmp_path)
    for name in ("DAGSTER_HOME", "AWS_PROFILE", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_PROJECT"):
        monkeypatch.delenv(name, raising=False)
    settings = {
        "HOME": str(tmp_path),
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "from-environment",
        "AWS_SECRET_ACCESS_KEY": "made-up",
        "NO_GCE_CHECK": "True",
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
        "SECRET": "from-a-variable",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    look_up = socket.getaddrinfo

    def only_loopback(host, *arguments, **options):
        if host not in ("127.0.0.1", "localhost"):
            pytest.fail(f"An SDK tried to reach {host}")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)


@pytest.fixture
def twins(tmp_path):
    return lambda source, bridged=(): Twins(tmp_path, source, bridged)


class Builder(Calls):
    def config(self, name, value):
        self.append([name, value])
        return self

    def getOrCreate(self):
        self.append("session")
        return SimpleNamespace(sparkContext="its context")


_BUILDER = Builder()


@pytest.fixture
def spark(monkeypatch):
    """Stands for pyspark, which is too large to install for this."""
    monkeypatch.setitem(
        sys.modules,
        "pyspark.sql",
        SimpleNamespace(SparkSession=SimpleNamespace(builder=_BUILDER), DataFrame=list),
    )
    _BUILDER.take()
    return _BUILDER
