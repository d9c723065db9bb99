"""Puts a table's states, transitions and eligibility together, as the functions of an MDP.

`Rules` is also the MDP's `Layout` (see `declarations.py`), which tells the planners what each
action reads and changes.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Mask, States
from agency.mdp import MDP, Bounds
from agency.table import order
from agency.table.action import Action, has_function
from agency.table.action_checks import check_changes, check_wording
from agency.table.bounds import ColumnBounds
from agency.table.derived import Derived
from agency.table.eligibility import Eligibility
from agency.table.says import columns_in
from agency.table.states import PROFILE, TableStates, with_categories
from agency.table.transitions import Transitions

_SAMPLE_SIZE = 1000  # people on whom each action is tried before any query


class Rules:
    """Everything that `from_table` knows about its states and actions."""

    def __init__(
        self,
        people: pd.DataFrame,
        features: list[Any],
        actions: Sequence[Action],
        bounds: Bounds,
        max_actions: int | None,
        derived: Derived,
    ) -> None:
        self.actions = {action.name: action for action in actions}
        self.max_actions = max_actions
        self.derived = derived

        changed = {name for action in actions for name in (*action.add, *action.set)}
        counted = [action.name for action in actions if action.tries or action.up_to or max_actions]
        self._table = TableStates(people, features, changed, counted, derived)
        people = with_categories(people)
        self._bounds = ColumnBounds(bounds, people, self._table)
        for action in actions:
            check_changes(action, self._table)
        derived.check(people)

        sample = self._table.start(_sample_of(people))
        self._transitions = Transitions(self._table, self.actions, self._bounds, people, sample)
        eligibility = Eligibility(
            self._table, self.actions, self._bounds, self._transitions, max_actions
        )

        # The MDP's functions.
        self.start = self._table.start
        self.observe = self._table.observe
        self.transition = self._transitions.transition
        self.allowed = eligibility.allowed

        # The attributes of a `Layout`.
        self.changed = frozenset(self._table.changed_columns)
        has_derived_bounds = bool(self._bounds.derived_columns)
        # With no function to read the profile, an action does the same whatever the profile is.
        self.treats_all_alike = not any(map(has_function, actions)) and not has_derived_bounds
        self.relaxed: Callable[[States, Any], Mask] | None = None
        if has_derived_bounds:
            self.relaxed = partial(self.allowed, is_relaxed=True)

        self._try_each_action(sample)
        self._table.drop_unread_columns(people)
        self.start(people)  # checks everyone, and numbers their profiles in the table's order

    def _try_each_action(self, sample: States) -> None:
        """Show any mistake before the first query, and find out which columns each action reads."""
        for name, action in self.actions.items():
            self.allowed(sample, name)
            self.allowed(sample[:1], name)  # a function that reads another table fits only one size
            check_wording(action, self._table, sample[-1:])  # the last is likeliest to be complete

    def column(self, states: States, name: Any) -> pd.Series:
        """Any one column of these states, in its own dtype."""
        return self._table.column(states, name)

    # The methods of a `Layout`.

    def inputs(self, states: States) -> pd.DataFrame:
        return self._table.inputs(states)

    def completed(self, inputs: pd.DataFrame) -> pd.DataFrame:
        return self._table.completed(inputs)

    def adopt(self, states: States, source: "Rules") -> States | None:
        return self._table.adopt(states, source._table)

    def obstacles(self) -> dict[str, str]:
        """The monotone amounts whose place in a plan may matter, each with the cause in words."""
        reads = {
            name: self.derived.sources(*columns)
            for name, columns in self._transitions.columns_read.items()
        }
        unlimited = {
            name
            for name, column in self._table.changed_columns.items()
            if column.cannot_overflow and name not in self._bounds
        }
        actions = list(self.actions.values())
        return order.obstacles(actions, reads, unlimited, self._bounded_sources())

    def unaffected_by(self, action: str) -> frozenset[str]:
        """The actions that are allowed, work and are worded alike after any amount of this one."""
        reads = {
            name: self.derived.sources(*columns, *columns_in(self.actions[name].says))
            for name, columns in self._transitions.columns_read.items()
        }
        actions = list(self.actions.values())
        return order.unaffected_by(self.actions[action], actions, reads, self._bounded_sources())

    def columns_of(self, action: str) -> list[int] | None:
        """The positions in a state that an action has read or may change. None if that is all."""
        declared = self.actions.get(action)
        if declared is None:  # it was added to the MDP afterwards
            return None
        columns_read = self._transitions.columns_read[action]
        names = self.derived.sources(*columns_read, *self._bounds.derived_columns)
        names.update(declared.add, declared.set)
        # A column that no action changes is in the profile.
        positions = {self._table.column_positions.get(name, PROFILE) for name in names}
        attempt_positions = self._table.attempt_positions
        if self.max_actions:
            positions.update(attempt_positions.values())
        elif action in attempt_positions:
            positions.add(attempt_positions[action])
        return None if len(positions) == self._table.state_size else sorted(positions)

    def _bounded_sources(self) -> dict[Any, set[Any]]:
        """For each derived column that has a bound, the stored columns from which it follows."""
        return {name: self.derived.sources(name) for name in self._bounds.derived_columns}


def declared_actions(mdp: MDP) -> dict[str, Action]:
    """The actions from which `from_table` made this MDP. Any other MDP has none."""
    rules = mdp.layout_of("transition")
    return rules.actions if isinstance(rules, Rules) else {}


def declarations(mdp: MDP) -> dict[str, Any]:
    """What else was given to `from_table`. In any other MDP, bounds forbid nothing."""
    rules = mdp.layout_of("transition")
    if not isinstance(rules, Rules):
        return {"bounds": {}}
    derived = list(rules.derived.formulas)
    return {"bounds": mdp.bounds, "derived": derived, "max_actions": rules.max_actions}


def _sample_of(people: pd.DataFrame) -> pd.DataFrame:
    """People to try the actions on. Those with missing values come first, as the harder cases."""
    is_complete = people.notna().all(axis=1).to_numpy()
    incomplete_first = np.argsort(is_complete, kind="stable")
    return people.take(incomplete_first[:_SAMPLE_SIZE])
