"""The data version that Dagster gives an asset with a code version, if its function gives none."""

from collections.abc import Sequence
from hashlib import sha256

from rivers_dagster.host.instance import Host

_UNVERSIONED = "INITIAL"


def derived_data_version(host: Host, run_id: str, code_version: str, deps: Sequence[str]) -> str | None:
    """The same again while the code version and the deps' data versions are.

    None, for a new version, below a dep that is partitioned, or whose event from this run is not yet stored.
    """
    in_run, versions = host.in_run(run_id, deps), []
    for key in sorted(deps, key=lambda key: str(key.split("/"))):
        record = host.storage.get_asset_record(key)
        if host.catalog.nodes[key].partitions or (
            key in in_run and not (record and record.last_run_id == run_id)
        ):
            return None
        versions.append((record and record.last_data_version) or _UNVERSIONED)
    return sha256("".join([code_version, *versions]).encode()).hexdigest()
