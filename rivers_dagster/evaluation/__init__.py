"""Models of the two daemons: what each knows of an asset, and how it evaluates a tree."""
