"""Where the default IO manager keeps its files."""

import os
from pathlib import Path

from rivers_dagster.errors import RiversDagsterError


def storage_folder() -> Path:
    if folder := os.environ.get("RIVERS_DAGSTER_STORAGE"):
        return Path(folder)
    if not (home := os.environ.get("DAGSTER_HOME")):
        return Path(".rivers-dagster", "storage").absolute()
    settings = Path(home, "dagster.yaml").expanduser()
    if settings.is_file() and b"\nlocal_artifact_storage" in b"\n" + settings.read_bytes():
        raise RiversDagsterError(
            f"{settings} moves Dagster's stored values with `local_artifact_storage`. "
            "Set RIVERS_DAGSTER_STORAGE to the `storage` folder under its `base_dir`."
        )
    return settings.with_name("storage")
