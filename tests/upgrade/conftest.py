import os
import subprocess
import tarfile
from io import BytesIO
from pathlib import Path

import pytest

FIRST_RELEASE = "80cd822"


@pytest.fixture(scope="session")
def first_release(tmp_path_factory):
    """The source and docs of 0.1.0, from this repository's history."""
    command = ["git", "archive", FIRST_RELEASE, "README.md", "codemods", "docs", "rivers_dagster"]
    archive = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True)
    if archive.returncode and not os.environ.get("CI"):
        pytest.skip("needs a clone with its history")
    archive.check_returncode()
    folder = tmp_path_factory.mktemp("first_release")
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder
