"""A migration's definitions as tables of text."""

from collections import Counter
from collections.abc import Sequence

from rivers_dagster.findings import Definition, Status
from rivers_dagster.findings.formats import printable


def listing(definitions: Sequence[Definition]) -> str:
    rows = [[f"{each.file}:{each.line}", each.status, each.kind, each.name] for each in definitions]
    return _table(rows, numbers_from=4)


def totals(definitions: Sequence[Definition]) -> str:
    counts = Counter((each.kind, each.status) for each in definitions)
    kinds = sorted({kind for kind, _ in counts})
    rows = [[kind, *(f"{counts[kind, status]:,}" for status in Status)] for kind in kinds]
    return _table([["", *Status], *rows], numbers_from=1) if rows else ""


def counted(number: int, plural: str) -> str:
    return f"{number:,} {plural.removesuffix('s') if number == 1 else plural}"


def _table(rows: Sequence[Sequence[str]], numbers_from: int) -> str:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligns = [str.ljust if column < numbers_from else str.rjust for column in range(len(widths))]
    lines = (
        "  ".join(align(cell, width) for cell, width, align in zip(row, widths, aligns, strict=True))
        for row in cells
    )
    return "".join(f"{line.rstrip()}\n" for line in lines)
