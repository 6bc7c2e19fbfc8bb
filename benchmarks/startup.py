"""Each command's `--help` against `import dagster`, by the clock: `python -m benchmarks.startup`."""

import subprocess
import sys
from functools import partial
from timeit import repeat

from rivers_dagster.cli.app import app


def seconds(*arguments: str) -> float:
    run = partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)
    return min(repeat(run, number=1, repeat=5))


def main() -> None:
    dagster = seconds("-c", "import dagster")
    print(f"import dagster: {dagster:.3f} s. Target for --help: under 0.25x.")
    for name in app.commands:
        ours = seconds("-m", "rivers_dagster", name, "--help")
        print(f"  {name:12} {ours:.3f} s  {ours / dagster:.2f}x")


if __name__ == "__main__":
    main()
