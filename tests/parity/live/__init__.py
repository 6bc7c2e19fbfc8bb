"""The live automation sensor against Dagster's own evaluator and backfill daemon.

`on_rivers` plays a random history on real rivers storage, with real runs, and logs what happened.
`on_dagster` writes that log to a Dagster instance and, at each tick, compares the runs that Dagster requests.
"""
