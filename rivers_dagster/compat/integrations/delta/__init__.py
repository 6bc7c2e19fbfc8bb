"""Delta tables at the paths of Dagster's IO managers, written by `rivers.io_handlers.delta`."""
