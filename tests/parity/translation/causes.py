"""Why a translation to Dagster differs from its source, shown by taking the cause away.

The model of rivers plays the trace again with one of rivers' ways replaced by Dagster's. A situation is the
cause of a mismatch only if the model then requests just what real Dagster did, on every tick of the trace.
"""

from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import combinations
from unittest.mock import patch

from rivers_dagster.evaluation.daemon import Launch
from rivers_dagster.evaluation.rivers.compiler import RiversCompiler
from rivers_dagster.evaluation.rivers.daemon import RiversDaemon
from rivers_dagster.evaluation.rivers.record import RiversRecord
from rivers_dagster.lowering import situations
from rivers_dagster.partitions.spaces import positions
from tests.parity.harness import play_simulator
from tests.parity.harness.simulator_player import SimulatorPlayer

_MOST_CAUSES = 3


def _wrapped(owner, name):
    """Patches a method with the decorated function, which takes the original first."""

    def decorate(function):
        original = getattr(owner, name)
        return patch.object(owner, name, lambda *args, **kwargs: function(original, *args, **kwargs))

    return decorate


def _every_tick():
    @_wrapped(SimulatorPlayer, "tick")
    def tick(original, player, at):
        player.daemon.changed = True
        return original(player, at)

    return [tick]


def _no_backfill_of_requests():
    """A request for several partitions is a run for each, and a backfill starts all of its runs at once."""

    def launches(daemon, requests):
        runs = {}
        for record, bits in requests.items():
            for position in positions(bits):
                runs.setdefault((record.space, position), {})[record] = 1 << position
        return list(map(Launch, runs.values()))

    @_wrapped(SimulatorPlayer, "launch_each")
    def launch_each(original, player, parts, tags, batch, is_backfill, **options):
        original(player, parts, tags, batch, is_backfill, **options)
        backfill = player.backfills[player.runs[-1].run] if is_backfill else (None, [], None)
        while waiting := backfill[1]:
            player.backfills[player.launch(waiting.pop(), tags, batch).run] = backfill

    return [patch.object(RiversDaemon, "launches", launches), launch_each]


def _listed_only(evaluate):
    """Without rivers' value "all", which covers more than the partitions that exist."""
    return lambda asset, among: evaluate(asset, among) & among


def _latches_hold_listed_partitions():
    def latch(original, compiler, node):
        compile_node = compiler.compile

        def compile_operand(each):
            return _listed_only(compile_node(each)) if each in node.children else compile_node(each)

        with patch.object(compiler, "compile", compile_operand):
            return original(compiler, node)

    return [_wrapped(RiversCompiler, name)(latch) for name in ("_newly_true", "_since")]


def _deps_go_through_their_mapping():
    @_wrapped(RiversCompiler, "below_hop")
    def below_hop(original, compiler, node):
        return _listed_only(original(compiler, node))

    return [below_hop]


def _steps_count_at_once():
    @_wrapped(RiversDaemon, "land")
    def land(original, daemon, flight, assets, *args, **kwargs):
        original(daemon, flight, assets, *args, **kwargs)
        for asset in assets:
            daemon._read(asset)
            credit(asset, flight)
            daemon._ended_assets.add(asset)
        daemon.changed = True

    credit = RiversRecord.credit
    return [land, patch.object(RiversRecord, "credit", lambda record, flight: None)]


def _restart_forgets_nothing():
    return [patch.object(RiversRecord, "reload", lambda record: None)]


def _edit_keeps_latches():
    @_wrapped(RiversDaemon, "_record")
    def record(original, daemon, asset, space, known):
        return known if known and known.space is space else original(daemon, asset, space, known)

    return [record]


WITHOUT = {
    situations.IDLE_TICK: _every_tick,
    situations.BACKFILL: _no_backfill_of_requests,
    situations.NEW_PARTITION: _latches_hold_listed_partitions,
    situations.UNMAPPED_PARTITION: _deps_go_through_their_mapping,
    situations.MID_RUN: _steps_count_at_once,
    situations.RESTART: _restart_forgets_nothing,
    situations.TREE_EDIT: _edit_keeps_latches,
}
"""For each situation, the patches that take it out of the model. One with no entry excuses nothing."""


@contextmanager
def _without(rules):
    with ExitStack() as stack:
        for rule in rules:
            for each in WITHOUT[rule]():
                stack.enter_context(each)
        yield


class Causes:
    def __init__(self, graph, trace, **options):
        def play(rules):
            with _without(rules):
                return play_simulator(graph, trace, **options)

        self._play = cache(play)

    def of(self, pair, reported):
        """The fewest of the `reported` situations that account for all of a pair's mismatches, if any do."""
        if self._play(()).of(pair.asset) != pair.source:
            return ()
        known = [rule for rule in WITHOUT if rule in reported]
        sets = (rules for size in range(1, _MOST_CAUSES + 1) for rules in combinations(known, size))
        found = next((rules for rules in sets if self._play(rules).of(pair.asset) == pair.target), ())
        return tuple(rule.id for rule in found)
