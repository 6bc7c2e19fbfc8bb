"""The run settings that a Dagster project's dagster.yaml sets."""

import yaml

from rivers_dagster.engines.references import Reference
from rivers_dagster.instance_settings import FromEnvironment, read_run_settings, settings_files


def read_limits(reference: Reference) -> dict[str, object]:
    """From the nearest file that sets any, as `migrate` takes them."""
    for file in settings_files(reference.file or reference.root / reference.module):
        if settings := read_run_settings(yaml.safe_load(file.read_bytes())):
            return {
                name: list(map(list, each)) if isinstance(each, list) else each
                for name, each in settings.items()
                if not isinstance(each, FromEnvironment)
            }
    return {}
