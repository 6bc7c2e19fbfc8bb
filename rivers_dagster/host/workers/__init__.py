"""The processes in which the steps of the daemon's runs execute, each on a fresh import of the project."""
