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
import subprocess
import sys
import tokenize
from collections import Counter
from collections.abc import Iterator
from importlib.util import decode_source
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from rivers_codemods.files.tree import top_folder
from rivers_codemods.index.module import parse
from rivers_dagster.findings import Status

_TARGETS = {"asset": 80, "condition": 97}
_NAME_RULES = "F401,F811,F821,F822,F823,F841"


def migrate(*arguments: str | Path) -> dict:
    command = [sys.executable, "-m", "rivers_dagster", "migrate", "--format", "json", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode > 1 or "Traceback" in done.stderr:
        raise RuntimeError(done.stderr.strip().splitlines()[-1])
    return json.loads(done.stdout)


def name_problems(files: list[Path], root: Path) -> Counter[tuple[str, str]]:
    command = [
        sys.executable,
        "-m",
        "ruff",
        "check",
        "--isolated",
        "--target-version=py313",
        "--no-cache",
        "--output-format=json",
    ]
    found = subprocess.run(
        [*command, f"--select={_NAME_RULES}", *files], capture_output=True, text=True
    ).stdout
    return Counter(
        (str(Path(each["filename"]).relative_to(root)), re.sub(r" from line \d+", "", each["message"]))
        for each in json.loads(found)
    )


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


def check(paths: list[Path]) -> tuple[list[dict], list[str]]:
    """The definitions, and what is wrong with the port."""
    top = top_folder(paths)
    with TemporaryDirectory() as scratch:
        # The copy keeps the folder's name, by which a package imports itself.
        out = Path(scratch).resolve() / top.name
        report = migrate(*paths, "--out", out)
        problems = [f"a second run changes {Path(file).relative_to(out)}" for file in migrate(out)["changed"]]
        changed = [Path(file).relative_to(top) for file in report["changed"]]
        for file in (path.relative_to(out) for path in out.rglob("*") if path.is_file()):
            if file not in changed and (out / file).read_bytes() != (top / file).read_bytes():
                problems.append(f"{file} changed without being listed")
        sources = [file for file in changed if file.suffix == ".py" and (top / file).exists()]
        for file in sources:
            problems += (
                f"{file}: {each}"
                for each in file_problems(*((root / file).read_bytes() for root in (top, out)))
            )
        if sources:
            before, after = (name_problems([root / file for file in sources], root) for root in (top, out))
            problems += (f"{file}: {message}" for file, message in after - before)
    reported = {finding["file"] for finding in report["findings"]}
    problems += (
        f"{each['file']}:{each['line']} is manual, and its file has no finding"
        for each in report["definitions"]
        if each["status"] == Status.MANUAL and each["file"] not in reported
    )
    problems += (each["message"] for each in report["findings"] if each["rule"] == "port-reverted")
    return [each for each in report["definitions"] if each["file"].endswith(".py")], problems


def projects(checkouts: Path, listing: Path | None) -> dict[str, list[Path]]:
    if listing is None:
        return {path.name: [path] for path in sorted(checkouts.iterdir()) if path.is_dir()}
    rows = csv.DictReader(listing.read_text("utf-8-sig").splitlines(), delimiter="\t")
    folders = {row["repo"].rpartition("/")[2]: row["folder"].split(",") for row in rows}
    return {name: [checkouts / name / folder for folder in folders[name]] for name in folders}


def row(name: str, counts: Counter[tuple[str, str]]) -> str:
    groups = ("".join(f"{counts[kind, status]:>8}" for status in Status) for kind in (*_TARGETS, "other"))
    return f"{name:<28}{' |'.join(groups)}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("--list", type=Path)
    options = parser.parse_args()
    print(" " * 28 + " |".join(f"{kind}s".rjust(32) for kind in (*_TARGETS, "other")))
    print(" " * 28 + " |".join(["".join(status.rjust(8) for status in Status)] * 3))
    total: Counter[tuple[str, str]] = Counter()
    failures = []
    for name, paths in projects(options.checkouts.resolve(), options.list).items():
        try:
            definitions, problems = check(paths)
        except RuntimeError as error:
            definitions, problems = [], [f"could not be ported: {error}"]
        counts = Counter(
            (each["kind"] if each["kind"] in _TARGETS else "other", each["status"]) for each in definitions
        )
        print(row(name, counts), flush=True)
        total += counts
        failures += (f"{name}: {problem}" for problem in problems)
    print(row("all", total), end="\n\n")
    for kind, target in _TARGETS.items():
        ported, every = (
            total[kind, Status.NATIVE] + total[kind, Status.COMPAT],
            sum(total[kind, each] for each in Status),
        )
        print(
            f"Native or compat: {ported} of {every} {kind}s, {ported / (every or 1):.1%} (target: {target}%)"
        )
    print(*failures, f"{len(failures)} problems in the output (target: 0)", sep="\n")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
