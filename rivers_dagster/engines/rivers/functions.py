"""The function inside a rivers asset, which rivers offers no public way to."""

from collections.abc import Callable
from typing import Any


def function_of(asset: Any) -> Callable[..., Any]:
    """The function that an asset wraps. A test can call it, which it cannot do with the asset."""
    function: Callable[..., Any] = asset._asset_fn
    return function
