"""Each engine's cron dialect. Ported code imports this, so it imports neither engine.

The instants at which a cron fires are in `rivers_dagster.cron.ticks`.
"""

from rivers_dagster.cron.dialects import parse
from rivers_dagster.cron.model import Cron, CronError, Days, NoEquivalent
from rivers_dagster.cron.rewriting import rewrite
from rivers_dagster.cron.zones import zone

__all__ = ["Cron", "CronError", "Days", "NoEquivalent", "parse", "rewrite", "zone"]
