"""The CPU time and memory of loading one ported multi-asset, as the number of its outputs grows."""

import resource
import time
from collections.abc import Iterator

import rivers as rs

from rivers_dagster import compat

SIZES = 150, 1_500, 15_000


def repository(size: int) -> rs.CodeRepository:
    """Shaped like a dbt project: each output has a check, and two others above it."""
    keys = [f"marts/model_{number}" for number in range(size)]
    specs = [
        compat.Spec(key, deps={keys[number - 1], keys[number // 2]} if number else ())
        for number, key in enumerate(keys)
    ]

    @compat.step(can_subset=True, check_specs=[compat.CheckSpec("not_null", asset=key) for key in keys])
    def models() -> Iterator[rs.Materialization]:
        yield from ()

    return compat.repository(assets=[rs.Asset.from_multi(models, compat.outputs(specs), name="models")])


if __name__ == "__main__":
    repository(2)
    for size in SIZES:
        started = time.process_time()
        repository(size)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        print(f"{size:>6,} outputs: {time.process_time() - started:5.2f} s, {peak} MB at the peak")
