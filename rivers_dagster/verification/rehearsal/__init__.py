"""Trying out one side without running any of its functions, and comparing what the two sides would do."""
