"""The work of a case's own processes: porting its project, and playing its scenario on one route."""

import ast
import importlib
import json
import sys
import traceback


def port(case):
    """Run `migrate --write` here, and check that it ported all that the case expects."""
    from tests.commands import invoke

    options = "--write", "--allow-dirty", "--format", "json", *case.settings.migrate
    report = json.loads(invoke("migrate", ".", *options, status=None).stdout)
    left = {each["name"] for each in report["definitions"] if each["status"] in ("bridged", "manual")}
    findings = "\n".join(f"line {each.get('line')}: {each['message']}" for each in report["findings"])
    assert left == set(case.settings.bridged), f"Not ported: {sorted(left)}\n{findings}"
    again = json.loads(invoke("migrate", ".", *options, status=None).stdout)
    assert again["changed"] == [], "A second run changed the port"


def port_back():
    from tests.commands import invoke

    options = "--to", "dagster", "--write", "--allow-dirty", "--format", "json"
    report = json.loads(invoke("migrate", ".", *options, status=None).stdout)
    assert [each["message"] for each in report["findings"] if each["severity"] == "error"] == []


def play(case, route):
    """The outcomes, as far as the scenario got, and its error."""
    if route == "dagster":
        from tests.conformance.harness.on_dagster import OnDagster as Engine
    else:
        from tests.conformance.harness.on_rivers import OnRivers as Engine

    engine, error = Engine(case, route), None
    namespace = {"recorded": importlib.import_module("probe").recorded}
    try:
        exec(compile(ast.Module([case.scenario], []), case.path, "exec"), namespace)
        namespace["scenario"](engine)
        if route == "ported" and not (case.settings.bridged or case.settings.imports_dagster):
            assert "dagster" not in sys.modules, "The port imports Dagster."
    except Exception:
        error = traceback.format_exc()
    outcomes = [outcome.as_data() for outcome in engine.outcomes]
    return {"outcomes": outcomes, "error": error, "cpu": engine.killed_cpu}
