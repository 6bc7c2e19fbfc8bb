"""The marker that lets a translation be translated back to its source.

A translation is `body | marker`. The marker is never true. It holds the source as the value of a tag filter,
which both engines keep through pickling, and a digest of the body, so that an edited translation is not taken
for its source. In rivers it also holds a cron, without which the daemon would skip idle ticks.
"""

import json
from datetime import timedelta
from functools import lru_cache
from hashlib import sha256
from typing import Any

from rivers_dagster.conditions import NEVER, Condition, ConditionError, Op
from rivers_dagster.conditions.edit import unlabelled
from rivers_dagster.engine import Engine

_TAG = "rivers_dagster/source/v1"
_WAKE = Condition(Op.CRON_TICK_PASSED, cron="0 0 1 1 *", timezone="UTC")
_TEXTS = ("label", "cron", "timezone", "name", "through_virtual")


@lru_cache(maxsize=4096)
def marked(body: Condition, source: Condition, target: Engine) -> Condition:
    rebuildable = not any(node.op is Op.OPAQUE and not node.children for node in source.walk())
    value = json.dumps([_digest(body), _encode(source) if rebuildable else None], separators=(",", ":"))
    return Condition(Op.OR, (body, _marker(value, target)), source.label)


def _marker(value: str, target: Engine) -> Condition:
    label = f"translated from {target.other.display} (never true)"
    holder = Condition(Op.LAST_RUN_HAS_TAGS, tag_values=((_TAG, value),))
    if target is Engine.RIVERS:
        # rivers' UI shows a dep operator's label in place of its children.
        return Condition(Op.ANY_DEPS, (Condition(Op.AND, (NEVER, _WAKE, holder)),), label)
    return Condition(Op.AND, (NEVER.with_label("never"), holder.with_label("source")), label)


def marker_value(node: Condition) -> str | None:
    """What a marker holds, or None if this is no marker."""
    inner = node.children[0] if node.op is Op.ANY_DEPS else node
    if inner.op is not Op.AND or not inner.children or unlabelled(inner.children[0]) != NEVER:
        return None
    return dict(inner.children[-1].tag_values).get(_TAG)


def source_of(body: Condition, marker: Condition) -> Condition | None:
    """The tree that `body` was lowered from, if `marker` is its own."""
    try:
        digest, document = json.loads(marker_value(marker) or "null")
        return _decode(document) if document and digest == _digest(body) else None
    except (ValueError, TypeError, KeyError, RecursionError, ConditionError):
        return None


@lru_cache(maxsize=4096)
def _digest(node: Condition) -> str:
    """Without the labels, most of which rivers drops."""
    parts = [_fields(node) | {"label": None}, *map(_digest, node.children)]
    return sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


@lru_cache(maxsize=4096)
def _encode(node: Condition) -> dict[str, Any]:
    return _fields(node) | ({"of": [_encode(child) for child in node.children]} if node.children else {})


def _fields(node: Condition) -> dict[str, Any]:
    fields = {
        "op": node.op.value,
        **{name: getattr(node, name) for name in (*_TEXTS, "keys", "tag_keys", "tag_values")},
        "lookback": node.lookback and node.lookback.total_seconds(),
        "ignore": sorted(node.ignore),
    }
    written = {name: value for name, value in fields.items() if value}
    written |= {} if node.arguments is None else {"arguments": dict(node.arguments)}
    return written if node.allow is None else written | {"allow": sorted(node.allow)}


def _decode(document: dict[str, Any]) -> Condition:
    return Condition(
        Op(document["op"]),
        tuple(map(_decode, document.get("of", ()))),
        lookback=timedelta(seconds=document.get("lookback", 0)) or None,
        tag_keys=tuple(document.get("tag_keys", ())),
        tag_values=tuple((key, value) for key, value in document.get("tag_values", ())),
        keys=tuple(document.get("keys", ())),
        allow=frozenset(document["allow"]) if "allow" in document else None,
        ignore=frozenset(document.get("ignore", ())),
        arguments=_frozen(list(document["arguments"].items())) if "arguments" in document else None,
        **{name: document[name] for name in _TEXTS if name in document},
    )


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value
