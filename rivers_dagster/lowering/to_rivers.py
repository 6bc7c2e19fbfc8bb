"""Dagster's condition nodes as rivers' own."""

from dataclasses import replace

from rivers_dagster.conditions import ALWAYS, NEVER, Condition, Op
from rivers_dagster.conditions.edit import all_of, any_of, negated, unlabelled
from rivers_dagster.conditions.latches import shares_memory, stamp, stamped_now
from rivers_dagster.graph import AssetKind, StaticKeys
from rivers_dagster.lowering import situations, windows
from rivers_dagster.lowering.common import check_tags, over_deps
from rivers_dagster.lowering.leaves import (
    APPEARED,
    IN_BACKFILL,
    INITIAL,
    MISSING,
    RUN_ENDED,
    RUNNING,
    UPDATED,
    VERSION_CHANGED,
)
from rivers_dagster.lowering.scope import MissingFact, Scope, is_identity

_BECAME_NEWER = UPDATED.newly_true()
"""On a dep: it has just become newer than the root. Blind to a second update, but it survives a restart."""


def _holds_for_later_partitions(scope: Scope) -> bool:
    """Unless a mask makes keys of it, rivers stores "all partitions" as such, which covers those to come."""
    grows = scope.by_partition and not isinstance(scope.subject.partitions, StaticKeys)
    if not grows or windows.listed(scope) != ALWAYS:
        return False
    scope.note(situations.NEW_PARTITION)
    return True


def newly_true(scope: Scope, node: Condition) -> Condition:
    operand = all_of(scope.lower(node.children[0]), windows.listed(scope))
    if operand != MISSING and _holds_for_later_partitions(scope):
        return operand.newly_true() | (operand & APPEARED)
    return operand.newly_true()


def since(scope: Scope, node: Condition) -> Condition:
    trigger, reset = node.children
    if _trigger_wins(scope, trigger, reset):
        tie = all_of(trigger, stamped_now(trigger), *([stamped_now(reset)] if reset.children else []))
        reset = Condition(Op.AND, (reset, ~tie))
    trigger = all_of(scope.lower(trigger), windows.listed(scope))
    reset = scope.lower(reset)
    return trigger.since(reset | (APPEARED & ~trigger) if _holds_for_later_partitions(scope) else reset)


def _trigger_wins(scope: Scope, trigger: Condition, reset: Condition) -> bool:
    """In a tie rivers lets the reset win, and Dagster the side with the later timestamp."""
    stamps = stamp(trigger), stamp(reset)
    # An observation has no timestamp here, and a request has that of the previous tick.
    observed = scope.subject.kind is AssetKind.OBSERVABLE and Op.NEWLY_UPDATED in (trigger.op, reset.op)
    if (
        None in stamps
        or observed
        or stamps[0] is Op.NEWLY_REQUESTED
        or unlabelled(trigger) == unlabelled(reset)
    ):
        return False
    if stamps[1] is not Op.NEWLY_REQUESTED:
        scope.note(situations.SAME_GAP)
    return stamps != (Op.CRON_TICK_PASSED, Op.CRON_TICK_PASSED)


def on_dep(scope: Scope, operand: Condition) -> Condition:
    """Lower the operand of a dep operator, and keep to the dep's partitions that Dagster lists."""
    if scope.as_whole:
        scope.note(situations.WHOLE_ASSET)
    subject, lowered = scope.subject, scope.lower(operand)
    same_keys = subject.partitions == scope.root.partitions and is_identity(subject.mapping)
    if same_keys:
        return lowered
    listed = windows.listed(scope)
    if listed == ALWAYS and scope.maps_partly:
        scope.note(situations.UNMAPPED_PARTITION)
    return all_of(lowered, listed)


def deps(scope: Scope, node: Condition) -> Condition:
    return over_deps(scope, node, on_dep)


def on_assets(scope: Scope, node: Condition) -> Condition:
    return any_of(*(scope.named(on_dep(scope.at(key), node.children[0]), [key]) for key in node.keys))


def any_downstream(scope: Scope, node: Condition) -> Condition:
    """Dagster evaluates each downstream asset's condition as if it were this asset's."""
    if scope.work.downstream is None or scope.subject.key is None:
        raise MissingFact(
            "any_downstream_conditions() depends on the whole graph. Pass definitions= and asset=."
        )
    scope.work.uses_names = True
    conditions = scope.work.downstream(scope.subject.key)
    scope.note(*[situations.SHARED_LATCH] * shares_memory(Condition(Op.OR, conditions)))
    return any_of(*map(scope.lower, conditions))


def missing(scope: Scope, node: Condition) -> Condition:
    """rivers leaves an observed asset missing, so remember that it was seen."""
    kind = scope.subject.kind
    if kind is AssetKind.MATERIALIZABLE or (kind is None and (scope.on_root or scope.by_partition)):
        return node
    seen = UPDATED
    if kind is not AssetKind.EXTERNAL:
        scope.note(situations.EARLIER_OBSERVATION)
    if kind is AssetKind.OBSERVABLE and scope.by_partition:
        return NEVER
    if kind is AssetKind.OBSERVABLE and scope.root.key and not scope.on_root:
        # A dep is `newly_updated` only while it is newer than the root, so a root that has run hides it.
        root_has_run = scope.named(~MISSING, [scope.root.key])
        seen = UPDATED | (INITIAL & root_has_run)
    scope.note(situations.TREE_EDIT)
    return MISSING & ~seen.since(NEVER)


def _version_pulse(scope: Scope) -> Condition:
    """On a dep with no condition, rivers' own leaf holds until the root is requested."""
    if scope.on_root or scope.subject.has_condition:
        return VERSION_CHANGED
    kind = scope.subject.kind
    if kind in (AssetKind.MATERIALIZABLE, AssetKind.EXTERNAL):
        return VERSION_CHANGED.newly_true()
    # An observation has no other sign, and an edge would miss all but the first. Early is better than never.
    scope.note(situations.UNWATCHED_DEP)
    held = VERSION_CHANGED & UPDATED
    return held if kind is AssetKind.OBSERVABLE else VERSION_CHANGED.newly_true() | (held & MISSING)


def newly_updated(scope: Scope, node: Condition) -> Condition:
    """A pulse for each partition. On a dep, rivers' own leaf is a level."""
    kind = scope.subject.kind
    if kind is AssetKind.OBSERVABLE:
        return all_of(_version_pulse(scope), ~INITIAL)
    if scope.parent is None or (scope.on_root and not scope.by_partition):
        return node
    scope.note(situations.MID_RUN, situations.RESTART)
    if scope.as_whole:
        return all_of(any_of(_version_pulse(scope), _BECAME_NEWER), ~INITIAL)
    # rivers forgets a finished run's tags when it restarts. The other signs of an update stand in.
    if scope.by_partition:
        # Through an offset, a dep also becomes newer when the root gains the partition that reads it.
        really = ALWAYS if is_identity(scope.subject.mapping) else VERSION_CHANGED
        return all_of(RUN_ENDED | all_of(_BECAME_NEWER, really), ~INITIAL)
    if kind is None:
        # Only an observed asset can be updated and still missing, and only its data version counts.
        ended, signs = RUN_ENDED & ~MISSING, any_of(_version_pulse(scope), _BECAME_NEWER & ~MISSING)
    else:
        ended, signs = RUN_ENDED, any_of(_version_pulse(scope), _BECAME_NEWER)
    # A sign from the middle of a run waits for its end, which has no pulse if the run is cancelled.
    waited = (~signs.since(ended | ~RUNNING)).newly_true()
    return all_of(ended | all_of(signs, ~RUNNING) | waited, ~INITIAL)


def data_version_changed(scope: Scope, node: Condition) -> Condition:
    if scope.subject.kind is AssetKind.OBSERVABLE:
        return newly_updated(scope, node)
    if not scope.by_partition and (scope.on_root or scope.subject.has_condition):
        return all_of(_version_pulse(scope), ~INITIAL)
    if scope.by_partition:
        scope.note(situations.PARTITION_VERSION)
    if scope.parent and not scope.subject.has_condition:
        scope.note(situations.UNWATCHED_DEP)
    return all_of(newly_updated(scope, UPDATED), VERSION_CHANGED)


def code_version_changed(scope: Scope, node: Condition) -> Condition:
    scope.note(situations.CODE_VERSION)
    return node.newly_true() & ~INITIAL


def run_in_progress(scope: Scope, node: Condition) -> Condition:
    scope.note(situations.MID_RUN, situations.OVERLAPPING_RUNS)
    if scope.by_partition and scope.parent:
        scope.note(situations.DEP_PARTITION_RUNNING)
    # Where Dagster queues a run for each requested partition, rivers makes one backfill.
    return node | IN_BACKFILL if scope.subject.partitions else node


def execution_failed(scope: Scope, node: Condition) -> Condition:
    """A new run ends the failure in Dagster, and only a success in rivers."""
    return node & ~run_in_progress(scope, RUNNING)


def will_be_requested(scope: Scope, node: Condition) -> Condition:
    if scope.on_root or not scope.shares_run:
        return NEVER
    if not scope.subject.is_dep:
        scope.note(situations.EVALUATION_ORDER)
    if scope.subject.kind is None and not scope.by_partition:
        # Dagster does not count a requested observation.
        return node & ~(MISSING & UPDATED.since(NEVER))
    return node


def last_run(scope: Scope, node: Condition) -> Condition:
    """`executed_with_root_target` and `executed_with_tags`."""
    check_tags(scope, node)
    if scope.subject.kind is AssetKind.OBSERVABLE or (node.op is Op.RAN_WITH_ROOT and scope.on_root):
        return NEVER
    scope.note(situations.MID_RUN, *[situations.LAST_PARTITION_RUN] * scope.by_partition)
    any_run = node.op is Op.LAST_RUN_HAS_TAGS and not node.tag_keys and not node.tag_values
    return negated(MISSING) if any_run else node


def new_runs(scope: Scope, node: Condition) -> Condition:
    check_tags(scope, node)
    if scope.subject.kind is AssetKind.OBSERVABLE:
        return NEVER
    scope.note(situations.MID_RUN, situations.RESTART, situations.FIRST_EVENT)
    return replace(node, label=None) & ~INITIAL
