"""Which monotone amounts give the same row, and are allowed alike, wherever in a plan they come.

"Save, and then double the savings" is no such pair. Nor is "save" beside "spend", if savings may
not fall below 0. What cannot be told from the actions' declarations counts as depending on order.
"""

from collections.abc import Mapping
from typing import Any

from agency._util.checks import is_number
from agency.table.action import Action

Reads = Mapping[Any, set[Any]]


def obstacles(
    actions: list[Action], reads: Reads, unlimited: set[Any], bounded: Reads
) -> dict[str, str]:
    """Each monotone amount that cannot be moved, with the cause in words.

    `reads` has the columns that each action's functions read, and `bounded` those from which each
    derived column with a bound follows. The `unlimited` columns are numbers with no bound.
    """
    found: dict[str, str] = {}
    declared = [action for action in actions if action.monotone]
    for one, other in ((one, other) for one in declared for other in actions if other is not one):
        if cause := _clash(one, other, reads, unlimited):
            found.setdefault(one.name, cause)
    free = [action.name for action in declared if action.name not in found]
    moving = {a.name: n for n, sources in bounded.items() for a in actions if _changed(a) & sources}
    if (others := [name for name in moving if name not in free]) and len(others) < len(moving):
        cause = f"{others[0]!r} also moves a derived column with a bound, {moving[others[0]]!r}"
        found |= dict.fromkeys(free, cause)
    return found


def unaffected_by(
    amount: Action, actions: list[Action], reads: Reads, bounded: Reads
) -> frozenset[str]:
    """The actions that do not read or change what `amount` changes, or share a bound with it."""
    moved = _changed(amount)
    moved = moved.union(*(sources for sources in bounded.values() if sources & moved))
    return frozenset(
        action.name for action in actions if not moved & (_changed(action) | reads[action.name])
    )


def _changed(action: Action) -> set[Any]:
    return {*action.add, *action.set}


def _clash(one: Action, other: Action, reads: Reads, unlimited: set[Any]) -> str | None:
    """Steps that all go one way pass a limit in every order, or in none."""
    for reader, changer in [(other, one), (one, other)]:
        for name in sorted(reads[reader.name] & _changed(changer), key=str):
            return f"{reader.name!r} reads {name!r}, which {changer.name!r} changes"
    for name in sorted(_changed(one) & _changed(other), key=str):
        steps: list[Any] = [one.add.get(name), other.add.get(name)]
        if not all(map(is_number, steps)):
            return f"{other.name!r} changes {name!r} too, and the two do not just add numbers to it"
        if name not in unlimited and min(steps) < 0 < max(steps):
            return f"{other.name!r} moves {name!r} the other way, and that column has a bound"
    return None
