"""Assets in class form, which are ported by way of their decorator form."""
