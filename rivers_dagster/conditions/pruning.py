"""Cut the parts of a tree that can never be true, such as the markers in a ported condition."""

from functools import lru_cache

from rivers_dagster.conditions import NEVER, Condition, Op

_FALSE_WITH_FIRST = (Op.ANY_DEPS, Op.ON_ASSETS, Op.NEWLY_TRUE, Op.SINCE, Op.SINCE_LAST_HANDLED)


@lru_cache(maxsize=4096)
def pruned(node: Condition) -> Condition:
    if node.op is Op.OPAQUE:
        return node
    children = [pruned(child) for child in node.children]
    if node.op is Op.OR:
        kept = [child for child in children if child != NEVER]
        return kept[0] if len(kept) == 1 else Condition(Op.OR, tuple(kept))
    if node.op is Op.AND:
        denied = (child.children[0] for child in children if child.op is Op.NOT)
        if NEVER in children or any(leaf in children for leaf in denied if not leaf.children):
            return NEVER
    if node.op in _FALSE_WITH_FIRST and children[0] == NEVER:
        return NEVER
    return node.with_children(children)


def can_request(tree: Condition | None) -> bool:
    return tree is not None and pruned(tree) != NEVER
