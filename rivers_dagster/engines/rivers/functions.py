"""The parts of a rivers asset that rivers offers no public way to."""

from collections.abc import Callable
from typing import Any


def function_of(asset: Any) -> Callable[..., Any]:
    """The function that an asset wraps. A test can call it, which it cannot do with the asset."""
    function: Callable[..., Any] = asset._asset_fn
    return function


def hook_function(hook: Any) -> Callable[..., Any]:
    function: Callable[..., Any] = hook._func
    return function


def handler_of(asset: Any) -> Any:
    """The IO handler of an asset or of a multi-asset's output. An asset's key for one is hidden."""
    if hasattr(asset, "io_handler"):
        return asset.io_handler
    return asset.__getnewargs_ex__()[1]["io_handler"]
