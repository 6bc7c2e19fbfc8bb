"""The custom Dagster condition that evaluates a leaf as rivers does."""

from typing import Any

import dagster as dg

from rivers_dagster.conditions import Condition


class RiversLeaf(dg.AutomationCondition[Any]):
    def __init__(self, leaf: Condition) -> None:
        self.leaf = leaf
