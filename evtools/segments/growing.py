"""Grow a tree by information gain, the most informative split first."""

from typing import NamedTuple

import numpy as np

from evtools.core.arrays import Integers, for_each
from evtools.segments.attributes import Attribute
from evtools.segments.conditions import Condition, Known
from evtools.segments.customers import Customers
from evtools.segments.information import disorder
from evtools.segments.memory import remember
from evtools.segments.splits import Parent, Split, best_split, first_best
from evtools.segments.thresholds import SAME_GAIN, Pair, sizes_of


class Size(NamedTuple):
    """How far a tree may grow."""

    depth: int
    leaves: int
    smallest: float
    #: A split needs a p-value, times the attributes tried, up to this; the first one, up to that.
    p_value: float
    first_p_value: float


class Node(NamedTuple):
    #: The conditions from the root down.
    path: tuple[Condition, ...]
    sizes: Pair
    #: The places of its two children in the tree's list; empty for a leaf.
    children: tuple[int, ...] = ()


def grow(customers: Customers, attributes: list[Attribute], size: Size) -> list[Node]:
    """The nodes, root first."""
    known = for_each(len(customers.sample.positive), remember, attributes)
    by_name = {attribute.name: attribute for attribute in attributes}
    nodes: list[Node] = []
    waiting: dict[int, tuple[Split, Integers]] = {}

    def add(path: tuple[Condition, ...], rows: Integers, may_split: bool) -> int:
        positive, weight = (
            customers.sample.positive[rows],
            None if customers.weight is None else customers.weight[rows],
        )
        sizes = sizes_of(np.ones(len(rows), dtype=bool), positive, weight)
        nodes.append(Node(path, sizes))
        if may_split and len(path) < size.depth and min(sizes) > 0:
            parent = Parent(
                positive, weight, sizes, disorder(*sizes), size.smallest * (1 - SAME_GAIN), customers.unit
            )
            split = _choose(attributes, known, rows, parent, size.p_value if path else size.first_p_value)
            if split is not None:
                waiting[len(nodes) - 1] = split, rows
        return len(nodes) - 1

    add((), np.arange(len(customers.sample.positive)), size.leaves > 1)
    for leaves in range(2, size.leaves + 1):
        if not waiting:
            break
        top = max(split.gain for split, _ in waiting.values()) - SAME_GAIN * sum(nodes[0].sizes)
        place = next(place for place, (split, _) in waiting.items() if split.gain >= top)
        (split, rows), path = waiting.pop(place), nodes[place].path
        first = split.first.holds(by_name[split.first.attribute.name], rows)
        branches = (split.first, rows.compress(first)), (split.second, rows.compress(~first))
        children = tuple(add((*path, condition), part, leaves < size.leaves) for condition, part in branches)
        nodes[place] = nodes[place]._replace(children=children)
    return nodes


def _choose(
    attributes: list[Attribute], known: list[Known], rows: Integers, parent: Parent, p_value: float
) -> Split | None:
    def search(place: int) -> Split | None:
        return best_split(attributes[place], attributes[place].values.take(rows), known[place], parent)

    splits = list(filter(None, for_each(len(rows), search, range(len(attributes)))))
    while (best := first_best(splits, parent)) and p_value < 1:
        if best.is_significant(p_value / len(attributes)):
            break
        splits = [split for split in splits if split is not best]
    return best
