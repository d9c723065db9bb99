"""The states that have been met so far, numbered, with their transitions worked out on demand.

A *move* is a step from a state. Its *children* are the states that it can lead to, one for each
outcome of chance.
"""

from math import inf
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import (
    Array,
    Draws,
    IntegerCosts,
    Keys,
    Mask,
    Positions,
    Probabilities,
    StateIds,
    States,
    StepIds,
    distinct,
    grown,
    in_sorted_order,
)
from agency._util.key_table import KeyTable
from agency._util.keys import row_keys, state_keys
from agency.engine.action_space import NONE as NONE
from agency.engine.action_space import ActionSpace
from agency.engine.answers import Claims
from agency.engine.asking import ChanceTable, are_allowed, outcomes_of
from agency.engine.cost_units import UNLIMITED
from agency.engine.effects import Effects
from agency.models.black_box import BlackBox, check_columns, rows_at_once

LEAST_CHANCE = np.finfo(float).smallest_subnormal  # stands for any that is too small for floats
# In place of a child, beside NONE for a move that is not allowed:
_UNCHECKED = -2  # nothing is known of the move
_ALLOWED = -3  # it is allowed, but has not been worked out
_BLOCK = 50_000  # moves or states worked on at once, so that temporary arrays stay small
_NO_ROWS = pd.DataFrame()

Explored = tuple[StateIds, Positions]  # children as (moves, outcomes), and rows of a `ChanceTable`


class TooLargeError(ValueError):
    """The reachable states do not fit in the memory that the policy may use."""


class Graph:
    """The states of a group of people. It remembers where the steps on the grid lead.

    Parameters
    ----------
    width : int
        How many numbers a state has.
    megabytes : float
        The most memory that the states, and what a planner holds beside them, may fill.

    Attributes
    ----------
    states : (at least as many as there are states, width)
        Each state, by its number.
    costs : (steps on the grid,)
        The integer cost of each step.
    memo : dict
        What a policy has worked out, and can reuse for another budget.
    claims : list of Claims
        What each solution that has been followed rests on, for `answers.py` to check.
    """

    def __init__(
        self, space: ActionSpace, box: BlackBox, width: int, megabytes: float = inf
    ) -> None:
        self.space = space
        self.mdp = space.mdp
        self.box = box
        self.costs = space.costs
        self.states = np.zeros((0, width))
        self.memo: dict[object, Any] = {}
        self.claims: list[Claims] = []

        steps = len(space.costs)
        outcomes = space.mdp.outcomes
        self._table = KeyTable()
        self._children = np.zeros((0, steps, outcomes), np.int32)  # by state
        self._chances = ChanceTable(outcomes)
        self._chance_rows = np.zeros((0, steps if outcomes > 1 else 0), np.int32)  # by state
        self._effects = Effects(space, self._chances)
        self._row_keys = np.zeros(0, np.uint64)  # by state, with 0 where it is not known
        self._last_built = (np.zeros(0, int), _NO_ROWS)  # sorted states, and their rows

        # A generous count: a state's numbers, its keys, and each step's children and chances.
        self.state_bytes = 8 * width + 48 + steps * (12 * outcomes - 8)
        self._most_megabytes = megabytes
        self._planner_bytes = 0
        self._charged_bytes = 0
        self._next_check = 0  # the memory is checked each time that the states have doubled

    def __len__(self) -> int:
        return self._table.size

    def empty_copy(self) -> "Graph":
        return Graph(self.space, self.box, self.states.shape[1], self._most_megabytes)

    # Memory

    @property
    def megabytes(self) -> float:
        """What the states and the planner use, by which the next group of people is sized."""
        return (len(self) * self.state_bytes + self._planner_bytes) / 2**20

    def hold(self, used_bytes: int = 0, charged_bytes: int = 0) -> None:
        """Note what a planner uses beside the states, and how much of that counts for the limit."""
        self._planner_bytes = max(self._planner_bytes, used_bytes)
        self._charged_bytes = max(self._charged_bytes, charged_bytes)
        if len(self) * self.state_bytes + self._charged_bytes > self._most_megabytes * 2**20:
            raise TooLargeError(
                f"One person's reachable states ({len(self):,} so far) do not fit in "
                f"{self._most_megabytes:g} MB. Use MCTS(), lower the budget, "
                "or raise Exact(megabytes=)."
            )

    def hold_for_group(self, used_bytes: int, people: int) -> None:
        """As `hold`, for memory that is a reason to split a group, but not to fail one person."""
        self.hold(used_bytes, used_bytes if people > 1 else 0)

    # States

    def add(self, states: States) -> StateIds:
        """The states' numbers. Equal states get the same one."""
        states = np.ascontiguousarray(states, float)
        ids, new = self._table.add(state_keys(states))
        self._store(states.take(new, axis=0))
        return ids

    def _store(self, states: States) -> None:
        """Keep the states whose keys have just been added."""
        count = len(self)
        if count > self._next_check:
            self.hold()
            self._next_check = max(count, 2 * self._next_check)
        if count > len(self.states):
            self.states = grown(self.states, count, 0)
            self._row_keys = grown(self._row_keys, count, 0)
        self.states[count - len(states) : count] = states

    # Transitions

    def step(self, ids: StateIds, steps: StepIds | int) -> StateIds:
        """Each move's children, (moves, outcomes). NONE where a step on the grid is not allowed.

        The caller must know that any amount off the grid is allowed.
        """
        if not self.space.has_amounts:
            return self._step_on_grid(ids, steps)
        steps = np.broadcast_to(steps, len(ids))
        is_on_grid = steps < len(self.costs)
        children = np.full((len(ids), self.mdp.outcomes), NONE, np.int32)
        children[is_on_grid] = self._step_on_grid(ids[is_on_grid], steps[is_on_grid])
        action, units = self.space.parts(steps)
        for amount in np.flatnonzero(np.bincount(action[~is_on_grid])).tolist():
            moves = np.flatnonzero(~is_on_grid & (action == amount))
            next_states = self.space.advance(self.states[ids[moves]], amount, units[moves])
            children[moves, 0] = self.add(next_states)
        return children

    def chances(self, ids: StateIds, steps: StepIds | int) -> Probabilities:
        """(moves, outcomes): the probabilities of the children that `step` has given."""
        if self.mdp.outcomes == 1:
            return np.ones((len(ids), 1))
        moves = self._move_numbers(ids, steps)
        if self.space.has_amounts:  # an amount off the grid is deterministic, which is row 0
            is_on_grid = np.less(steps, len(self.costs))
            rows = self._chance_rows.take(moves * is_on_grid) * is_on_grid
        else:
            rows = self._chance_rows.take(moves)
        return self._chances.rows.take(rows, axis=0)

    def moves(self, ids: StateIds, budget_left: IntegerCosts) -> tuple[StateIds, Probabilities]:
        """`step` and `chances` for each affordable step on the grid, as (ids, steps, outcomes)."""
        children = np.full((len(ids), len(self.costs), self.mdp.outcomes), NONE)
        chances = np.zeros(children.shape)
        row, step = np.nonzero(self.costs <= budget_left[:, None])
        children[row, step] = self.step(ids[row], step)
        chances[row, step] = self.chances(ids[row], step)
        return children, np.where(children == NONE, 0, chances)

    def allowed(self, ids: StateIds, budget_left: IntegerCosts) -> Mask:
        """(ids, steps): which steps on the grid are allowed and affordable. It adds no state."""
        self._make_room(ids)
        self._check_all(distinct(ids))
        first_children = self._children.take(ids, axis=0)[:, :, 0]
        return (first_children != NONE) & (self.costs <= budget_left[:, None])

    def can_act(self, ids: StateIds, budget_left: IntegerCosts) -> Mask:
        """Where at least one unit of some action is allowed and affordable."""
        is_affordable = self.space.affordable(budget_left)[:, self.space.action] > 0
        is_allowed = self.allowed(ids, np.full(len(ids), UNLIMITED))
        return np.asarray((is_allowed & is_affordable).any(axis=1))

    def _move_numbers(self, ids: StateIds, steps: StepIds | int) -> Positions:
        """One index for (state, step), which is quicker to look up than two."""
        return ids.astype(np.int64, copy=False) * len(self.costs) + steps

    def _children_by_move(self) -> StateIds:
        return self._children.reshape(-1, self.mdp.outcomes)

    def _make_room(self, ids: StateIds) -> None:
        """Most states are ends, from which no step is taken, so they get no room until one is."""
        count = ids.max(initial=0) + 1
        self._children = grown(self._children, count, _UNCHECKED)
        self._chance_rows = grown(self._chance_rows, count, 0)

    def _note_children(self, moves: Positions, children: StateIds) -> None:
        for outcome, column in enumerate(children.T):
            self._children_by_move()[:, outcome][moves] = column

    def _step_on_grid(self, ids: StateIds, steps: StepIds | int) -> StateIds:
        self._make_room(ids)
        moves = self._move_numbers(ids, steps)
        children = self._children_by_move().take(moves, axis=0)
        unexplored = (children[:, 0] < NONE).nonzero()[0]
        if not len(unexplored):
            return children
        for start in range(0, len(unexplored), _BLOCK):
            block = unexplored[start : start + _BLOCK]
            new_moves = moves.take(block)
            new_ids, new_steps = np.divmod(new_moves, len(self.costs))
            is_known_allowed = children[:, 0].take(block) == _ALLOWED
            found, chance_rows = self.explore(new_ids, new_steps, is_known_allowed)
            self._note_children(new_moves, found)
            if self.mdp.outcomes > 1:
                self._chance_rows.reshape(-1)[new_moves] = chance_rows
        return self._children_by_move().take(moves, axis=0)

    def _check_all(self, ids: StateIds) -> None:
        """Note which steps are allowed in these distinct states, unless that is known."""
        at_once = max(1, _BLOCK // len(self.costs))
        for start in range(0, len(ids), at_once):
            block = ids[start : start + at_once]
            is_unchecked = self._children.take(block, axis=0)[:, :, 0].T == _UNCHECKED
            steps, rows = np.divmod(is_unchecked.ravel().nonzero()[0], len(block))  # sorted by step
            sources = block.take(rows).astype(np.int64)

            effects = self._effects.find(self.states, sources, steps)
            is_local = effects != NONE
            is_allowed = np.zeros(len(steps), bool)
            is_allowed[is_local] = self._effects.is_possible[:, 0][effects[is_local]]
            if not is_local.all():
                states = self.states.take(sources[~is_local], axis=0)
                is_allowed[~is_local] = are_allowed(self.space, states, steps[~is_local])

            children = np.full((len(steps), self.mdp.outcomes), NONE, np.int32)
            children[is_allowed, 0] = _ALLOWED
            self._note_children(self._move_numbers(sources, steps), children)

    def explore(self, ids: StateIds, steps: StepIds, is_known_allowed: Mask) -> Explored:
        """Work out moves on the grid, and add their children. The moves are not remembered."""
        effects = self._effects.find(self.states, ids, steps)
        is_local = effects != NONE
        if is_local.all():
            return self._by_effect(ids, steps, effects)
        if not is_local.any():
            return self._by_asking(ids, steps, is_known_allowed)
        children = np.empty((len(ids), self.mdp.outcomes), np.int32)
        chance_rows = np.empty(len(ids), np.int32)
        local = is_local.nonzero()[0]
        remembered = self._by_effect(ids[local], steps[local], effects[local])
        children[local], chance_rows[local] = remembered
        others = (~is_local).nonzero()[0]
        asked = self._by_asking(ids[others], steps[others], is_known_allowed[others])
        children[others], chance_rows[others] = asked
        return children, chance_rows

    def _by_effect(self, ids: StateIds, steps: StepIds, effects: Positions) -> Explored:
        """Find each child by its key. Only the children that are new are ever built."""
        keys = self._effects.key_changes.take(effects, axis=0)
        keys += self._table.keys_of(ids)[:, None]
        cells = self._effects.is_possible.take(effects, axis=0).ravel().nonzero()[0]
        arrivals, new = self._table.add(keys.take(cells))
        source, outcome = np.divmod(cells.take(new), self.mdp.outcomes)
        next_states = self.states.take(ids.take(source), axis=0)
        self._effects.apply(next_states, steps.take(source), effects.take(source), outcome)
        self._store(next_states)
        return _placed(arrivals, cells, keys.shape), self._effects.chance_rows.take(effects)

    def _by_asking(self, ids: StateIds, steps: StepIds, is_known_allowed: Mask) -> Explored:
        """The MDP is asked about each distinct move once, in the order of the steps."""
        keys = steps * len(self) + ids
        if (keys[1:] <= keys[:-1]).any():
            first, repeats = in_sorted_order(keys)
            children, chance_rows = self._by_asking(
                ids[first], steps[first], is_known_allowed[first]
            )
            return children.take(repeats, axis=0), chance_rows.take(repeats)
        states = self.states.take(ids, axis=0)
        allowed = is_known_allowed.copy()
        unchecked = (~allowed).nonzero()[0]
        sources = states if len(unchecked) == len(ids) else states.take(unchecked, axis=0)
        allowed[unchecked] = are_allowed(self.space, sources, steps.take(unchecked))
        chances, cells, next_states = outcomes_of(self.space, states, steps, allowed)
        return _placed(self.add(next_states), cells, chances.shape), self._chances.add(chances)

    # What the model sees

    def observe(self, ids: StateIds) -> pd.DataFrame:
        """The rows that the model sees. Those that were just built for their keys are reused."""
        built_ids, built_rows = self._last_built
        positions = built_ids.searchsorted(ids)
        if len(ids) and len(built_ids) and (built_ids.take(positions, mode="clip") == ids).all():
            return built_rows.take(positions).reset_index(drop=True)
        rows = self.mdp.observe(self.states.take(ids, axis=0))
        if not isinstance(rows, pd.DataFrame) or len(rows) != len(ids):
            raise ValueError("observe must return a DataFrame with one row for each state.")
        return rows

    def row_keys(self, ids: StateIds) -> Keys:
        """A key for the row that the model would see in each state. It makes no query."""
        unseen = distinct(ids[self._row_keys[ids] == 0])
        size = min(_BLOCK, rows_at_once(self.box))
        for start in range(0, len(unseen), size):
            block = unseen[start : start + size]
            rows = self.observe(block)
            self._last_built = block, rows
            check_columns(self.box, rows)
            self._row_keys[block] = row_keys(rows)
        return self._row_keys[ids]


def _placed(children: StateIds, cells: Positions, shape: tuple[int, ...]) -> StateIds:
    """A table with these children in these flat positions, and NONE elsewhere."""
    table = np.full(shape, NONE, np.int32)
    table.reshape(-1)[cells] = children
    return table


def draw_outcomes(children: Array, weights: Array, draws: Draws) -> Array:
    """One child from each row, in proportion to `weights`."""
    totals = np.ascontiguousarray(weights.T).cumsum(axis=0)  # quicker with the long axis last
    drawn = (totals[:-1] <= draws * totals[-1]).sum(axis=0)
    return children[np.arange(len(children)), drawn]
