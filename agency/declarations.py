"""What `from_table` declares about its MDP, beyond the functions that any MDP has.

Planning uses these declarations to handle amounts, to word letters, and to save work. An MDP that a
user writes by hand has none.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import pandas as pd

from agency._util.arrays import Mask, Positions, States, Units


class Clauses(NamedTuple):
    """Uses of one action that are to be put into words, each for some person's letter."""

    amounts: Units  # the units of an amount, or else the number of repeats
    before: States
    after: States
    # Where taking more units than planned cannot spoil the plan, a target may be rounded onwards.
    # This takes some clauses and more units for each. It gives a mask of those for which that is
    # harmless and allowed, and their next states.
    exceeded: Callable[[Positions, Units], tuple[Mask, States]] | None = None


class Terms(NamedTuple):
    """What is declared of an action, beside its cost."""

    up_to: int | None = None  # the most units, if it has an amount
    unit: str = ""
    can_fail: bool = True
    says: Callable[[Clauses], list[str]] | None = None
    monotone: bool = False


class Layout(Protocol):
    """How `from_table` lays out its states, and what it knows of its actions."""

    changed: frozenset[Any]  # the table's columns that actions change
    treats_all_alike: bool  # actions ignore a state's first column, which says whose state it is
    # `allowed` without the bounds on derived columns, if there are any. Only under such a bound
    # may an amount be allowed although a smaller one is not.
    relaxed: Callable[[States, Any], Mask] | None

    def inputs(self, states: States) -> pd.DataFrame:
        """The rows that the model sees, with each derived column replaced by its sources."""

    def completed(self, inputs: pd.DataFrame) -> pd.DataFrame:
        """The rows that the model sees, from any such `inputs`."""

    def obstacles(self) -> dict[str, str]:
        """The monotone amounts whose place in a plan may matter, each with the cause in words."""

    def columns_of(self, action: str) -> list[int] | None:
        """The columns of a state that an action has read or may change. None if that is all."""

    def unaffected_by(self, action: str) -> frozenset[str]:
        """The actions that are allowed, work and are worded alike after any amount of this one."""

    def adopt(self, states: States, source: Any) -> States | None:
        """Another layout's states in this layout's terms. None if they cannot be translated."""
