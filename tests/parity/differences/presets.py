"""eager, on_missing and on_cron."""

from tests.parity.differences.row import HOURLY, Row, alone, below, below_two
from tests.parity.harness import asset


def eager(C):
    return C.eager()


def on_missing(C):
    return C.on_missing()


def on_cron(C):
    return C.on_cron(HOURLY)


def gate(C):
    return C.on_cron(HOURLY) & C.any_deps_updated()


def chain(condition):
    return lambda C: [asset("a"), asset("b", "a", condition(C)), asset("c", "b", condition(C))]


def cron_chain(C):
    return [asset("a", "", on_cron(C)), asset("b", "a", on_cron(C))]


# fmt: off
ROWS = [
    Row("eager starts on a missing root", alone(eager), "t; d; t; t", "a . zz", ". . ."),
    Row("eager starts on a stale asset", below(eager), "m b; m a; t; d; t", "b .", ". ."),
    Row("eager starts on a missing child", below(eager), "m a; t; d; t", "b .", ". ."),
    Row("eager after its own failure", below(eager),
        "m a,b; t; m a; t; d !b; t; m a; t; d; m b; t; m a; t", ". b . . . b", ". b . b . b"),
    Row("eager when its own run and a dep update share a gap", below(eager),
        "m a,b; t; m b; m a; t", ". b", ". ."),
    Row("eager when a dep update and then its own run share a gap", below(eager),
        "m a,b; t; m a; m b; t", ". .", ". ."),
    Row("eager when a dep updates just after a request", below(eager),
        "m a,b; t; m a; t; d; m a; t; t; t; m z; t", ". b . zz zz b", ". b . . . ."),
    Row("eager when a dep updates during its run", below(eager),
        "m a,b; t; m a; t; t; m a; t; d; t; t", ". b zz . . zz", ". b . . . ."),
    Row("eager in a chain", chain(eager), "m a,b,c; t; m a; t; d; t", ". b,c .", ". b,c ."),
    Row("eager after a joint run", below(eager), "m a,b; t; m a,b; t", ". .", ". ."),
    Row("eager waits for another dep", below_two(eager),
        "m a,b,c; t; s b; m a; t; d !b; t", ". . c", ". . c"),
    Row("eager after the same data version", below(eager), "m a =1; m b; t; m a =1; t", ". b", ". b"),

    Row("on_missing starts on a missing root", alone(on_missing), "t; d; t", "a .", ". ."),
    Row("on_missing when the dep comes later", below(on_missing), "t; m a; t; m z; t", ". . .", ". . ."),

    Row("on_cron on a root", alone(on_cron),
        "t; t@00:59; t@01:00:20; d; t; t@02:00:20", ". . a . a", ". . a . a"),
    Row("on_cron in a chain", cron_chain,
        "m a,b; t; t@01:00:20; d; t; t@02:00:20", ". a,b . a,b", ". a,b . a,b"),
    Row("on_cron when the dep updates after the boundary", below(on_cron),
        "m a,b; t; t@01:00:20; t; m a; t; d; t; m a; t", ". . . b . .", ". . . b . ."),
    Row("on_cron when the dep updated before the boundary", below(on_cron),
        "m a,b; t; m a; t; t@01:00:20; t", ". . . b", ". . . ."),
    Row("on_cron when the dep lands between the boundary and the tick", below(on_cron),
        "m a,b; t; @01:00:05; m a; t@01:00:20; t", ". . b", ". b ."),
    Row("on_cron when its run spans the next boundary", alone(on_cron),
        "t; t@01:00:20; t; t@02:00:20; t; d; t", ". a . . . .", ". a . a . ."),
    Row("on_cron after a manual run just before the boundary", alone(on_cron),
        "t; @00:59:50; m a; t@01:00:20; t", ". a .", ". . ."),
    Row("on_cron after a manual run just after the boundary", alone(on_cron),
        "t; @01:00:05; m a; t@01:00:20; t", ". a .", ". . ."),
    Row("on_cron after a failure", alone(on_cron), "t; t@01:00:20; d !a; t; t@02:00:20",
        ". a . a", ". a . a"),
    Row("on_cron after an outage", alone(on_cron), "t; restart; t@05:10; d; t", ". a .", ". a ."),

    Row("a gate whose dep updates before the slot, then after it", below(gate),
        "m a,b; t; m a; t; t@01:00:20; t; d; t; m a; t", ". . . b . .", ". . . . . b"),
    Row("a gate of which one dep in two updates", below_two(gate),
        "m a,b,c; t; t@01:00:20; m a; t; t", ". . . .", ". . . ."),
]
