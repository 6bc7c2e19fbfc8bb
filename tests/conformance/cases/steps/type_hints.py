"""Which values each type hint accepts, of an output and of an input."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import dagster as dg

NEEDS_DAGSTER = "1.13"  # 1.12 refuses the classes of collections.abc


@dataclass
class Row:
    id: int


@dg.asset
def hint_0() -> float:
    return 1


@dg.asset
def hint_1() -> float:
    return 1.5


@dg.asset
def hint_2() -> int:
    return True


@dg.asset
def hint_3() -> int:
    return 1.0


@dg.asset
def hint_4() -> bool:
    return 1


@dg.asset
def hint_5() -> str:
    return None


@dg.asset
def hint_6() -> int | None:
    return None


@dg.asset
def hint_7() -> int | None:
    return "a"


@dg.asset
def hint_8() -> list:
    return (1,)


@dg.asset
def hint_9() -> list[int]:
    return [1, "a"]


@dg.asset
def hint_10() -> list[float]:
    return [1]


@dg.asset
def hint_11() -> Sequence[int]:
    return (1, 2)


@dg.asset
def hint_12() -> Sequence[int]:
    return ["a"]


@dg.asset
def hint_13() -> Mapping[str, int]:
    return {"a": "b"}


@dg.asset
def hint_14() -> dict[str, list[int]]:
    return {"a": [None]}


@dg.asset
def hint_15() -> dict[str, Any]:
    return {1: 1}


@dg.asset
def hint_16() -> set[int]:
    return frozenset([1])


@dg.asset
def hint_17() -> tuple[int, str]:
    return (1, "a")


@dg.asset
def hint_18() -> tuple[int, int]:
    return (1,)


@dg.asset
def hint_19() -> Row:
    return Row(1)


@dg.asset
def hint_20() -> Row:
    return {"id": 1}


@dg.asset
def hint_21() -> list[Row]:
    return [Row(1), None]


@dg.asset
def hint_22() -> date:
    return datetime(2026, 1, 1)


@dg.asset
def hint_23() -> dict:
    return []


@dg.asset
def hint_24() -> bytes:
    return "a"


@dg.asset
def hint_25() -> list[int | None]:
    return [1, None]


@dg.asset
def takes_text(hint_1: str) -> None: ...


@dg.asset
def takes_default(hint_1: float = 0.0) -> float:
    return hint_1


defs = dg.Definitions(assets=dg.load_assets_from_current_module())


def scenario(engine):
    run = engine.materialize()
    assert run.values["takes_default"] == 1.5
    assert "takes_text" in run.failed
