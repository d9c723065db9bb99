"""Which monotone amounts give the same row, and are allowed alike, wherever in a plan they come.

"Save, and then double the savings" is no such pair. Nor is "save" beside "spend", if savings may
not fall below 0. What cannot be told from the actions' declarations counts as depending on order.
"""

from collections.abc import Mapping
from typing import Any

from agency._util.checks import is_number
from agency.table.action import Action


def movable(
    actions: list[Action], reads: Mapping[str, set[Any]], unlimited: set[Any], watched: set[Any]
) -> list[str]:
    """`reads` has the columns that each action's functions read. The `unlimited` columns are
    numbers with no bound, and the `watched` ones are those from which a bounded column is derived.
    """

    def commute(one: Action, other: Action) -> bool:
        if _changed(one) & reads[other.name] or _changed(other) & reads[one.name]:
            return False
        shared = _changed(one) & _changed(other)
        return all(_add_up(name, actions, name in unlimited) for name in shared)

    declared = (action for action in actions if action.monotone)
    free = [a.name for a in declared if all(commute(a, own) for own in actions if own is not a)]
    moving_watched = {action.name in free for action in actions if _changed(action) & watched}
    return [] if moving_watched == {True, False} else free


def _changed(action: Action) -> set[Any]:
    return {*action.add, *action.set}


def _add_up(name: Any, actions: list[Action], is_unlimited: bool) -> bool:
    """Steps that all go one way pass a limit in every order, or in none."""
    steps: list[Any] = [action.add.get(name) for action in actions if name in _changed(action)]
    return all(map(is_number, steps)) and (is_unlimited or min(steps) >= 0 or max(steps) <= 0)
