"""Dagster's logger, and the small tools that projects take from its private modules."""

import inspect
import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import timedelta
from functools import wraps
from importlib.metadata import distributions
from itertools import count
from typing import Any, NoReturn, Self, TypeVar, cast

from rivers_dagster.graph import Freshness

T = TypeVar("T")


def get_logger(name: str | None = None) -> logging.Logger:
    """A logger whose records rivers keeps with the running step. Like Dagster's, it passes on every level."""
    logger = logging.getLogger(f"code-repo.{name or 'project'}")
    if logger.level == logging.NOTSET:
        logger.setLevel(logging.DEBUG)
    return logger


class CheckError(Exception):
    """Raised by a function of `check`."""


class InvalidPropertyError(Exception):
    """For code that catches Dagster's, which a context raised outside a run. None is raised here."""


class check:
    """`dagster._check`. Each function returns its value, or raises `CheckError`."""

    @staticmethod
    def failed(desc: str) -> NoReturn:
        raise CheckError(f"Failure condition: {desc}")

    @staticmethod
    def invariant(condition: object, desc: str | None = None) -> bool:
        if not condition:
            raise CheckError(f"Invariant failed. {desc or ''}".strip())
        return True

    @staticmethod
    def not_none(value: T | None, additional_message: str | None = None) -> T:
        if value is None:
            raise CheckError(f"Expected a value, but got None. {additional_message or ''}".strip())
        return value

    @staticmethod
    def inst(obj: object, ttype: type[T] | tuple[type[T], ...], additional_message: str | None = None) -> T:
        if not isinstance(obj, ttype):
            raise CheckError(f"Expected {ttype}, but got {obj!r:.200}. {additional_message or ''}".strip())
        return cast(T, obj)

    @staticmethod
    def inst_param(
        obj: object,
        param_name: str,
        ttype: type[T] | tuple[type[T], ...],
        additional_message: str | None = None,
    ) -> T:
        return check.inst(obj, ttype, f"It was given as {param_name!r}. {additional_message or ''}")

    @staticmethod
    def str_param(obj: object, param_name: str, additional_message: str | None = None) -> str:
        return check.inst_param(obj, param_name, str, additional_message)

    @staticmethod
    def int_param(obj: object, param_name: str, additional_message: str | None = None) -> int:
        return check.inst_param(obj, param_name, int, additional_message)

    @staticmethod
    def bool_param(obj: object, param_name: str, additional_message: str | None = None) -> bool:
        return check.inst_param(obj, param_name, bool, additional_message)


def exponential_delay_generator(base_delay: float = 0.1, backoff_factor: float = 2.0) -> Iterator[float]:
    return (base_delay * backoff_factor**number for number in count())


def backoff(
    fn: Callable[..., T],
    retry_on: tuple[type[BaseException], ...],
    args: Sequence[object] | None = None,
    kwargs: Mapping[str, object] | None = None,
    max_retries: int = 4,
    delay_generator: Iterator[float] | None = None,
) -> T:
    """Call `fn`, and after one of these errors wait and call it again."""
    waits = delay_generator or exponential_delay_generator()
    for _ in range(max_retries):
        try:
            return fn(*args or (), **kwargs or {})
        except retry_on:
            time.sleep(next(waits))
    return fn(*args or (), **kwargs or {})


def cached_method(method: Callable[..., T]) -> Callable[..., T]:
    """Keeps each result with the object, which need not be hashable."""

    @wraps(method)
    def cached(self: Any, *arguments: Any, **options: Any) -> T:
        # A copy of the object starts with its attributes, and must not share its results.
        if vars(self).get("_cached_methods", [None])[0] is not self:
            vars(self)["_cached_methods"] = self, {}
        results: dict[object, T] = vars(self)["_cached_methods"][1]
        names = list(inspect.signature(method).parameters)[1:]
        which = method.__qualname__, frozenset([*zip(names, arguments, strict=False), *options.items()])
        if which not in results:
            results[which] = method(self, *arguments, **options)
        return results[which]

    return cached


def dagster_version() -> str:
    """For text that names it. Dagster need not be installed."""
    return next((one.version for one in distributions(name="dagster")), "not installed")


def legacy_freshness(
    maximum_lag_minutes: float, cron_schedule: str | None = None, cron_schedule_timezone: str | None = None
) -> str:
    """The text that describes a `LegacyFreshnessPolicy`."""
    when = f" at {cron_schedule} ({cron_schedule_timezone or 'UTC'})" if cron_schedule else ""
    return f"at most {maximum_lag_minutes} minutes behind{when}"


class FreshnessPolicy(str):
    """The text that rivers shows for a policy, which is kept in `policy`."""

    policy: Freshness

    @classmethod
    def time_window(cls, fail_window: timedelta, warn_window: timedelta | None = None) -> Self:
        warning = f", with a warning after {warn_window}" if warn_window else ""
        return cls._of(f"stale after {fail_window}{warning}", Freshness(fail_window, warn_window))

    @classmethod
    def cron(cls, deadline_cron: str, lower_bound_delta: timedelta, timezone: str = "UTC") -> Self:
        text = f"due within {lower_bound_delta} before {deadline_cron} ({timezone})"
        return cls._of(text, Freshness(lower_bound_delta, cron=deadline_cron, timezone=timezone))

    @classmethod
    def _of(cls, text: str, policy: Freshness) -> Self:
        self = cls(text)
        self.policy = policy
        return self
