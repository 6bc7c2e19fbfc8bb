"""The run settings that a Dagster project's dagster.yaml sets."""

import os
from pathlib import Path

import yaml

from rivers_dagster.engines.references import Reference
from rivers_dagster.instance_settings import FromEnvironment, read_run_settings

_TOP_MARKS = (".git", "pyproject.toml", "setup.py")


def read_limits(reference: Reference) -> dict[str, object]:
    """From the nearest file that sets any, as `migrate` takes them."""
    above = list((reference.file or reference.root / "_").absolute().parents)
    top = next((each for each in above if any((each / mark).exists() for mark in _TOP_MARKS)), above[0])
    files = [folder / "dagster.yaml" for folder in above[: above.index(top) + 1]]
    files += sorted(top.glob("*/dagster.yaml"))
    files += [Path(home, "dagster.yaml").expanduser()] if (home := os.environ.get("DAGSTER_HOME")) else []
    for file in filter(Path.is_file, files):
        if settings := read_run_settings(yaml.safe_load(file.read_bytes())):
            return {
                name: list(map(list, each)) if isinstance(each, list) else each
                for name, each in settings.items()
                if not isinstance(each, FromEnvironment)
            }
    return {}
