"""The data version that Dagster gives an asset with a code version, if its function gives none."""

from collections.abc import Mapping, Sequence
from hashlib import sha256

from rivers_dagster.host.history import fresh_events
from rivers_dagster.host.instance import Host
from rivers_dagster.host.partitions.definitions import rivers_key

_UNVERSIONED = "INITIAL"
_MANY_PARTITIONS = 100
"""From this many, Dagster takes a dep's latest version in the place of each partition's."""


def derived_data_version(
    host: Host,
    run_id: str,
    partitions: Sequence[str],
    code_version: str,
    deps: Mapping[str, Sequence[str] | None],
) -> str | None:
    """The same again while the code version and the deps' data versions are.

    `partitions` are the step's own, and `deps` has those that it reads of each partitioned dep.
    The result is None, for a new version, if a dep has got a random one in this run.
    """
    in_run, versions = host.in_run(run_id, deps), []

    def version_of(key: str, partition: str | None, is_new: bool) -> str | None:
        """Empty if it has none."""
        fresh = fresh_events.of_asset(host, run_id, key)
        noted = fresh.get(partition) if partition else next(reversed(fresh.values()), None)
        if noted and noted.data_version:
            return noted.data_version
        definition = host.catalog.nodes[key].partitions
        if partition and definition:
            event = host.storage.get_latest_materialization(key, str(rivers_key(definition, partition)))
            run, version = (event.run_id, event.data_version) if event else (None, None)
        else:
            record = host.storage.get_asset_record(key)
            run, version = (record.last_run_id, record.last_data_version) if record else (None, None)
        return None if is_new and run != run_id else version or ""

    for key in sorted(deps, key=lambda key: str(key.split("/"))):
        read = deps[key]
        if read is None or len(read) >= _MANY_PARTITIONS:
            found = [version_of(key, None, key in in_run)]
        else:
            found = [version_of(key, each, key in in_run and each in partitions) for each in sorted(read)]
        if None in found:
            return None
        joined = "".join(map(str, found))
        is_hashed = read is not None and len(read) < _MANY_PARTITIONS and (joined or host.data_version(key))
        versions.append(_digest(joined) if is_hashed else joined or _UNVERSIONED)
    return _digest("".join([code_version, *versions]))


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()
