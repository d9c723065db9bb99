"""The states met so far, numbered, with their transitions worked out on demand."""

from math import inf
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Array, distinct, grown, in_sorted_order
from agency._util.key_table import KeyTable
from agency._util.keys import row_keys, state_keys
from agency.engine.action_space import NONE as NONE
from agency.engine.action_space import ActionSpace
from agency.engine.answers import Claims
from agency.engine.asking import ChanceTable, are_allowed, outcomes_of
from agency.engine.cost_units import UNLIMITED
from agency.engine.effects import Effects
from agency.models.black_box import BlackBox, check_columns, rows_at_once

LEAST_CHANCE = np.finfo(
    float
).smallest_subnormal  # stands for any chance that is too small for floats
_UNCHECKED, _ALLOWED = -2, -3  # a move that has not been worked out, and one that is known to exist
_BLOCK = 50_000  # states worked on at once: keeps temporaries small and in the processor's cache
_NO_ROWS = pd.DataFrame()


class TooLargeError(ValueError):
    """The reachable states do not fit in the memory that the policy may use."""


class Graph:
    """Shared by a group of people. It remembers where the steps of the ladder lead."""

    def __init__(
        self, space: ActionSpace, box: BlackBox, width: int, megabytes: float = inf
    ) -> None:
        self.space, self.mdp, self.box, self.costs = space, space.mdp, box, space.costs
        steps, outcomes = len(space.costs), space.mdp.outcomes
        self.states = np.zeros((0, width))
        self.memo: dict[object, Any] = {}  # what a policy worked out and can reuse
        self.claims: list[Claims] = []  # of each solution that has been followed
        self._table = KeyTable()
        self._row_keys = np.zeros(0, np.uint64)
        self._children = np.zeros((0, steps, outcomes), np.int32)
        self._chances = ChanceTable(outcomes)
        self._chance_rows = np.zeros((0, steps if outcomes > 1 else 0), np.int32)
        self._effects = Effects(space, self._chances)
        self._last_built = np.zeros(0, int), _NO_ROWS  # sorted states, and their rows
        self._next_check = 0  # the memory is checked each time that the states have doubled
        self.state_bytes = 8 * width + 48 + steps * (12 * outcomes - 8)
        self._most_megabytes, self._extra_bytes, self._charged_bytes = megabytes, 0, 0

    def __len__(self) -> int:
        return self._table.size

    def empty_copy(self) -> "Graph":
        return Graph(self.space, self.box, self.states.shape[1], self._most_megabytes)

    def hold(self, used_bytes: int = 0, charged_bytes: int = 0) -> None:
        """Note what a planner holds beside the states, and refuse if it is charged too much."""
        self._extra_bytes = max(self._extra_bytes, used_bytes)
        self._charged_bytes = max(self._charged_bytes, charged_bytes)
        if len(self) * self.state_bytes + self._charged_bytes > self._most_megabytes * 2**20:
            raise TooLargeError(
                f"One person's reachable states ({len(self):,} so far) do not fit in "
                f"{self._most_megabytes:g} MB. Use MCTS(), lower the budget, "
                "or raise Exact(megabytes=)."
            )

    @property
    def megabytes(self) -> float:
        return (len(self) * self.state_bytes + self._extra_bytes) / 2**20

    def add(self, states: Array) -> Array:
        """The states' numbers; equal states get the same one."""
        states = np.ascontiguousarray(states, float)
        ids, new = self._table.add(state_keys(states))
        self._store(states.take(new, axis=0))
        return ids

    def _store(self, states: Array) -> None:
        """Keep the states whose keys have just been added."""
        count = len(self)
        if count > self._next_check:
            self.hold()
            self._next_check = max(count, 2 * self._next_check)
        if count > len(self.states):
            self.states = grown(self.states, count, 0)
            self._row_keys = grown(self._row_keys, count, 0)
        self.states[count - len(states) : count] = states

    def step(self, ids: Array, steps: Array | int) -> Array:
        """The next states, (n, outcomes). NONE where a step of the ladder is not allowed.

        The caller knows that any other amount is allowed.
        """
        if not self.space.has_amounts:
            return self._on_ladder(ids, steps)
        steps = np.broadcast_to(steps, len(ids))
        children = np.full((len(ids), self.mdp.outcomes), NONE, np.int32)
        is_rung, (action, units) = steps < len(self.costs), self.space.parts(steps)
        children[is_rung] = self._on_ladder(ids[is_rung], steps[is_rung])
        for amount in np.flatnonzero(np.bincount(action[~is_rung])).tolist():
            own = np.flatnonzero(~is_rung & (action == amount))
            after = self.space.advance(self.states[ids[own]], amount, units[own])
            children[own, 0] = self.add(after)
        return children

    def _on_ladder(self, ids: Array, steps: Array | int) -> Array:
        self._make_room(ids)
        moves = ids.astype(np.int64, copy=False) * len(self.costs) + steps
        children = self._by_move(self._children).take(moves, axis=0)
        unexplored = (children[:, 0] < NONE).nonzero()[0]
        for start in range(0, len(unexplored), _BLOCK):
            block = unexplored[start : start + _BLOCK]
            new_moves = moves.take(block)
            sources, new_steps = np.divmod(new_moves, len(self.costs))
            is_known_allowed = children[:, 0].take(block) == _ALLOWED
            found, chance_rows = self.explore(sources, new_steps, is_known_allowed)
            self._note_children(new_moves, found)
            if self.mdp.outcomes > 1:
                self._chance_rows.reshape(-1)[new_moves] = chance_rows
        return self._by_move(self._children).take(moves, axis=0) if len(unexplored) else children

    def _make_room(self, ids: Array) -> None:
        """Most states are ends, from which no step is taken, so they get no room until one is."""
        count = ids.max(initial=0) + 1
        self._children = grown(self._children, count, _UNCHECKED)
        self._chance_rows = grown(self._chance_rows, count, 0)

    def _note_children(self, moves: Array, children: Array) -> None:
        for outcome, column in enumerate(children.T):
            self._by_move(self._children)[:, outcome][moves] = column

    def _by_move(self, table: Array) -> Array:
        """A (states, steps, outcomes) table with one index for a *move*, which is quicker."""
        return table.reshape(-1, self.mdp.outcomes)

    def chances(self, ids: Array, steps: Array | int) -> Array:
        """The probabilities of the next states that `step` has given, (n, outcomes)."""
        if self.mdp.outcomes == 1:
            return np.ones((len(ids), 1))
        moves = ids.astype(np.int64) * len(self.costs) + steps
        if not self.space.has_amounts:
            return self._chances.rows.take(self._chance_rows.take(moves), axis=0)
        is_rung = np.less(steps, len(self.costs))  # any other amount is sure
        rows = self._chance_rows.take(moves * is_rung) * is_rung
        return self._chances.rows.take(rows, axis=0)

    def moves(self, ids: Array, budget_left: Array) -> tuple[Array, Array]:
        """`step` and `chances` for the ladder, as far as the budget pays: (n, steps, outcomes)."""
        children = np.full((len(ids), len(self.costs), self.mdp.outcomes), NONE)
        chances = np.zeros(children.shape)
        who, step = np.nonzero(self.costs <= budget_left[:, None])
        children[who, step] = self.step(ids[who], step)
        chances[who, step] = self.chances(ids[who], step)
        return children, np.where(children == NONE, 0, chances)

    def allowed(self, ids: Array, budget_left: Array) -> Array:
        """(n, steps) bool: what `moves` would permit, without working out where it leads."""
        self._make_room(ids)
        self._check_all(distinct(ids))
        first_outcomes = self._children.take(ids, axis=0)[:, :, 0]
        return (first_outcomes != NONE) & (self.costs <= budget_left[:, None])

    def can_act(self, ids: Array, budget_left: Array) -> Array:
        """(n,) bool: at least one unit of some action is allowed, and paid for."""
        is_paid = self.space.affordable(budget_left)[:, self.space.action] > 0
        return np.asarray((self.allowed(ids, np.full(len(ids), UNLIMITED)) & is_paid).any(axis=1))

    def _check_all(self, ids: Array) -> None:
        """Note which steps may be taken in these distinct states, unless that is known."""
        at_once = max(1, _BLOCK // len(self.costs))
        for start in range(0, len(ids), at_once):
            block = ids[start : start + at_once]
            is_unchecked = self._children.take(block, axis=0)[:, :, 0].T == _UNCHECKED
            steps, rows = np.divmod(is_unchecked.ravel().nonzero()[0], len(block))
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
            self._note_children(sources * len(self.costs) + steps, children)

    def explore(self, ids: Array, steps: Array, is_known_allowed: Array) -> tuple[Array, Array]:
        """Work out `step` for the ladder, and do not remember it. Also gives the chances' rows."""
        effects = self._effects.find(self.states, ids, steps)
        is_local = effects != NONE
        if is_local.all():
            return self._by_effect(ids, steps, effects)
        if not is_local.any():
            return self._by_asking(ids, steps, is_known_allowed)
        children = np.empty((len(ids), self.mdp.outcomes), np.int32)
        chance_rows = np.empty(len(ids), np.int32)
        local = is_local.nonzero()[0]
        children[local], chance_rows[local] = self._by_effect(
            ids[local], steps[local], effects[local]
        )
        rest = (~is_local).nonzero()[0]
        asked = self._by_asking(ids[rest], steps[rest], is_known_allowed[rest])
        children[rest], chance_rows[rest] = asked
        return children, chance_rows

    def _by_effect(self, ids: Array, steps: Array, effects: Array) -> tuple[Array, Array]:
        """Only the next states that are new are ever built."""
        keys = self._effects.key_changes.take(effects, axis=0)
        keys += self._table.keys_of(ids)[:, None]
        cells = self._effects.is_possible.take(effects, axis=0).ravel().nonzero()[0]
        arrivals, new = self._table.add(keys.take(cells))
        source, outcome = np.divmod(cells.take(new), self.mdp.outcomes)
        next_states = self.states.take(ids.take(source), axis=0)
        self._effects.apply(next_states, steps.take(source), effects.take(source), outcome)
        self._store(next_states)
        return _placed(arrivals, cells, keys.shape), self._effects.chance_rows.take(effects)

    def _by_asking(self, ids: Array, steps: Array, is_known_allowed: Array) -> tuple[Array, Array]:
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

    def observe(self, ids: Array) -> pd.DataFrame:
        """The rows that the model sees. Those that were just built for their keys are reused."""
        built_ids, built_rows = self._last_built
        positions = built_ids.searchsorted(ids)
        if len(ids) and len(built_ids) and (built_ids.take(positions, mode="clip") == ids).all():
            return built_rows.take(positions).reset_index(drop=True)
        rows = self.mdp.observe(self.states.take(ids, axis=0))
        if not isinstance(rows, pd.DataFrame) or len(rows) != len(ids):
            raise ValueError("observe must return a DataFrame with one row for each state.")
        return rows

    def row_keys(self, ids: Array) -> Array:
        """What the model would see, as keys. Nothing is scored."""
        unseen = distinct(ids[self._row_keys[ids] == 0])
        size = min(_BLOCK, rows_at_once(self.box))
        for start in range(0, len(unseen), size):
            block = unseen[start : start + size]
            rows = self.observe(block)
            self._last_built = block, rows
            check_columns(self.box, rows)
            self._row_keys[block] = row_keys(rows)
        return self._row_keys[ids]


def _placed(children: Array, cells: Array, shape: tuple[int, ...]) -> Array:
    """A table with these children in these flat positions, and NONE elsewhere."""
    table = np.full(shape, NONE, np.int32)
    table.reshape(-1)[cells] = children
    return table


def draw_outcomes(children: Array, weights: Array, draws: Array) -> Array:
    """One child from each row, in proportion to `weights`. `draws` is uniform on [0, 1)."""
    totals = np.ascontiguousarray(weights.T).cumsum(axis=0)  # quicker with the long axis last
    drawn = (totals[:-1] <= draws * totals[-1]).sum(axis=0)
    return children[np.arange(len(children)), drawn]
