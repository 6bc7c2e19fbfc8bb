"""A condition class of the project's own, with a cursor. Only Dagster can call it, so it is bridged."""

import dagster as dg
from probe import record, recorded

Condition = dg.AutomationCondition
sensor = dg.AutomationConditionSensorDefinition(
    "automation",
    target=dg.AssetSelection.all(),
    minimum_interval_seconds=1,
    default_status=dg.DefaultSensorStatus.RUNNING,
    use_user_code_server=True,
)
BRIDGED = ["TwoNewImports", "summary"]


class TwoNewImports(dg.AutomationCondition):
    def evaluate(self, context):
        imports, handled = len(recorded()), int(context.cursor or 0)
        if imports < handled + 2:
            return dg.AutomationResult(context, context.get_empty_subset(), cursor=str(handled))
        return dg.AutomationResult(context, context.candidate_subset, cursor=str(imports))


@dg.asset
def imported() -> None:
    record("imported")


@dg.asset(deps=[imported], automation_condition=TwoNewImports() & ~Condition.in_progress())
def summary() -> None: ...


defs = dg.Definitions(assets=[imported, summary], sensors=[sensor], executor=dg.in_process_executor)


def scenario(engine):
    engine.start()
    engine.settle()
    runs = [engine.materialize("imported") for _ in range(3)]
    assert ["summary" in run.materialized for run in runs] == [False, True, False]
