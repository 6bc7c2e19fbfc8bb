"""Reading and driving rivers."""
