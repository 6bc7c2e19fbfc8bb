"""Skipping a test whose library is not installed."""

import os
from importlib.util import find_spec

import pytest


def skip_without(*packages):
    """In CI a missing package is a failure. None is imported, as some are slow."""
    for package in packages:
        if find_spec(package) is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{package} is not installed.")
