"""Skipping a test whose library is not installed, or too old."""

import os
import runpy
from importlib.metadata import version
from importlib.util import find_spec

import pytest

IS_DAGSTER_1_12 = version("dagster").startswith("1.12.")


def skip_without(*packages):
    """In CI a missing package is a failure. A name in capitals is an environment variable."""
    for package in packages:
        if not (os.environ.get(package) if package.isupper() else find_spec(package)):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{package} is not installed.")


def use_packaged_sling():
    """Without this variable, importing `sling` downloads its binary. Its makers' older wheels hold one."""
    for spec in filter(None, map(find_spec, ("sling_linux_amd64", "sling_linux_arm64", "sling_mac_arm64"))):
        os.environ.setdefault("SLING_BINARY", runpy.run_path(spec.origin)["SLING_BIN"])
