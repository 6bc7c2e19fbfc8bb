"""The parts of an outcome that both engines' runners write alike."""

from collections.abc import Mapping

from rivers_dagster.verification.values import UNREADABLE, plain

ADDED = "added partitions"
NOT_LAUNCHED = "The run was not launched."
_OWN_ENTRIES = ("check/", "rivers-dagster/", "rivers/")


def metadata_of(entries: Mapping[str, object]) -> dict[str, object]:
    return {
        str(name): value if value is UNREADABLE else plain(value)
        for name, value in entries.items()
        if not name.startswith(_OWN_ENTRIES)
    }


def check_of(passed: bool, severity: str, description: str | None, metadata: Mapping[str, object]) -> object:
    return {
        "passed": passed,
        "severity": severity,
        "description": description,
        "metadata": metadata_of(metadata),
    }
