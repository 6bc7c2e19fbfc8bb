"""The leaves that take no arguments, under short names."""

from rivers_dagster.conditions import Condition, Op

MISSING = Condition(Op.MISSING)
RUNNING = Condition(Op.RUN_IN_PROGRESS)
IN_BACKFILL = Condition(Op.BACKFILL_IN_PROGRESS)
UPDATED = Condition(Op.NEWLY_UPDATED)
REQUESTED = Condition(Op.NEWLY_REQUESTED)
VERSION_CHANGED = Condition(Op.DATA_VERSION_CHANGED)
INITIAL = Condition(Op.INITIAL_EVALUATION)
LATEST = Condition(Op.IN_LATEST_TIME_WINDOW)

RUN_ENDED = Condition(Op.ANY_NEW_RUN_HAS_TAGS)
"""An empty tag filter: in rivers, true for one tick for each partition that a finished run materialized."""
APPEARED = MISSING.newly_true()
"""After the first tick: the partitions that have just been added."""
