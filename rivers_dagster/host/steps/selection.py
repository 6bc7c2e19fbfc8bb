"""The run tags that choose a run's checks, and the assets that it holds only for their checks."""

import json
from collections.abc import Iterable, Mapping

CHECKS_TAG = "rivers-dagster/checks"
SKIPPED_ASSETS_TAG = "rivers-dagster/checks-only"


def check_tags(
    checks: Iterable[tuple[str, str]] | None, assets_to_skip: Iterable[str] = ()
) -> dict[str, str]:
    """`checks` are by asset key and name. With None, a run has those of its job, or else all."""
    tags = {} if checks is None else {CHECKS_TAG: json.dumps(sorted(f"{key}:{name}" for key, name in checks))}
    return tags | ({SKIPPED_ASSETS_TAG: json.dumps(skipped)} if (skipped := sorted(assets_to_skip)) else {})


def chosen_checks(tags: Mapping[str, str]) -> frozenset[str] | None:
    """Each as `asset:name`. None if the tags choose none."""
    return frozenset(json.loads(tags[CHECKS_TAG])) if CHECKS_TAG in tags else None


def skipped_assets(tags: Mapping[str, str]) -> frozenset[str]:
    return frozenset(json.loads(tags.get(SKIPPED_ASSETS_TAG, "[]")))
