"""The leaves, mostly watched through probes. `busy` shows rivers' value on every tick."""

from rivers_dagster.conditions import RiversCondition as R
from rivers_dagster.graph import AssetKind
from tests.parity.differences.row import HOURLY, Row, below, on, probing
from tests.parity.harness import asset


def on_dep(leaf):
    return probing(lambda C: {"p": C.any_deps_match(leaf(C))})


def on_self(leaf, **fields):
    return probing(lambda C: {"p": leaf(C)}, **fields)


def updated(C):
    return C.newly_updated()


def version(C):
    return C.data_version_changed()


def joint(C):
    return C.last_run_includes_target() if C is R else C.executed_with_root_target()


def code(number):
    return on_self(lambda C: C.code_version_changed(), code_version=number)


def signalled(C):
    listens = C.any_deps_match(C.newly_requested()) & ~C.in_progress()
    return [asset("a", "", C.initial_evaluation()), asset("b", "a", listens)]


def requests(C):
    probes = {"was": C.any_deps_match(C.newly_requested()), "will": C.any_deps_match(C.will_be_requested())}
    return [asset("a", "", C.initial_evaluation()), asset("b", "a", None, probes)]


def observed(condition, own=lambda C: None):
    return lambda C: [asset("x", "", own(C), kind=AssetKind.OBSERVABLE), asset("b", "x", condition(C))]


def automated_dep(C):
    probes = {"p": C.any_deps_match(C.data_version_changed())}
    return [asset("a", "", C.missing() & ~C.missing()), asset("b", "a", None, probes)]


def tags(C):
    if C is R:
        leaves, values = (C.last_executed_with_tags, C.has_run_with_tags, C.all_runs_have_tags), [("k", "v")]
    else:
        leaves = C.executed_with_tags, C.any_new_update_has_run_tags, C.all_new_updates_have_run_tags
        values = {"k": "v"}
    return {name: leaf(tag_values=values) for name, leaf in zip(("last", "any", "all"), leaves, strict=True)}


# fmt: off
ROWS = [
    Row("newly_updated on a dep", on_dep(updated), "m a; t; t; m b; t; m a; t; t; f b; t",
        "{p} {p} . {p} {p} .", ". . . {p} . .", busy=True),
    Row("newly_updated on the asset", on_self(updated), "m b; t; m b; t; t", ". {p} .", ". {p} .", busy=True),
    Row("newly_updated on the asset, selected by name", on_self(lambda C: on("b", updated(C))),
        "m b; t; m b; t; t", ". {p} .", ". {p} .", busy=True),
    Row("newly_updated in a joint run that goes on", on_dep(updated), "m a,b; t; s a,b; t; n a; t; d; t",
        ". . {p} .", ". . {p} ."),
    Row("newly_updated in a run that no tick has seen yet", on_dep(updated), "m a,b; t; s a,b; n a; t; t",
        ". . {p}", ". {p} ."),

    Row("newly_requested and will_be_requested", requests, "t; t; t",
        "a{will} {was} .", "a{will} {was} .", busy=True),
    Row("newly_requested waits for rivers' next evaluation", signalled, "t; t; t; d; t",
        "a zz zz b", "a b . ."),
    Row("will_be_requested on an observable dep",
        observed(lambda C: C.any_deps_match(C.will_be_requested()), lambda C: C.cron_tick_passed(HOURLY)),
        "t; t@01:00:20", ". b,x", ". x"),

    Row("missing on an observed dep", observed(lambda C: C.eager()), "m b; t; o x; t; d; t",
        ". . zz", ". b ."),
    Row("an observation of the same version", observed(lambda C: C.any_deps_updated()),
        "o x =1; m b; t; o x =1; t", ". b", ". ."),

    Row("in_progress with overlapping runs", on_self(lambda C: C.in_progress()), "t; s b; t; m b; t; d; t",
        ". {p} {p} .", ". {p} . ."),
    Row("in_progress once its step is done", on_dep(lambda C: C.in_progress()), "s a,b; t; n a; t; d; t",
        "{p} {p} .", "{p} . ."),
    Row("execution_failed during a retry", on_self(lambda C: C.execution_failed()),
        "t; f b; t; s b; t; d; t; f a,b !a; t", ". {p} {p} . {p}", ". {p} . . {p}"),

    Row("code_version_changed", code("1"), "t; m b; t; reload; t; t; m b; t",
        "{p} . {p} {p} .", ". . {p} . .", edited=code("2"), busy=True),
    Row("code_version_changed since newly_requested, while the run is held",
        below(lambda C: C.code_version_changed().since(C.newly_requested()), code_version="1"),
        "m a,b; t; reload; t; t; t; t", ". b . b .", ". b . . .", busy=True,
        edited=below(lambda C: C.code_version_changed().since(C.newly_requested()), code_version="2")),

    Row("data_version_changed on the asset", on_self(version),
        "t; m b =1; t; m b =1; t; m b =2; t; t; m b =3; m b =2; t",
        ". {p} . {p} . .", ". {p} . {p} . .", busy=True),
    Row("data_version_changed on a dep without a condition", on_dep(version),
        "m a =1; t; m a =1; t; m a =2; t; t; m b; t", ". . {p} {p} {p}", ". . {p} . .", busy=True),
    Row("data_version_changed on a dep with a condition", automated_dep,
        "m a =1; t; m a =2; t; t", ". {p} .", ". {p} .", busy=True),

    Row("initial_evaluation after a restart", on_self(lambda C: C.initial_evaluation()),
        "t; t; restart; t", "{p} . .", "{p} . .", busy=True),

    Row("tags", probing(tags), "t; m b k=v; t; t; m b k=v; m b; t; f b k=v; t",
        ". {all,any,last} {last} {any} .", ". {all,any,last} {last} {any} .", busy=True),
    Row("tags across a restart", probing(tags), "t; restart; m b k=v; t", ". {last}", ". {all,any,last}"),
    Row("a dep's last run held the asset", on_dep(joint), "t; m a,b; t; m b; t; m a; t; f a,b !b; t",
        ". {p} {p} . {p}", ". {p} {p} . {p}"),
]
