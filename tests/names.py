"""Between Dagster's asset keys and their names in a ported or adapted repository."""


def rivers_name(key):
    return key.replace("/", "__")


def dagster_key(name):
    """For projects with no `__` in a key."""
    return name.replace("__", "/")
