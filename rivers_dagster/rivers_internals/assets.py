"""The parts of a rivers asset that rivers offers no public way to."""

import json
from collections.abc import Callable, Mapping
from typing import Any


def function_of(asset: Any) -> Callable[..., Any]:
    """The function that an asset wraps. A test can call it, which it cannot do with the asset."""
    function: Callable[..., Any] = asset._asset_fn
    return function


def hook_function(hook: Any) -> Callable[..., Any]:
    function: Callable[..., Any] = hook._func
    return function


def retry_waits(policy: Any) -> list[float]:
    """The seconds that a policy waits before each of its retries, without jitter."""
    backoff = json.loads(policy.__reduce__()[1][0]).get("backoff") or {}
    shape, longest = backoff.get("shape"), backoff.get("max_delay")
    waits = (_wait(shape, number) if shape else 0.0 for number in range(policy.max_retries))
    return [min(wait, _seconds(longest)) if longest else wait for wait in waits]


def _wait(shape: Mapping[str, Any], number: int) -> float:
    match shape["kind"]:
        case "fixed":
            return _seconds(shape["schedule"][min(number, len(shape["schedule"]) - 1)])
        case "linear":
            return _seconds(shape["initial"]) + _seconds(shape["step"]) * (number + 1)
        case "exponential":
            return _seconds(shape["initial"]) * float(shape["factor"]) ** number
    return _seconds(shape["delay"])


def _seconds(duration: Mapping[str, int]) -> float:
    return duration["secs"] + duration["nanos"] / 1e9


def handler_of(asset: Any) -> Any:
    """The IO handler of an asset or of a multi-asset's output. An asset's key for one is hidden."""
    if hasattr(asset, "io_handler"):
        return asset.io_handler
    return asset.__getnewargs_ex__()[1]["io_handler"]
