"""Latches, selections, idle ticks and multi-assets."""

from rivers_dagster.conditions import RiversCondition as R
from tests.parity.differences.row import HOURLY, Row, alone, below, below_two, on, probing
from tests.parity.harness import asset


def since_cron(trigger):
    return probing(lambda C: {"p": trigger(C).since(C.cron_tick_passed(HOURLY))})


def alike_latches(C):
    reset = C.in_progress() & C.missing()
    return {
        "p": (C.execution_failed() & C.missing()).since(reset),
        "q": (C.newly_updated() & C.missing()).since(reset),
    }


def edited_latch(**more):
    def probes(C):
        kept = {"first": C.initial_evaluation(), "latch": C.execution_failed().since(C.missing())}
        return kept | {name: leaf(C) for name, leaf in more.items()}

    return probing(probes)


def falling_edge(C):
    return (~C.initial_evaluation()).newly_true()


def beside_a_cron(C):
    return [asset("a", "", falling_edge(C)), asset("z", "", C.on_cron("0 0 1 1 *"))]


def below_a_cron(C):
    return [asset("z", "", C.on_cron("0 0 1 1 *")), asset("a", "z", falling_edge(C))]


def stranger(C):
    return [asset("a"), asset("b", "", on("a", C.newly_updated()) & ~C.in_progress())]


def no_deps(C):
    return [
        asset("a", "", None, {"any": C.any_deps_match(C.missing()), "all": C.all_deps_match(~C.missing())})
    ]


def outputs(C):
    """rivers has one condition for all outputs, which only `b` can meet."""
    sibling = asset("c", "", C.eager() if C is R else None, siblings="bc")
    return [asset("a"), asset("b", "a", C.eager(), siblings="bc"), sibling]


def pulled(C):
    return [asset("a", "", C.any_downstream_conditions()), asset("b", "a", C.on_cron(HOURLY))]


# fmt: off
ROWS = [
    Row("since, when the trigger follows the reset in one gap", since_cron(lambda C: C.newly_updated()),
        "t; @01:00:05; m b; t@01:00:20; t", ". . .", ". {p} {p}"),
    Row("since, when the reset follows the trigger in one gap", since_cron(lambda C: C.newly_updated()),
        "t; @00:59:05; m b; t@01:00:20; t", ". . .", ". . ."),
    Row("since, when an Or hides the trigger's time", since_cron(lambda C: C.newly_updated() | C.missing()),
        "m b; t; @01:00:05; m b; t@01:00:20; t", ". . .", ". . ."),
    Row("since, when an And hides the trigger's time", since_cron(lambda C: C.newly_updated() & ~C.missing()),
        "t; @01:00:05; m b; t@01:00:20; t", ". . .", ". . ."),
    Row("since_last_handled on a pulse that has to wait",
        below(lambda C: C.cron_tick_passed(HOURLY).since_last_handled() & ~C.any_deps_in_progress()),
        "m a,b; t; s a; t@01:00:20; d; t", ". . .", ". . b"),
    Row("since_last_handled on a level", alone(lambda C: C.missing().since_last_handled()),
        "t*4", "a . a .", ". a . a", busy=True),
    Row("newly_true on the first tick", probing(lambda C: {"p": C.missing().newly_true()}),
        "t; t", "{p} .", "{p} .", busy=True),

    Row("two newly_true of one shape",
        probing(lambda C: {"p": (~C.in_progress()).newly_true(), "q": (~C.missing()).newly_true()}),
        "t*3", "{p} . .", "{p} {p} {p}", busy=True),
    Row("two since of one shape", probing(alike_latches), "t; f b; t; m b; t", ". {p} {p}", ". {p} ."),
    Row("editing the tree", edited_latch(), "m b; t; f b; t; m b; t; reload; t",
        "{first} {latch} {latch} {first}", "{first} {latch} {latch} {latch}",
        edited=edited_latch(new=lambda C: C.in_progress())),

    Row("idle ticks", alone(lambda C: C.missing()), "t*3", "a zz zz", "a a a"),
    Row("idle ticks delay an edge", alone(falling_edge), "t; t; m z; t", ". zz a", ". a ."),
    Row("idle ticks beside a cron", beside_a_cron, "t; t; m z; t", ". . a", ". a ."),
    Row("no idle ticks below a cron", below_a_cron, "t; t; m z; t", ". a .", ". a ."),

    Row("dep operators with no deps", no_deps, "t", "{all}", "{all}"),
    Row("selecting an asset that is no dep", stranger, "m b; m a; t; d; t; m a; t", "b . b", ". . b"),
    Row("selecting any of several", below_two(lambda C: C.newly_updated().on_selected(["a", "b"])),
        "t; m b; t", ". c", None),
    Row("selecting an unknown asset", alone(lambda C: ~C.missing().on_selected("nope")), "t", "a", None),
    Row("ignore", below_two(lambda C: C.eager().ignore("b")), "m a,b,c; t; m b; t; m a; t", None, ". . c"),
    Row("allow", below_two(lambda C: C.eager().allow("b")), "m a,b,c; t; m a; t; m b; t", None, ". . c"),
    Row("ignore does not reach below newly_true",
        below_two(lambda C: (C.any_deps_updated().newly_true() & ~C.missing()).ignore("b")),
        "m a,b,c; t; m b; t", None, ". c"),

    Row("a multi-asset that cannot be subset", outputs, "m a,b; t; m a; t", ". b", ". b,c"),
    Row("any_downstream_conditions", pulled, "t; t@01:00:20", None, ". a,b"),
]
