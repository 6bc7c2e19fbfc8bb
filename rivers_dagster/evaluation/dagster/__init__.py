"""The model of Dagster's evaluator."""
