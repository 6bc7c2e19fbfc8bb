"""Running one step by Dagster's rules, whichever engine executes its body."""
