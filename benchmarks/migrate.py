"""How `migrate` compares with libcst's stock runner, and how it grows with the size of a project.

    python -m benchmarks.migrate [FOLDER]

FOLDER is the project to time both tools on. Without it, a generated project of 15,000 lines is used.
Times are CPU seconds of the whole process and its children.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

_ASSET = '''

@dg.asset(
    group_name="group_{module}",
    deps=[{dep}],
    kinds={{"python"}},
    tags={{"layer": "clean"}},
    automation_condition=NIGHTLY,
    retry_policy=dg.RetryPolicy(max_retries=2, delay=30),
)
def table_{module}_{number}(context: dg.AssetExecutionContext, store: Store) -> dg.MaterializeResult:
    """Count the rows of one table."""
    rows = clean_{number}(store.read("table_{module}_{number}"))
    context.log.info(f"Read {{len(rows)}} rows")
    return dg.MaterializeResult(metadata={{"rows": dg.MetadataValue.int(len(rows))}})


def clean_{number}(rows: list[dict]) -> list[dict]:
    kept = []
    for row in rows:
        # A row without an id cannot be joined.
        if row.get("id") is None:
            continue
        values = {{name.lower(): value for name, value in row.items() if value != ""}}
        kept.append({{**values, "source": "table_{module}_{number}", "width": len(values)}})
    return sorted(kept, key=lambda row: row["id"])
'''
_SHARED = """import dagster as dg

NIGHTLY = dg.AutomationCondition.on_cron("0 3 * * *")


class Store(dg.ConfigurableResource):
    root: str

    def read(self, name: str) -> list[dict]:
        return [{"id": name}]
"""
_ASSETS_A_MODULE = 10


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def generate(folder: Path, lines: int) -> Path:
    package = folder / "warehouse"
    package.mkdir(parents=True)
    modules = [f"part_{number}" for number in range(lines // (_ASSET.count("\n") * _ASSETS_A_MODULE + 3) + 1)]
    for module, name in enumerate(modules):
        deps = [
            f'"table_{module - 1}_0"' if module else "",
            *(f"table_{module}_{n}" for n in range(_ASSETS_A_MODULE - 1)),
        ]
        assets = "".join(_ASSET.format(module=module, number=n, dep=dep) for n, dep in enumerate(deps))
        (package / f"{name}.py").write_text(
            f"import dagster as dg\n\nfrom warehouse.shared import NIGHTLY, Store\n{assets}"
        )
    listed = ", ".join(modules)
    (package / "__init__.py").touch()
    (package / "shared.py").write_text(_SHARED)
    (package / "definitions.py").write_text(
        f"import dagster as dg\n\nfrom warehouse import {listed}\nfrom warehouse.shared import Store\n\n"
        f"assets = dg.load_assets_from_modules([{listed}])\n"
        'defs = dg.Definitions(assets=assets, resources={"store": Store(root=".")})\n'
    )
    return folder


def cost(project: Path, *arguments: str) -> Cost:
    """Run a Python module on a fresh copy of the project."""
    with TemporaryDirectory() as scratch:
        copy = shutil.copytree(project, Path(scratch, project.name), ignore=shutil.ignore_patterns(".git"))
        Path(scratch, ".libcst.codemod.yaml").write_text("formatter: []\n")
        command = [sys.executable, "-m", *arguments, str(copy)]
        process = subprocess.Popen(command, cwd=scratch, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        originals = {path.relative_to(project): path.read_bytes() for path in project.rglob("*.py")}
        if process.returncode > 1 or all(
            (copy / name).read_bytes() == raw for name, raw in originals.items()
        ):
            raise SystemExit(f"{' '.join(arguments)} ended with {process.returncode}, or changed nothing.")
    return Cost(
        usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    )


def port(project: Path) -> Cost:
    return min(cost(project, "rivers_dagster", "migrate", "--write", "--allow-dirty") for _ in range(3))


def main() -> None:
    with TemporaryDirectory() as scratch:
        project = Path(sys.argv[1]).resolve() if sys.argv[1:] else generate(Path(scratch, "project"), 15_000)
        rename = [
            "rename.RenameCommand",
            "--old_name=dagster.asset",
            "--new_name=rivers.Asset",
            "--no-format",
        ]
        ours, stock = port(project).seconds, cost(project, "libcst.tool", "codemod", *rename).seconds
        print(f"A full port: {ours:.2f} s. libcst's RenameCommand for one symbol: {stock:.1f} s.")
        print(f"  {stock / ours:.1f}x less CPU time (target: at least 30x)")
        small, large = (port(generate(Path(scratch, str(lines)), lines)) for lines in (25_000, 250_000))
    print(f"25,000 lines: {small.seconds:.2f} s. 250,000 lines: {large.seconds:.2f} s.")
    print(f"  {large.seconds / small.seconds:.1f}x the time for 10x the code (target: at most 11x)")
    print(f"  {large.megabytes:.0f} MB at 250,000 lines (target: at most 500 MB)")


if __name__ == "__main__":
    main()
