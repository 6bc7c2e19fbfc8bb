"""Partitions definitions. The port keeps rivers' key formats, and still lists the open window."""

import ast
import re
from datetime import datetime, timedelta
from typing import NamedTuple

from rivers_codemods.edits import literal
from rivers_codemods.to_dagster.calls import Call, entries_of, text_of, written_text, written_texts
from rivers_codemods.to_dagster.porter import Porter, Rewrite, dg
from rivers_codemods.to_dagster.rules.schedules import port_cron
from rivers_dagster.cron import CronError, rewrite
from rivers_dagster.engine import Engine


class _Grid(NamedTuple):
    name: str
    fmt: str
    """rivers' default."""
    cron: str | None = None
    length: timedelta | None = None


_CLASS = "rivers.PartitionsDefinition"
_LISTED = {
    "static_": ("StaticPartitionsDefinition", "keys", "partition_keys"),
    "multi": ("MultiPartitionsDefinition", "dimensions", "partitions_defs"),
}
_REFUSED = re.compile(r"\.\.\.|[\a\b\f\n\r\t\v\0]")
_REFUSED_IN_DIMENSION = re.compile(rf"{_REFUSED.pattern}|[\[\]]")
_REGULAR_SECONDS = (
    *(60 * minutes for minutes in range(1, 60) if 60 % minutes == 0),
    *(3600 * hours for hours in (1, 2, 3, 4, 6, 8, 12, 24, 7 * 24)),
)
_WINDOWS = {
    "daily": _Grid("DailyPartitionsDefinition", "%Y-%m-%d", "0 0 * * *", timedelta(days=1)),
    "hourly": _Grid("HourlyPartitionsDefinition", "%Y-%m-%dT%H:00", "0 * * * *", timedelta(hours=1)),
    "time_window": _Grid("TimeWindowPartitionsDefinition", "%Y-%m-%dT%H:%M:%S"),
}


def run(porter: Porter) -> None:
    for method, (name, parameter, new_parameter) in _LISTED.items():
        for reference in porter.take(f"{_CLASS}.{method}"):
            with Call(porter, reference, (parameter,), kept=1) as call:
                listed = call.get("dimensions")
                if isinstance(listed, ast.Dict) and len(listed.keys) != 2:
                    porter.leave(call.node, "Dagster takes exactly two dimensions.")
                elif obstacle := _obstacle(call, listed or call.get("keys")):
                    porter.leave(call.node, obstacle)
                else:
                    call.become(*dg(name))
                    call.rename(parameter, new_parameter)
    for reference in porter.take(f"{_CLASS}.dynamic"):
        with Call(porter, reference, ("name",)) as call:
            call.become(*dg("DynamicPartitionsDefinition"))
    for method, grid in _WINDOWS.items():
        between = () if grid.cron else ("cron_schedule", "interval_seconds")
        for reference in porter.take(f"{_CLASS}.{method}"):
            with Call(porter, reference, ("start", *between, "end", "fmt"), kept=1) as call:
                _windows(call, grid)
    for reference in porter.take(_CLASS):
        porter.replace(reference, *dg("PartitionsDefinition"))


def _obstacle(call: Call, listed: ast.expr | None) -> str | None:
    """Why Dagster would refuse the literal keys or dimensions, if it would."""
    porter, is_multi = call.porter, call.has("dimensions")
    parts = list(entries_of(porter, listed).values()) if listed and is_multi else [call.node]
    made = [each for part in parts for each in porter.index.values(part) if isinstance(each, ast.Call)]
    if (
        sum(porter.callee(each) in {f"{_CLASS}.{name}" for name in _WINDOWS} for each in made)
        == len(parts)
        > 1
    ):
        return "Dagster takes only one dimension of time."
    given = (value for each in made for value in (*each.args, *(one.value for one in each.keywords)))
    keys = (
        key for value in given for each in porter.index.values(value) for key in written_texts(each) or ()
    )
    refused = next(filter((_REFUSED_IN_DIMENSION if is_multi else _REFUSED).search, keys), None)
    return refused and f"Dagster refuses the partition key {refused!r}."


def _number(porter: Porter, expression: ast.expr) -> float:
    """The value of a literal number or product. 0 for anything else."""
    match porter.index.values(expression):
        case [ast.Constant(value=int() | float() as number)]:
            return number
        case [ast.BinOp(left=left, op=ast.Mult(), right=right)]:
            is_written = all(isinstance(each, ast.Constant | ast.BinOp) for each in (left, right))
            return _number(porter, left) * _number(porter, right) if is_written else 0
    return 0


def _has_cron(call: Call) -> bool:
    """Whether a Dagster cron can express these windows."""
    if interval := call.get("interval_seconds"):
        return _number(call.porter, interval) in _REGULAR_SECONDS
    try:
        return bool(
            rewrite(
                text_of(call.porter, call.get("cron_schedule")) or "0 0 * * *", Engine.RIVERS, Engine.DAGSTER
            )
        )
    except CronError:
        return False


def _windows(call: Call, grid: _Grid) -> None:
    porter, is_native = call.porter, _is_native(call, grid)
    if not _has_cron(call):
        porter.leave(call.node, "Dagster's time windows follow a cron, and none says these.")
        return
    if not call.get("fmt"):
        call.remove("fmt")
        if not (is_native and grid.length == timedelta(days=1)):
            call.add(f"fmt={literal(grid.fmt)}")
    if not is_native:
        call.become(*porter.helper("time_windows", call.node))
        if grid.cron:
            call.add(f"cron_schedule={literal(grid.cron)}")
        return
    call.become(*dg(grid.name))
    call.add("end_offset=1")
    call.remove("interval_seconds")
    port_cron(porter, call.get("cron_schedule"))
    if grid.cron:
        call.rename("start", "start_date")
        call.rename("end", "end_date")


def _is_native(call: Call, grid: _Grid) -> bool:
    """Whether Dagster lists the same keys. rivers includes a window that `end` cuts, and future ones."""
    fmt = written_text(call.get("fmt")) if call.get("fmt") else grid.fmt
    if call.get("interval_seconds") or fmt is None or re.search("%[^YmdHMS]", fmt):
        return False
    end = call.get("end")
    moment = end and _moment(call.porter, end)
    is_on_edge = moment and grid.length and not (moment - datetime.min) % grid.length
    return end is None or bool(moment and is_on_edge and moment < datetime.now())


def _moment(porter: Porter, expression: ast.expr) -> datetime | None:
    node, *others = porter.index.values(expression)
    if others or not isinstance(node, ast.Call) or porter.index.qualified(node.func) != "datetime.datetime":
        return None
    try:
        return None if node.keywords else datetime(*map(ast.literal_eval, node.args))
    except (TypeError, ValueError):
        return None


REWRITE = Rewrite(
    "Partitions",
    "Each definition lists the same keys. `end_offset=1` keeps the one that is still open.",
    """
from datetime import datetime

import rivers as rs

hours = rs.PartitionsDefinition.hourly(start=datetime(2026, 1, 1))
regions = rs.PartitionsDefinition.static_(["eu", "us"])
""",
    run,
)
