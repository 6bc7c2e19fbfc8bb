"""The rules that port Dagster code to rivers, one to a module."""
