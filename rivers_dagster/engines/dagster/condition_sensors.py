"""The sensors that Dagster needs in order to evaluate custom conditions."""

from collections.abc import Iterable
from typing import Any

import dagster as dg
from dagster._utils.warnings import disable_dagster_warnings

# Dagster refuses more in a sensor that runs in the user's code server.
_MOST_ASSETS = 500


def automation_sensors(
    keys: Iterable[str], name: str = "rivers_conditions", **options: Any
) -> list[dg.AutomationConditionSensorDefinition]:
    """Sensors that evaluate these assets' conditions where the custom leaves can be imported.

    `will_be_requested()` sees only the assets of one sensor, so pass the keys parents first.
    `options` go to each `AutomationConditionSensorDefinition`.
    """
    ordered = list(dict.fromkeys(keys))
    batches = [ordered[start : start + _MOST_ASSETS] for start in range(0, len(ordered), _MOST_ASSETS)]
    with disable_dagster_warnings():
        return [
            dg.AutomationConditionSensorDefinition(
                f"{name}_{number}" if number > 1 else name,
                target=dg.AssetSelection.assets(*map(dg.AssetKey.from_user_string, batch)),
                use_user_code_server=True,
                **options,
            )
            for number, batch in enumerate(batches, 1)
        ]
