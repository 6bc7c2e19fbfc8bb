"""Loading targets and reading them. The only package that touches a private API of either engine."""
