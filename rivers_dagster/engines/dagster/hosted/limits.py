"""The run settings of the `dagster.yaml` that Dagster's commands would read."""

import os
from pathlib import Path
from typing import Any

import yaml

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.runs.settings import RunSettings, TagLimit, number_in_environment
from rivers_dagster.instance_settings import FromEnvironment, read_run_settings


def run_settings() -> RunSettings:
    """From `$DAGSTER_HOME` or, as for `dagster dev` without one, from the working folder."""
    file = Path(os.environ.get("DAGSTER_HOME") or ".", "dagster.yaml").expanduser()
    try:
        document = yaml.safe_load(file.read_bytes()) if file.is_file() else None
    except yaml.YAMLError as error:
        raise RiversDagsterError(f"{file} is not valid YAML.\n{error}") from None
    settings: dict[str, Any] = read_run_settings(document)
    for name, value in settings.items():
        if isinstance(value, FromEnvironment):
            settings[name] = number_in_environment(value.name)
        elif isinstance(value, list):
            settings[name] = [TagLimit(*each) for each in value]
    return RunSettings(**settings)
