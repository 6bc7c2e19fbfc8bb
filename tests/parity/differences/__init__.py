"""Directed traces: the same words on both engines, and what each does."""

from tests.parity.differences import clocks, leaves, operators, partitions, presets

ROWS = [row for topic in (presets, leaves, operators, partitions, clocks) for row in topic.ROWS]
