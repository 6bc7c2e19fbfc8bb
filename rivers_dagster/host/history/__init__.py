"""What `context.instance` answers from rivers' history, on both routes."""
