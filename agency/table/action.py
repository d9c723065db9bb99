"""One thing that a person can do to their row of a table."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any, Literal

import numpy as np

from agency._util.arrays import Array
from agency._util.checks import as_whole, is_count, is_number, shown
from agency.declarations import Terms
from agency.table.says import is_template, wording

_MOST_UNITS = 10**12  # so that floats count them exactly


@dataclass(frozen=True)
class Action:
    """One thing a person can do. All of its changes are worked out from the state before it.

    `add` and `set` map columns to values, or to functions that get whole columns by name.
    `when` is such a function too, and says who may take the action. With probability
    `1 - chance` the action fails, and only its `cost` is paid. `chance` may be such a function
    as well, and where it gives 0 the action is not allowed. `tries` limits the attempts, whether
    or not they succeed. Where only a missing value stands in an action's way, `missing` must say
    what that means: "keep" leaves that column as it is and changes the others, and "forbid" does
    not allow the action.

    With `up_to`, the action has an amount, and `add` and `cost` are for one `unit` of it. A person
    takes it at most once, for any whole number of units from 1 to `up_to`. `monotone` declares
    that more units never make the score worse, whatever else the person does. With `reach`, a few
    rows then prove the cheapest way in, or that there is none. It is tested, but only on a sample.

    `description` says what the action does and who may take it, for an audit's report. `says` is
    its wording in `describe`: a template such as "pay ${amount:,} off your cards", or a function of
    the amount. For an action with no `up_to`, the amount is the number of repeats. A template may
    also show the person's own values, as in "cut your debt from {before[debt]} to {after[debt]}".
    A format never rounds such a target back towards the start.

    >>> import agency as ag
    >>> repay = ag.Action("repay", add={"debt": -500}, when=lambda s: s["debt"] >= 500)
    >>> repay.cost
    1
    """

    name: str
    _: KW_ONLY
    add: Mapping[Any, Any] = field(default_factory=dict)
    set: Mapping[Any, Any] = field(default_factory=dict)
    when: Callable[[Any], Any] | None = None
    cost: float = 1
    chance: float | Callable[[Any], Any] = 1
    tries: int | None = None
    missing: Literal["forbid", "keep"] | None = None
    up_to: int | None = None
    unit: str | None = None
    description: str = ""
    monotone: bool = False
    says: str | Callable[[int], str] | None = None

    def __post_init__(self) -> None:
        for count in ("tries", "up_to"):
            object.__setattr__(self, count, as_whole(getattr(self, count)))
        if not isinstance(self.name, str):
            problem = "the name must be text"
        elif not isinstance(self.description, str):
            problem = "the description must be text"
        elif not is_number(self.cost) or self.cost <= 0:
            problem = "cost must be a positive number, as an int or a float, "
            problem += f"not {shown(self.cost)}"
        elif not callable(self.chance) and not (is_number(self.chance) and 0 < self.chance <= 1):
            problem = "chance must be above 0 and at most 1, or a function, "
            problem += f"not {shown(self.chance)}"
        elif self.tries is not None and not is_count(self.tries):
            problem = f"tries must be a whole number of at least 1, not {shown(self.tries)}"
        elif not isinstance(self.add, Mapping) or not isinstance(self.set, Mapping):
            problem = "add and set must be dicts from column to value"
        elif not self.add and not self.set:
            problem = "it changes nothing; give add or set"
        elif both := [column for column in self.add if column in self.set]:
            problem = f"column {both[0]!r} is in both add and set"
        elif self.when is not None and not callable(self.when):
            problem = "when must be a function, such as lambda s: s['savings'] >= 500"
        elif self.missing not in (None, "forbid", "keep"):
            problem = f"missing must be 'forbid' or 'keep', not {shown(self.missing)}"
        elif self.up_to is not None and not (is_count(self.up_to) and self.up_to <= _MOST_UNITS):
            problem = f"up_to must be a whole number from 1 to 10**12, not {shown(self.up_to)}"
        elif self.up_to is not None and (self.set or self.chance != 1 or self.tries is not None):
            problem = "up_to cannot go with set, chance or tries; an amount is added once, surely"
        elif self.unit is not None and (self.up_to is None or not isinstance(self.unit, str)):
            problem = "unit must be text, and needs up_to"
        elif not isinstance(self.monotone, bool | np.bool_) or (self.monotone and not self.up_to):
            problem = "monotone must be True or False, and True needs up_to"
        elif not (self.says is None or callable(self.says) or is_template(self.says, self.up_to)):
            problem = "says must be a function, or text whose only braces are {amount}, "
            problem += "{before[column]} and {after[column]}. With up_to it needs amount or after"
        else:
            return
        raise ValueError(f"Action {self.name!r}: {problem}.")


def terms_of(action: Action, column: Callable[[Array, Any], Any]) -> Terms:
    """`column(states, name)` gives the values that a template shows."""
    says = None if action.says is None else partial(wording, action.says, column)
    return Terms(action.up_to, action.unit or "", action.chance != 1, says, action.monotone)


def has_function(action: Action) -> bool:
    parts = action.when, action.chance, *action.add.values(), *action.set.values()
    return any(map(callable, parts))
