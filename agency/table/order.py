"""Works out, from the actions' declarations, whether an amount's place in a plan can matter.

A proof that relies on `monotone` needs amounts that give the same row, and are allowed alike,
wherever in a plan they come. "Save" fails that beside "double the savings". It also fails beside
"spend", if savings may not fall below 0. Whatever cannot be told counts as depending on order.

In this module, `reads` gives the stored columns that each action's functions read, and `bounded`
those from which each derived column with a bound follows.
"""

from collections.abc import Mapping
from typing import Any

from agency._util.checks import is_number
from agency.table.action import Action

ColumnSets = Mapping[Any, set[Any]]


def obstacles(
    actions: list[Action], reads: ColumnSets, unlimited: set[Any], bounded: ColumnSets
) -> dict[str, str]:
    """Each monotone amount whose place in a plan may matter, with the cause in words.

    The `unlimited` columns are numbers that have no bound, and cannot overflow their dtype.
    """
    amounts = [action for action in actions if action.monotone]
    causes: dict[str, str] = {}
    for amount in amounts:
        for other in actions:
            cause = None if other is amount else _conflict(amount, other, reads, unlimited)
            if cause:
                causes.setdefault(amount.name, cause)
    movable = [amount.name for amount in amounts if amount.name not in causes]

    # Bounded derived columns may be moved by the movable amounts or by the rest, but not by both.
    column_moved_by = {}
    for column, sources in bounded.items():
        for action in actions:
            if _changed(action) & sources:
                column_moved_by[action.name] = column
    other_movers = [name for name in column_moved_by if name not in movable]
    if 0 < len(other_movers) < len(column_moved_by):
        mover = other_movers[0]
        cause = f"{mover!r} also moves a derived column with a bound, {column_moved_by[mover]!r}"
        causes |= dict.fromkeys(movable, cause)
    return causes


def unaffected_by(
    amount: Action, actions: list[Action], reads: ColumnSets, bounded: ColumnSets
) -> frozenset[str]:
    """The actions that do not read or change what `amount` changes, or share a bound with it."""
    changed = _changed(amount)
    sharing_a_bound = [sources for sources in bounded.values() if sources & changed]
    affected = changed.union(*sharing_a_bound)
    return frozenset(
        action.name for action in actions if not affected & (_changed(action) | reads[action.name])
    )


def _changed(action: Action) -> set[Any]:
    return {*action.add, *action.set}


def _conflict(amount: Action, other: Action, reads: ColumnSets, unlimited: set[Any]) -> str | None:
    """Why the order of these two actions may matter, or None if it cannot."""
    for reader, changer in [(other, amount), (amount, other)]:
        shared = reads[reader.name] & _changed(changer)
        if shared:
            return f"{reader.name!r} reads {min(shared, key=str)!r}, which {changer.name!r} changes"
    for name in sorted(_changed(amount) & _changed(other), key=str):
        steps: list[Any] = [amount.add.get(name), other.add.get(name)]
        if not all(map(is_number, steps)):
            return f"{other.name!r} changes {name!r} too, and the two do not just add numbers to it"
        # Steps that all go one way cross a limit in every order, or in none.
        if name not in unlimited and min(steps) < 0 < max(steps):
            return f"{other.name!r} moves {name!r} the other way, and that column has a bound"
    return None
