"""Jobs, and the runs that are launched from them."""
