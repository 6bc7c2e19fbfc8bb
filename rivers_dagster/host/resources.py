"""What a context gives of a resource."""


def on_context(opened: object) -> object:
    """What `context.resources` holds for a resource. Some put their client there, and not themselves."""
    make = getattr(type(opened), "get_object_to_set_on_execution_context", None)
    return make(opened) if make else opened
