"""Port each project in a folder of checkouts, print its statuses, and check the output.

    python -m benchmarks.corpus CHECKOUTS [--list FILE]

FILE is a table, separated by tabs, with the columns `repo` (owner/name, or name) and `folder` (the paths to
port inside the checkout, with commas between them). Without it, each whole checkout is ported. Nothing is
fetched, installed or imported, and no checkout is changed.
"""

import argparse
import ast
import csv
import json
import re
import shutil
import subprocess
import sys
import tokenize
from collections import Counter
from collections.abc import Iterator
from importlib.util import decode_source
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ruff.__main__ import find_ruff_bin

from rivers_codemods.index.module import parse
from rivers_dagster.findings import Status

_NAME_RULES = ["--isolated", "--target-version=py314", "--select=F401,F811,F821,F822,F823,F841"]
_PORTED = (Status.NATIVE, Status.COMPAT)


class Result(NamedTuple):
    definitions: list[dict]
    needs_dagster: bool
    report_lines: int
    problems: list[str]


def migrate(*arguments: str | Path) -> str:
    command = [sys.executable, "-m", "rivers_dagster", "migrate", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode > 1 or "Traceback" in done.stderr:
        raise RuntimeError(done.stderr.strip().splitlines()[-1])
    return done.stdout


def ruff(root: Path, files: list[Path], *arguments: str) -> str:
    command = [find_ruff_bin(), *arguments, "--no-cache", "--force-exclude", *files]
    return subprocess.run(command, cwd=root, capture_output=True, text=True).stdout


def lint_problems(root: Path, files: list[Path], has_settings: bool) -> set[tuple[str, str]]:
    """Undefined and unused names, and all that the project's own ruff settings object to."""

    def found(*options: str) -> Iterator[tuple[str, dict]]:
        for each in json.loads(
            ruff(root, files, "check", "--no-fix", "--output-format=json", *options) or "[]"
        ):
            yield str(Path(each["filename"]).relative_to(root)), each

    problems = {(file, re.sub(r" from line \d+", "", each["message"])) for file, each in found(*_NAME_RULES)}
    if has_settings:
        problems |= {(file, f"fails {each['code']}") for file, each in found()}
        changed = re.findall(r"^--- (\S+)$", ruff(root, files, "format", "--diff"), re.MULTILINE)
        problems |= {(file, "is not formatted") for file in changed}
    return problems


def comments(raw: bytes) -> Counter[str]:
    tokens = tokenize.tokenize(BytesIO(raw).readline)
    return Counter(token.string.strip() for token in tokens if token.type == tokenize.COMMENT)


def statements(raw: bytes) -> Iterator[tuple[str, bytes]]:
    """The meaning and the bytes of each simple statement."""
    lines = raw.splitlines(keepends=True)
    tree = parse(decode_source(raw))
    for node in ast.walk(tree):
        is_simple = isinstance(node, ast.stmt) and not hasattr(node, "body")
        if is_simple and not isinstance(node, ast.Match | ast.Import | ast.ImportFrom):
            text = b"".join(lines[node.lineno - 1 : node.end_lineno]).rstrip()
            shares_line = text[: node.col_offset].strip()  # as in `def f(x): ...`
            yield ast.dump(node), text[node.col_offset :] if shares_line else text


def file_problems(before: bytes, after: bytes) -> Iterator[str]:
    try:
        ported = set(statements(after))
    except SyntaxError as error:
        yield f"does not parse: {error}"
        return
    originals = set(statements(before))
    meanings = {meaning for meaning, _ in originals}
    for meaning, text in ported - originals:
        if meaning in meanings:
            yield f"a statement with no edit has other bytes: {text[:80]!r}"
    for comment in comments(before) - comments(after):
        yield f"lost the comment {comment!r}"
    traits = [
        (b"\r\n" in raw, raw.startswith(b"\xef\xbb\xbf"), raw.endswith(b"\n")) for raw in (before, after)
    ]
    if traits[0] != traits[1]:
        yield "its line endings, BOM or final newline changed"


def check(checkout: Path, folders: list[str]) -> Result:
    with TemporaryDirectory() as scratch:
        copy = Path(scratch).resolve() / checkout.name
        shutil.copytree(checkout, copy, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        paths = [copy / folder for folder in folders]
        report_lines = len(migrate(*paths).splitlines())
        report = json.loads(migrate(*paths, "--write", "--format=json"))
        again = json.loads(migrate(*paths, "--format=json"))["changed"]
        problems = [f"a second run changes {Path(file).relative_to(copy)}" for file in again]
        changed = [Path(file).relative_to(copy) for file in report["changed"]]
        sources = [file for file in changed if file.suffix == ".py" and (checkout / file).exists()]
        for file in (each for each in sources if each.name != "setup.py"):
            before, after = ((root / file).read_bytes() for root in (checkout, copy))
            problems += (f"{file}: {each}" for each in file_problems(before, after))
        for has_settings in (False, True):
            if files := [file for file in sources if _has_ruff_settings(checkout, file) == has_settings]:
                old, new = (lint_problems(root, files, has_settings) for root in (checkout, copy))
                problems += (f"{file}: {message}" for file, message in sorted(new - old))
    problems += (each["message"] for each in report["findings"] if each["rule"] == "port-reverted")
    is_left = any(each["status"] not in _PORTED for each in report["definitions"])
    return Result(report["definitions"], is_left or bool(report["still_importing"]), report_lines, problems)


def _has_ruff_settings(checkout: Path, file: Path) -> bool:
    settings = (
        checkout / folder / name for folder in file.parents for name in ("ruff.toml", "pyproject.toml")
    )
    return any(
        one.is_file() and (one.stem == "ruff" or b"[tool.ruff" in one.read_bytes()) for one in settings
    )


def projects(checkouts: Path, listing: Path | None) -> dict[str, list[str]]:
    if listing is None:
        return {path.name: ["."] for path in sorted(checkouts.iterdir()) if path.is_dir()}
    rows = csv.DictReader(listing.read_text("utf-8-sig").splitlines(), delimiter="\t")
    return {row["repo"].rpartition("/")[2]: row["folder"].split(",") for row in rows}


def share(definitions: list[dict], of_assets: bool) -> str:
    rows = [each for each in definitions if (each["kind"] == "asset") == of_assets]
    ported = sum(each["status"] in _PORTED for each in rows)
    return f"{ported:>5} of {len(rows):<5}{ported / (len(rows) or 1):>7.1%}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("--list", type=Path)
    options = parser.parse_args()
    print(f"{'':<36}{'assets ported':>21}{'other definitions':>23}  needs Dagster  report lines")
    results, failures = [], []
    for name, folders in projects(options.checkouts.resolve(), options.list).items():
        try:
            result = check(options.checkouts.resolve() / name, folders)
        except RuntimeError as error:
            result = Result([], True, 0, [f"could not be ported: {error}"])
        shares = "  ".join(share(result.definitions, of_assets) for of_assets in (True, False))
        print(
            f"{name:<36}{shares}{'yes' if result.needs_dagster else 'no':>15}{result.report_lines:>14}",
            flush=True,
        )
        results.append(result)
        failures += (f"{name}: {problem}" for problem in result.problems)
    every = [each for result in results for each in result.definitions]
    needing = f"{sum(result.needs_dagster for result in results)} of {len(results)}"
    longest = max((result.report_lines for result in results), default=0)
    print(f"{'all':<36}{share(every, True)}  {share(every, False)}{needing:>15}{longest:>14}\n")
    print(*failures, f"{len(failures)} problems in the output (target: 0)", sep="\n")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
